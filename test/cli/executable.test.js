import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, cpSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { installedPackages } from '../../scripts/installed-packages.js';
import { built, kubeproof, reportOf, scratch, startKubeproof, withoutRoot } from '../support/cli.js';

const BUILD = built('../scripts/executable.js');
const NOBODY = 65534;
const AS_NOBODY = ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'];
const UNMOUNTS = 'csi/unpublish/unmounts';

const skip = withoutRoot || (process.config.variables.node_shared && 'needs a Node that is one file');

/** A prefix for a command that finds no Node, after `script` has run in its mount namespace. */
const withoutNode = (script = ':') => [
  'unshare',
  '--mount',
  'sh',
  '-ec',
  `mount --bind /dev/null "$0"; ${script}; exec "$@"`,
  process.execPath,
];

test('the build replaces no file but an earlier build', { skip }, (t) => {
  const notes = join(scratch(t, { notes: 'mine' }), 'notes');
  const { status, stderr } = spawnSync(process.execPath, [BUILD, notes], { encoding: 'utf8' });
  assert.deepEqual(
    [status, stderr.includes('is no earlier build'), readFileSync(notes, 'utf8')],
    [2, true, 'mine'],
  );
});

test('the executable, on a machine with no Node', { skip }, async (t) => {
  const cwd = scratch(t, { 'broken.js': '#!/bin/sh\nexport default {\n  id: 1\n  title: 2 };' });
  chmodSync(cwd, 0o755);
  execFileSync(process.execPath, [BUILD, join(cwd, 'kp')], { stdio: 'pipe' });
  cpSync(built('../examples'), join(cwd, 'examples'), { recursive: true });
  const folder = (name, mode = 0o755, uid = 0) => {
    const path = join(cwd, name);
    mkdirSync(path);
    chmodSync(path, mode);
    chownSync(path, uid, uid);
    return path;
  };
  const here = { cwd, program: ['./kp'], prefix: withoutNode(), env: { XDG_CACHE_HOME: folder('cache') } };
  const unpackedIn = async (options) =>
    /^Its files are in (.*)/m.exec((await kubeproof(['doctor'], options)).stdout)[1];

  await t.test('it is under 130 MB, and a first --help unpacks only what it needs', async () => {
    assert.ok(statSync(join(cwd, 'kp')).size < 130e6);
    assert.deepEqual(await kubeproof(['--help'], here), await kubeproof(['--help']));
    assert.ok(
      readdirSync(join(cwd, 'cache'), { recursive: true }).every((path) => !path.includes('node_modules')),
    );
  });

  await t.test('several first starts at once all work', async () => {
    const all = await Promise.all([1, 2, 3].map(() => kubeproof(['repro', 'kubespray-11388'], here)));
    assert.deepEqual(
      all.map(({ code, stderr }) => [code, stderr]),
      [
        [0, ''],
        [0, ''],
        [0, ''],
      ],
    );
  });

  await t.test('files that are lost or emptied come back', async () => {
    const unpacked = await unpackedIn(here);
    rmSync(join(unpacked, 'dist/suites/registrar'), { recursive: true });
    writeFileSync(join(unpacked, 'dist/cli/main.js'), '');
    assert.match((await kubeproof(['list', 'registrar'], here)).stdout, /^registrar\//);
  });

  await t.test('the command that a failure prints runs it again', async () => {
    const { result } = await reportOf(
      ['run', 'csi', '--defect=unpublish-leaves-mount', '--only', UNMOUNTS],
      here,
    );
    const again = await kubeproof([result(UNMOUNTS).rerun], { ...here, program: ['sh', '-c'] });
    assert.deepEqual([again.code, again.stdout.includes(`FAIL [outage] ${UNMOUNTS}`)], [1, true]);
  });

  await t.test("a user's scenario runs, and a syntax error has its line", async () => {
    const own = ['--scenarios', 'examples/scenarios/csi.js', '--only', 'acme'];
    const { code, ids } = await reportOf(['run', 'csi:driver', ...own], here);
    assert.deepEqual([code, ids('pass').length], [0, 1]);
    assert.match(
      (await kubeproof(['run', '--scenarios', 'broken.js'], here)).stderr,
      /broken\.js:4: Unexpected/,
    );
  });

  await t.test('a fake runs until it is stopped', async () => {
    const { child, ended } = startKubeproof(['fake', 'api-server'], here);
    await Promise.race([once(child.stdout, 'data'), ended]);
    child.kill();
    const { code, stdout } = await ended;
    assert.deepEqual([code, JSON.parse(stdout.split('\n')[0]).type], [0, 'ready']);
  });

  await t.test('it has the licence of Node and of each package', async () => {
    const { stdout } = await kubeproof(['licenses'], here);
    assert.match(stdout, /Node\.js is licensed for use as follows/);
    for (const path of installedPackages)
      assert.ok(stdout.includes(`\n${path.split('node_modules/').at(-1)} `), path);
  });

  await t.test(
    'as an ordinary user with no home and a noexec temporary folder, it tests a second kubeproof',
    async () => {
      const TMPDIR = folder('tmp', 0o1777);
      const { code, ids, report } = await reportOf(
        ['csi', '--only', 'csi/identity', '--', './kp', 'fake', 'csi-driver', '--endpoint', '{endpoint}'],
        {
          ...here,
          prefix: [...withoutNode('mount --bind -o noexec tmp tmp'), ...AS_NOBODY],
          env: { HOME: '/nonexistent', XDG_CACHE_HOME: '', XDG_STATE_HOME: TMPDIR, TMPDIR },
        },
      );
      assert.deepEqual([code, ids('pass').length > 0, report.target.sandbox], [0, true, 'user']);
      assert.deepEqual(
        readdirSync(TMPDIR).filter((name) => name.startsWith('kubeproof.')),
        ['kubeproof.0'],
      );
    },
  );

  await t.test('it uses no folder that another user could have prepared', async () => {
    const TMPDIR = folder('shared', 0o1777);
    const theirs = [
      folder('home', 0o755, NOBODY),
      folder('open', 0o777),
      folder('shared/kubeproof.0', 0o700, NOBODY),
    ];
    symlinkSync(folder('linked', 0o700), join(TMPDIR, 'kubeproof.1'));
    for (const env of [{ HOME: theirs[0], XDG_CACHE_HOME: '' }, { XDG_CACHE_HOME: theirs[1] }])
      assert.equal((await kubeproof(['--version'], { ...here, env: { ...env, TMPDIR } })).code, 0);
    assert.deepEqual(
      [...theirs, join(cwd, 'linked')].flatMap((path) => readdirSync(path)),
      [],
    );
    assert.equal(readdirSync(join(TMPDIR, 'kubeproof.2')).length, 1);
  });

  await t.test('with nowhere to write, it says why for each place', async () => {
    const readOnly = 'for place in . /var/tmp /dev/shm; do mount --bind -o ro $place $place; done';
    const { code, stderr } = await kubeproof(['list'], {
      ...here,
      prefix: withoutNode(readOnly),
      env: { XDG_CACHE_HOME: '/proc/absent/cache', TMPDIR: cwd },
    });
    assert.equal(code, 2);
    assert.match(
      stderr,
      /^kubeproof: there is no folder to unpack .* Set XDG_CACHE_HOME.*(\n  \/.*: .*){4}\n$/,
    );
  });
});
