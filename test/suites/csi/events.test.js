// The events of a node's life, and what each reported bug costs.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { quoteCommand } from '../../../dist/harness/support/shell-words.js';
import { kubeproof, reportOf, scratch, withoutRoot } from '../../support/cli.js';
import { launchedMock, launchedScript, only } from './drivers.js';
import { launchedFuseDriver, withoutBindfs } from './fuse-driver.js';

describe('a fault whose harm is followed to its end', { concurrency: 2, skip: withoutRoot }, () => {
  for (const [defect, id, impact, status = 'fail'] of [
    ['copy-drops-times', 'data/restore-keeps-every-file', 'data-loss'],
    ['copy-splits-hard-links', 'data/clone-keeps-every-file', 'misreport', 'warn'],
    ['stacked-publishes-are-wiped', 'publish/raced', 'data-loss'],
    ['copy-has-uuid-of-source', 'data/clone-is-independent', 'outage'],
    ['cancelled-create-blocks-name', 'timeouts/cancelled-create', 'outage'],
    ['cancelled-create-deletes-later', 'timeouts/cancelled-create', 'data-loss'],
    ['cancelled-snapshot-deletes-later', 'timeouts/cancelled-snapshot', 'data-loss'],
    ['publish-binds-empty-stage', 'dead-mount/stage-is-gone', 'data-loss'],
    ['publish-remembers-loop-device', 'reboot/block-volumes-come-back', 'data-loss'],
  ]) {
    test(`${defect} is ${impact}`, async () => {
      const { result } = await reportOf([
        'csi',
        '--profile=kubernetes',
        '--timeout=6s',
        ...only(id),
        ...launchedMock(`--defect=${defect}`),
      ]);
      assert.deepEqual([result(`csi/${id}`).status, result(`csi/${id}`).impact], [status, impact]);
    });
  }
  for (const [rpc, id] of [
    ['CreateVolume', 'timeouts/cancelled-create'],
    ['CreateSnapshot', 'timeouts/cancelled-snapshot'],
  ]) {
    test(`a ${rpc} that makes a second one, and keeps the first, is a leak`, async () => {
      const layer = `({ rpc, request }, next) => {
        if (rpc === '${rpc}') request.name += Math.round(performance.now() * 1000);
        return next();
      }`;
      const { result } = await reportOf(['csi', '--timeout=6s', ...only(id), ...launchedScript(layer)]);
      assert.deepEqual([result(`csi/${id}`).status, result(`csi/${id}`).impact], ['fail', 'leak']);
    });
  }
});

describe(
  'a teardown that a busy mount holds up beyond the deadline',
  { concurrency: 2, skip: withoutRoot },
  () => {
    const runWith = (waitMs) => {
      const layer = `async ({ rpc, mock }, next) => {
      if (rpc !== 'NodeUnpublishVolume') return next();
      mock.refuse(globalThis.isTrying, 'ABORTED', 'another operation is pending');
      return next().catch(async (error) => {
        globalThis.isTrying = true;
        await new Promise((resolve) => setTimeout(resolve, ${waitMs}));
        globalThis.isTrying = false;
        throw error;
      });
    }`;
      const wanted = only('teardown/busy-mount', 'lifecycle/stays-up');
      return reportOf(['csi', '--timeout=3s', ...wanted, ...launchedScript(layer, '--variation=minimal')]);
    };
    test('is no hang if the retry succeeds', async () => {
      const { code, ids } = await runWith(3500);
      assert.deepEqual([code, ids('pass').length], [0, 2]);
    });
    test('is an outage if it never ends', async () => {
      const { status, impact } = (await runWith(600_000)).result('csi/teardown/busy-mount');
      assert.deepEqual([status, impact], ['fail', 'outage']);
    });
  },
);

