// A real backend is slow, has quotas and costs money.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { AccessMode } from '../../../dist/harness/protocol/csi.js';
import { attachedLoopDevices } from '../../../dist/harness/sandbox/loop-devices.js';
import { markedProcesses, TARGET_MARK, WORKER_MARK } from '../../../dist/harness/sandbox/strays.js';
import { targetOf } from '../../../dist/suites/csi/journal/file.js';
import { built, kubeproof, reportOf, scratch, startKubeproof, withoutRoot } from '../../support/cli.js';
import { launchedMock, launchedScript, only, runningMock, scripted, until } from './drivers.js';

const volumeCapabilities = [
  { accessMode: { mode: AccessMode.SINGLE_NODE_WRITER }, accessType: { case: 'mount', value: {} } },
];

/** A running mock that has a volume of someone else's. `layer` is the source of a layer around its calls. */
async function backend(t, layer = '(_, next) => next()') {
  const driver = await runningMock(t, [], { program: scripted(layer) });
  await driver.call('CreateVolume', { name: 'theirs', volumeCapabilities });
  const env = { XDG_STATE_HOME: join(driver.folder, 'home') };
  const run = (...flags) => reportOf(['csi', `--endpoint=${driver.path}`, ...flags], { env });
  const journals = () => readdirSync(join(env.XDG_STATE_HOME, 'kubeproof/journals'));
  return { ...driver, env, run, journals, endpoint: `--endpoint=${driver.path}` };
}

/** The call does its work, leaves the file `reached`, and answers only once there is a file `go`. */
const stallsIn = (stalled) => `async ({ rpc, request, mock, fs }, next) => {
  const reply = await next();
  if (rpc !== '${stalled}' || request.name === 'theirs') return reply;
  fs.writeFileSync(mock.store.file + '.reached', '');
  while (!fs.existsSync(mock.store.file + '.go')) await new Promise((resolve) => setTimeout(resolve, 20));
  return reply;
}`;

const marker = ({ folder }, name) => join(folder, `state/state.json.${name}`);

/** Kills the command, its guards and its worker, so that none of them cleans up. */
async function killWhole({ child, ended }) {
  const children = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8').trim().split(' ');
  for (const pid of children.concat(child.pid)) process.kill(Number(pid), 'SIGKILL');
  await ended;
}

