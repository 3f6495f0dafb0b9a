import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { withConntrackShielded } from '../../dist/testbed/shield.js';

const UNSHARE = ['--user', '--map-root-user', '--mount', '--net'];
const skip = spawnSync('unshare', [...UNSHARE, 'true']).status !== 0 && 'needs user namespaces';
const dist = (path) => JSON.stringify(new URL(`../../dist/${path}.js`, import.meta.url).href);
const PATHS = ['/proc/sys/kernel', '/proc/sys/net', '/sys', '/sys/module', '/sys/fs/cgroup'];

/** Those of PATHS that are on a writable mount for a host, in namespaces of the test's own. */
function writableOn(t, makeHost) {
  const workspace = mkdtempSync(join(tmpdir(), 'shield-'));
  t.after(() => rmSync(workspace, { recursive: true }));
  const script = `
    import { execFileSync } from 'node:child_process';
    import { mkdtempSync } from 'node:fs';
    import { Host } from ${dist('harness/sandbox/host')};
    import { machineLacks } from ${dist('harness/model/outcomes')};
    import { shieldedHost, shieldSandbox } from ${dist('testbed/shield')};
    const workspace = ${JSON.stringify(workspace)};
    const host = await (${makeHost});
    for (const path of ${JSON.stringify(PATHS)}) {
      const [program, ...args] = host.enter(['findmnt', '-no', 'VFS-OPTIONS', '--target', path]);
      if (String(execFileSync(program, args)).trim().split('\\n').at(-1).startsWith('rw')) console.log(path);
    }
    await host.close();`;
  const { status, stdout, stderr } = spawnSync(
    'unshare',
    [...UNSHARE, process.execPath, '--input-type=module'],
    { input: script, encoding: 'utf8' },
  );
  assert.equal(status, 0, stderr);
  return stdout.split('\n').filter(Boolean);
}

test('a shielded host can change no setting of the kernel', { skip }, (t) => {
  assert.deepEqual(writableOn(t, "shieldedHost(mkdtempSync(workspace + '/n'), [])"), []);
});

test("a host in a shielded sandbox can change only its own network's settings", { skip }, (t) => {
  const makeHost = "shieldSandbox({ sandbox: 'user', workspace }).then(() => Host.create())";
  assert.deepEqual(writableOn(t, makeHost), ['/proc/sys/net']);
});

test('a run that has no sandbox is refused, and nothing is mounted', { skip }, (t) => {
  const refused =
    "shieldSandbox({ sandbox: machineLacks('a', 'b'), workspace }).then(() => process.exit(1), () => Host.create())";
  assert.deepEqual(writableOn(t, refused), writableOn(t, 'Host.create()'));
});

test("on an old kernel, a target cannot change the machine's limits of conntrack", { skip }, () => {
  const optionsOn = (kernel) => {
    const look = ['findmnt', '-no', 'VFS-OPTIONS', '--target', '/proc/sys/net/netfilter'];
    const command = ['--net', ...UNSHARE, ...withConntrackShielded(look, kernel)];
    return spawnSync('unshare', command, { encoding: 'utf8' }).stdout.trim().split('\n').at(-1).slice(0, 2);
  };
  assert.deepEqual(['4.18.0-553.el8', '5.11.22', '5.12.0', '6.1.0'].map(optionsOn), ['ro', 'ro', 'rw', 'rw']);
});