test(
  'a driver may wait for a dead mount that is open, and only warns if it then refuses to publish',
  { skip: withoutRoot },
  async () => {
    const resultWith = async (layer) =>
      (
        await reportOf(['csi', '--timeout=3s', ...only('dead-mount/busy-stage'), ...launchedScript(layer)])
      ).result('csi/dead-mount/busy-stage');
    const onDeadStage = (then) => `async ({ rpc, request, mock, fs }, next) => {
    const isDead = rpc === 'NodeStageVolume' && await fs.promises.statfs(request.stagingTargetPath).then(() => false, () => true);
    ${then};
    return next();
  }`;
    const waits = onDeadStage(
      `if (isDead && !globalThis.waited) await new Promise((go) => (globalThis.waited = setTimeout(go, 3500)))`,
    );
    const refuses =
      onDeadStage(`globalThis.restaged = isDead || (globalThis.restaged && rpc !== 'NodeUnstageVolume');
    mock.refuse(rpc === 'NodePublishVolume' && globalThis.restaged, 'INTERNAL', 'unstage first')`);
    const [late, refused] = [await resultWith(waits), await resultWith(refuses)];
    assert.deepEqual([late.status, refused.status], ['pass', 'warn'], late.message + refused.message);
  },
);

test('a mount is still open when a slow driver gets to it', { skip: withoutRoot }, async () => {
  const slowAndWipes = `async ({ rpc, request, mock, fs }, next) => {
    if (/^Node(P|Unp)ublishVolume/.test(rpc) && !globalThis.isQuick) await new Promise((go) => setTimeout(go, 1200));
    return next().catch((error) => {
      globalThis.isQuick ||= /busy/.test(error);
      const data = mock.disk.path(request.volumeId ?? '');
      if (/busy/.test(error)) for (const name of fs.readdirSync(data)) fs.rmSync(data + '/' + name, { recursive: true });
      throw error;
    });
  }`;
  const { result } = await reportOf(['csi', ...only('teardown/busy-mount'), ...launchedScript(slowAndWipes)]);
  const { status, impact } = result('csi/teardown/busy-mount');
  assert.deepEqual([status, impact], ['fail', 'data-loss']);
});

test(
  'a driver that knows only ESTALE gets a mount that answers with that',
  { skip: withoutRoot },
  async () => {
    const { ids } = await reportOf([
      'csi',
      ...only('dead-mount/*'),
      ...launchedMock('--variation=shared-filesystem'),
    ]);
    assert.deepEqual([ids('fail'), ids('warn'), ids('pass').length], [[], [], 4]);
  },
);

test('with --fresh-root, only a folder that is kept lasts', { skip: withoutRoot }, async (t) => {
  const cwd = scratch(t);
  for (const name of ['kept', 'other']) mkdirSync(join(cwd, name));
  const script =
    'ls kept other > kept/$(ls kept | wc -l)-saw; : > other/file; grep -q file kept/* || exec "$@"';
  const { ids } = await reportOf(
    [
      'csi',
      '--fresh-root',
      '--keep=kept',
      ...only('restart/undoes-mounts'),
      '--',
      'sh',
      '-c',
      script,
      'sh',
      ...launchedMock().slice(1),
    ],
    { cwd },
  );
  assert.deepEqual(
    [ids('pass').length, readdirSync(join(cwd, 'kept')).length, readdirSync(join(cwd, 'other'))],
    [1, 2, []],
  );
});

test('the options of an event are checked before anything starts', async () => {
  for (const [flags, cause] of [
    [['--fresh-root', '--endpoint=/nonexistent'], /launches in its sandbox/],
    [['--keep=/tmp', ...launchedMock()], /only with --fresh-root/],
    [['--fresh-root', '--keep=/nonexistent', ...launchedMock()], /is no folder/],
    [['--break-backend=true', ...launchedMock()], /give both/],
  ]) {
    const { code, stderr } = await kubeproof(['csi', ...flags]);
    assert.deepEqual([code, cause.test(stderr)], [2, true], stderr);
  }
});