describe('volumes', { concurrency: 2 }, () => {
  const CONTROLLER = [
    '--no-data-path',
    ...only('{create-volume,validate,get-volume,create-snapshot,expand}/*'),
    '--skip=*/missing-*',
  ];
  const countsPeak = `async ({ mock, fs }, next) => {
    const reply = await next();
    if (mock.store.volumes.size > (globalThis.peak ?? 0)) fs.writeFileSync(mock.store.file + '.peak', String((globalThis.peak = mock.store.volumes.size)));
    return reply;
  }`;

  test('are shared, counted, and never more than --max-volumes at once', async (t) => {
    const driver = await backend(t, countsPeak);
    const { code, report, ids } = await driver.run(
      '--max-volumes=4',
      '--no-data-path',
      ...only('{validate,get-volume,attach,list-snapshots}/*'),
      '--skip=*/missing-*',
      '--skip=*/agrees-with-create',
    );
    assert.deepEqual([code, driver.volumes(), driver.journals()], [0, ['theirs'], []]);
    assert.ok(Number(readFileSync(marker(driver, 'peak'), 'utf8')) <= 1 + 4);
    assert.ok(report.target.made.volumes < ids('pass').length / 2, JSON.stringify(report.target.made));
    assert.ok(report.target.made.snapshots > 0);
  });

  test('that were used before blame nobody: a failure has to come again on a new one', async (t) => {
    const onlyOnce = `({ rpc, request, mock }, next) => {
      const seen = (globalThis.seen ??= new Set());
      if (rpc === 'ControllerUnpublishVolume') seen.add(request.volumeId);
      mock.refuse(rpc === 'ControllerGetVolume' && seen.has(request.volumeId), 'INTERNAL', 'worn out');
      return next();
    }`;
    const driver = await backend(t, onlyOnce);
    const { ids, report } = await driver.run('--jobs=1', ...only('detach/detaches', 'get-volume/agrees'));
    assert.deepEqual([ids('pass').length, report.target.made.volumes], [2, 3]);
  });

  test('are no longer made once deletions keep failing, and each that stays is listed', async (t) => {
    const fails = `({ rpc, mock, fs }, next) =>
      mock.refuse(rpc === 'DeleteVolume' && !fs.existsSync(mock.store.file + '.go'), 'INTERNAL', 'broken') ?? next()`;
    const driver = await backend(t, fails);
    const { code, report } = await driver.run(...CONTROLLER, '--max-volumes=20');
    const left = driver.volumes().length - 1;
    assert.ok(code > 0 && left > 3 && left <= 20, `exit ${code}, ${left} left`);
    assert.equal(report.target.leftovers.filter((label) => label.startsWith('volume')).length, left);
    assert.match(
      report.target.notes[0],
      /stopped creating, because \d+ volumes could not be deleted .*broken/,
    );

    assert.match(
      (await driver.run(...only('identity/probe'))).report.target.notes[0],
      /did not finish its clean-up/,
    );
    assert.equal((await driver.run('--clean-up')).code, 1);
    writeFileSync(marker(driver, 'go'), '');
    assert.deepEqual(
      [(await driver.run('--clean-up')).code, driver.volumes(), driver.journals()],
      [0, ['theirs'], []],
    );
  });

  test('all go on a backend that takes a while to see a detachment', async (t) => {
    const lags = `({ rpc, request, mock }, next) => {
      const at = (globalThis.at ??= new Map());
      if (rpc === 'ControllerUnpublishVolume') at.set(request.volumeId, Date.now());
      mock.refuse(rpc === 'DeleteVolume' && Date.now() - at.get(request.volumeId) < 300, 'FAILED_PRECONDITION', 'in use');
      return next();
    }`;
    const driver = await backend(t, lags);
    const { code, report } = await driver.run(
      '--no-data-path',
      ...only('detach/*', 'delete-volume/{raced,repeated}'),
    );
    assert.deepEqual([code, report.target.leftovers, driver.volumes()], [0, undefined, ['theirs']]);
  });

  test("a failed group's snapshots are found and deleted", async (t) => {
    const driver = await runningMock(t, ['--defect=failed-group-leaks-snapshots']);
    await kubeproof(['csi', `--endpoint=${driver.path}`, ...only('create-group/unknown-volume')]);
    assert.deepEqual((await driver.call('ListSnapshots', {})).messages[0].entries, []);
  });
});