describe('in exploration', { concurrency: 2, skip: withoutRoot }, () => {
  const filled = (volume, type) => [
    { do: 'create', volume, type },
    { do: 'write', volume },
  ];
  const OUTAGE = ['--break-backend=: > {dir}/outage', '--mend-backend=rm -f {dir}/outage'];
  const CASES = {
    'unpublish-stats-dead-mount': [...filled('A'), { do: 'kill-mounts', volume: 'A' }],
    'publish-remembers-loop-device': [...filled('A', 'block'), ...filled('B', 'block'), { do: 'reboot' }],
    'outage-formats-files': [
      ...filled('A'),
      { do: 'unstage', volume: 'A' },
      { do: 'stage', volume: 'A', fault: { kind: 'outage' } },
    ],
    'cancelled-publish-rolls-back-later': [
      ...filled('A'),
      { do: 'unpublish', volume: 'A' },
      { do: 'publish', volume: 'A', fault: { kind: 'cancel' } },
      { do: 'wait' },
    ],
  };
  const replay = (t, steps, flags) =>
    reportOf(
      ['csi', '--replay=a.json', '--replay-runs=2', '--timeout=6s', ...OUTAGE, ...launchedMock(...flags)],
      {
        cwd: scratch(t, { 'a.json': JSON.stringify({ format: 2, kind: 'csi-sequence', steps }) }),
      },
    );
  for (const [defect, steps] of Object.entries(CASES)) {
    test(`an event shows ${defect}, and nothing on the sound mock`, async (t) => {
      const [sound, broken] = [await replay(t, steps, []), await replay(t, steps, [`--defect=${defect}`])];
      assert.deepEqual(
        [sound.code, broken.code],
        [0, 1],
        JSON.stringify(sound.report.results.map(({ message }) => message)),
      );
    });
  }
});

test(
  'a file system that needs more room is no failure of a scenario that runs by itself',
  { skip: withoutRoot },
  async () => {
    const { result } = await reportOf([
      'csi',
      ...only('data/survives-unpublish'),
      ...launchedMock('--variation=large-file-system'),
    ]);
    assert.equal(result('csi/data/survives-unpublish').status, 'pass');
  },
);

describe('a kill in the middle of a call', { concurrency: 2, skip: withoutRoot }, () => {
  for (const [rpc, id] of [
    ['CreateVolume', 'crash/during-restore'],
    ['CreateSnapshot', 'crash/during-snapshot'],
    ['NodePublishVolume', 'crash/during-publish'],
  ])
    test(`is an outage in ${id}, and no loss of data, if the retry is refused`, async () => {
      const keepsLock = `async ({ rpc, request, mock, fs }, next) => {
        const isPlain = rpc === 'CreateVolume' && !request.volumeContentSource;
        if (rpc !== '${rpc}' || isPlain) return next();
        const lock = mock.disk.path('../lock-' + (request.name ?? request.volumeId));
        mock.refuse(fs.existsSync(lock), 'INTERNAL', 'it is locked');
        fs.writeFileSync(lock, '');
        await new Promise((resolve) => setTimeout(resolve, 1500));
        return next().finally(() => fs.rmSync(lock));
      }`;
      const { result } = await reportOf(['csi', ...only(id), ...launchedScript(keepsLock)]);
      const { status, impact, message } = result(`csi/${id}`);
      assert.deepEqual([status, impact], ['fail', 'outage']);
      assert.match(message, /it is locked/);
    });

  test('may take a FUSE staging mount along', { skip: withoutBindfs }, async () => {
    const { result } = await reportOf(['csi', ...only('crash/during-publish'), ...launchedFuseDriver()]);
    const { status, message } = result('csi/crash/during-publish');
    assert.deepEqual([status, message], ['skip', 'not applicable: a FUSE mount may die with the driver']);
  });
});

describe('an upgrade', { concurrency: 2, skip: withoutRoot }, () => {
  const upgradeFrom = (earlier, ...ids) =>
    reportOf([
      'csi',
      `--upgrade-from=${quoteCommand(earlier)}`,
      ...only('upgrade/keeps-volumes', ...ids),
      ...launchedMock(),
    ]);
  const mockWith = (defect) => launchedMock(`--defect=${defect}`).slice(1);

  test("does not blame the target for the earlier release's crash", async () => {
    const { result } = await upgradeFrom(mockWith('create-crashes'), 'lifecycle/stays-up');
    assert.equal(result('csi/upgrade/keeps-volumes').skipReason, 'needs-option');
    assert.equal(result('csi/lifecycle/stays-up').status, 'pass');
  });

  test('does not blame the target for the secrets that the earlier release logs', async () => {
    const { result } = await upgradeFrom(mockWith('logs-requests'), 'secrets/not-in-log');
    assert.equal(result('csi/upgrade/keeps-volumes').status, 'pass');
    assert.equal(result('csi/secrets/not-in-log').status, 'pass');
  });

  test('from a release that does not start is an error that names the option', async () => {
    const { result } = await upgradeFrom(['/nonexistent/driver']);
    assert.equal(result('csi/upgrade/keeps-volumes').status, 'error');
    assert.match(result('csi/upgrade/keeps-volumes').message, /--upgrade-from: cannot start/);
  });
});