describe('the journal', { concurrency: 2 }, () => {
  for (const [rpc, scenario] of [
    ['CreateVolume', 'create-volume/creates'],
    ['CreateVolumeGroupSnapshot', 'create-group/creates'],
    ['NodePublishVolume', 'block/is-a-device'],
  ]) {
    test(
      `lets --clean-up undo a run that was killed in ${rpc}`,
      { skip: rpc.startsWith('Node') && withoutRoot },
      async (t) => {
        const driver = await backend(t, stallsIn(rpc));
        const flags = [`--mount-dir=${driver.folder}`, '--parameter=password=hunter22', ...only(scenario)];
        const run = startKubeproof(['csi', driver.endpoint, ...flags], { env: driver.env });
        await until(() => existsSync(marker(driver, 'reached')));
        await killWhole(run);
        const journal = readFileSync(
          join(driver.env.XDG_STATE_HOME, 'kubeproof/journals', driver.journals()[0]),
          'utf8',
        );
        assert.doesNotMatch(journal, /hunter22/);
        writeFileSync(marker(driver, 'go'), '');
        const { code } = await driver.run('--clean-up', ...flags);
        const snapshots = (await driver.call('ListSnapshots', {})).messages[0].entries;
        const folders = readdirSync(driver.folder).filter((name) => name.startsWith('kp-'));
        assert.deepEqual(
          [code, driver.volumes(), snapshots, folders, driver.journals()],
          [0, ['theirs'], [], [], []],
        );
      },
    );
  }

  test("finds a clone that was cut off, on a driver that forgets a clone's source", async (t) => {
    const forgets = `async (call, next) => {
      if (!call.request.volumeContentSource) return next();
      return (${stallsIn('CreateVolume')})(call, async () => {
        const reply = await next();
        delete call.mock.volume(reply.volume.volumeId).source;
        return reply;
      });
    }`;
    const driver = await backend(t, forgets);
    const run = startKubeproof(['csi', driver.endpoint, ...only('clone/creates')], { env: driver.env });
    await until(() => existsSync(marker(driver, 'reached')));
    await killWhole(run);
    assert.ok(driver.volumes().length > 2);
    assert.deepEqual([(await driver.run('--clean-up')).code, driver.volumes()], [0, ['theirs']]);
  });

  test('keeps a creation that was cut off, if its repeat finds no room', async (t) => {
    const isFullThen = `(call, next) => {
      call.mock.refuse(call.request.name === globalThis.large && globalThis.large, 'RESOURCE_EXHAUSTED', 'full');
      if (call.rpc !== 'CreateVolume' || call.request.name === 'theirs' || call.request.capacityRange) return next();
      globalThis.large = call.request.name;
      return (${stallsIn('CreateVolume')})(call, next);
    }`;
    const driver = await backend(t, isFullThen);
    const run = startKubeproof(['csi', driver.endpoint, ...only('create-volume/without-capacity')], {
      env: driver.env,
    });
    await until(() => existsSync(marker(driver, 'reached')));
    await killWhole(run);
    const { code } = await driver.run('--clean-up', '--timeout=5s');
    assert.deepEqual([code, driver.volumes().length, driver.journals().length], [1, 2, 1]);
  });

  test('of format 1 is undone', async (t) => {
    const driver = await backend(t);
    const make = (name, parameters) => driver.call('CreateVolume', { name, volumeCapabilities, parameters });
    const { volumeId } = (await make('kubeproof-000000000001')).messages[0].volume;
    await driver.call('ControllerPublishVolume', {
      volumeId,
      nodeId: 'node-1',
      volumeCapability: volumeCapabilities[0],
    });
    await driver.call('CreateSnapshot', { name: 'stray', sourceVolumeId: volumeId });
    await make('kubeproof-000000000002', { password: 'hunter22' });
    const file = join(driver.folder, 'journal');
    const frozen = readFileSync(built('../test/suites/csi/journal-1.jsonl'), 'utf8');
    const text = frozen
      .replaceAll('vol-FIRST', volumeId)
      .replace('TARGET', targetOf({ command: [], endpoint: driver.path }));
    // As an editor on Windows saves it, and with a last line that was cut short.
    writeFileSync(file, `\ufeff${text.replaceAll('\n', '\r\n')}{"entry":8,"ca`);
    const lacking = await driver.run('--clean-up', `--journal=${file}`);
    assert.deepEqual([lacking.code, driver.volumes().length], [2, 3]);
    assert.match(lacking.report.results[0].message, /--parameter password/);
    const { code } = await driver.run('--clean-up', `--journal=${file}`, '--parameter=password=hunter22');
    assert.deepEqual(
      [code, driver.volumes(), (await driver.call('ListSnapshots', {})).messages[0].entries],
      [0, ['theirs'], []],
    );
  });

  test('replaces no other file, and serves no other target', async (t) => {
    const driver = await backend(t);
    const frozen = readFileSync(built('../test/suites/csi/journal-1.jsonl'), 'utf8');
    const folder = scratch(t, {
      key: 'precious',
      other: frozen,
      newer: frozen.replace('"format":1', '"format":2'),
    });
    for (const [name, flag, cause] of [
      ['key', '--only=csi/identity/probe', /is no journal/],
      ['other', '--clean-up', /another target/],
      ['newer', '--clean-up', /later format/],
      ['absent', '--clean-up', /no such file/],
    ]) {
      const { code, report } = await driver.run(`--journal=${join(folder, name)}`, flag);
      assert.deepEqual([code, cause.test(report.problems[0].message)], [2, true], report.problems[0].message);
    }
    assert.deepEqual(
      [readFileSync(join(folder, 'key'), 'utf8'), readFileSync(join(folder, 'other'), 'utf8')],
      ['precious', frozen],
    );
  });

  test('is not needed after Ctrl-C, since a slow call gets its time', async (t) => {
    const slow = `async ({ rpc, mock, fs }, next) => {
      if (rpc !== 'DeleteVolume') return next();
      fs.writeFileSync(mock.store.file + '.reached', '');
      await new Promise((resolve) => setTimeout(resolve, 3500));
      return next();
    }`;
    const driver = await backend(t, slow);
    const { child, ended } = startKubeproof(['csi', driver.endpoint, ...only('delete-volume/deletes')], {
      env: driver.env,
    });
    await until(() => existsSync(marker(driver, 'reached')));
    child.kill('SIGINT');
    assert.deepEqual([(await ended).code, driver.volumes(), driver.journals()], [130, ['theirs'], []]);
  });
});

describe('a launched driver', { concurrency: 2 }, () => {
  /** It starts a daemon, and writes its workspace to `note`. */
  const withDaemon = (note) => [
    '--',
    'sh',
    '-c',
    `setsid sleep 600 & echo $${TARGET_MARK} > ${note}.new; mv ${note}.new ${note}; exec "$@"`,
    'sh',
  ];
  const processesOf = (note) =>
    markedProcesses([TARGET_MARK, WORKER_MARK], readFileSync(note, 'utf8').trim());

  test('leaves no daemon outside the sandbox', async (t) => {
    const note = join(scratch(t), 'workspace');
    await kubeproof([
      'csi',
      '--no-sandbox',
      ...only('identity/probe'),
      ...withDaemon(note),
      ...launchedMock().slice(1),
    ]);
    assert.deepEqual(processesOf(note), []);
  });

  test('goes with doctor --clean, after all of kubeproof was killed', async (t) => {
    const note = join(scratch(t), 'workspace');
    const run = startKubeproof(['csi', '--no-sandbox', ...withDaemon(note), 'sleep', '600']);
    await until(() => existsSync(note));
    await killWhole(run);
    await kubeproof(['doctor', '--clean']);
    assert.deepEqual([processesOf(note), existsSync(readFileSync(note, 'utf8').trim())], [[], false]);
  });

  test('goes with a worker that is too busy to see that its command was killed', async (t) => {
    const note = join(scratch(t), 'workspace');
    const run = startKubeproof(['csi', '--no-sandbox', ...withDaemon(note), 'sleep', '600']);
    await until(() => existsSync(note));
    const workspace = readFileSync(note, 'utf8').trim();
    process.kill(markedProcesses([WORKER_MARK], workspace)[0], 'SIGSTOP');
    run.child.kill('SIGKILL');
    await until(() => processesOf(note).length === 0 && !existsSync(workspace));
  });

  test(
    "leaves no loop device on a file of its own, and takes nobody else's",
    { skip: withoutRoot },
    async (t) => {
      let theirs;
      t.after(() => theirs && kubeproof(['--detach', theirs], { program: ['losetup'] }));
      const folder = scratch(t, { own: Buffer.alloc(4096), theirs: Buffer.alloc(4096) });
      const script = `losetup --find ${folder}/own; : > ${folder}/started; until [ -e ${folder}/go ]; do sleep 0.05; done; exec "$@"`;
      const run = startKubeproof([
        'csi',
        ...only('identity/probe'),
        '--',
        'sh',
        '-c',
        script,
        'sh',
        ...launchedMock().slice(1),
      ]);
      await until(() => existsSync(join(folder, 'started')));
      theirs = (
        await kubeproof(['--find', '--show', join(folder, 'theirs')], { program: ['losetup'] })
      ).stdout.trim();
      writeFileSync(join(folder, 'go'), '');
      assert.equal((await run.ended).code, 0);
      const files = () =>
        attachedLoopDevices()
          .map(({ backingFile }) => backingFile)
          .filter((file) => file.includes(folder.split('/').at(-1)));
      await until(() => files().length === 1);
      assert.deepEqual(files(), [join(folder, 'theirs')]);
    },
  );

  test('fails within --timeout for a mount that hangs', { skip: withoutRoot }, async () => {
    const hangs = `async ({ rpc, request, fs }, next) => {
      const reply = await next();
      if (rpc !== 'NodePublishVolume') return reply;
      const { spawnSync } = await import('node:child_process');
      const options = 'fd=3,rootmode=40000,user_id=0,group_id=0';
      spawnSync('mount', ['-i', '-n', '-c', '-t', 'fuse', '-o', options, 'hung', request.targetPath], { stdio: [0, 1, 2, fs.openSync('/dev/fuse', 'r+')] });
      return reply;
    }`;
    const { result } = await reportOf([
      'csi',
      '--timeout=2s',
      '--startup-timeout=1m',
      ...only('data/has-its-size'),
      ...launchedScript(hangs),
    ]);
    assert.equal(result('csi/data/has-its-size').status, 'fail');
    assert.match(result('csi/data/has-its-size').message, /to measure .* that it hung/);
  });
});
