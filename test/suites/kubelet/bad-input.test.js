import assert from 'node:assert/strict';
import { chmodSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { built, kubeproof, reportOf, scratch, withoutNamespaces, withoutRoot } from '../../support/cli.js';

const needsSandbox = { skip: withoutNamespaces };
const MOCK = [process.execPath, built('fakes/kubelet/main.js')];
const VERSION = `[ "$1" = --version ] && { echo 'Kubernetes v1.34.0'; exit; }`;

function script(t, body) {
  const file = join(scratch(t, { 'my kubelet': `#!/bin/sh\n${body}\n` }), 'my kubelet');
  chmodSync(file, 0o755);
  return file;
}

/** The log that comes with a kubelet that never came up. */
async function problemOf(args) {
  const { code, report } = await reportOf(['kubelet', ...args]);
  assert.equal(code, 2);
  return report.problems[0];
}

test('a kubelet that cannot be run is wrong usage', async (t) => {
  const folder = scratch(t, { plain: '' });
  for (const [args, message] of [
    [[], /--bin PATH or -- COMMAND/],
    [['--bin', join(folder, 'absent')], /cannot run .*absent: there is no such program/],
    [['--bin', folder], /it is a folder/],
    [['--bin', join(folder, 'plain')], /it is not an executable file/],
    [['--bin', process.execPath, '--', 'true'], /either --bin/],
  ]) {
    const { code, stderr } = await kubeproof(['kubelet', ...args]);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
});

test('a program that is no kubelet is named, with what it said', needsSandbox, async (t) => {
  const { message, log } = await problemOf(['--bin', script(t, 'echo "frobnicator 7"')]);
  assert.match(message, /not a kubelet/);
  assert.deepEqual(log, ['frobnicator 7']);
});

test('a kubelet that exits early gives the end of its log', needsSandbox, async (t) => {
  const { message, log } = await problemOf([
    '--bin',
    script(t, `${VERSION}\nseq 100; echo no cgroups; exit 3`),
  ]);
  assert.match(message, /exited with status 3 before its node was ready/);
  assert.deepEqual(log.slice(-2), ['100', 'no cgroups']);
});

test('a kubelet that dies under way fails once, with its last words', needsSandbox, async (t) => {
  const dying = script(
    t,
    `[ "$3" = --version ] && exec "$@"
    "$@" 2>&1 | { grep -q '^registered'; echo 'panic: out of luck'; kill -KILL 0; }`,
  );
  const run = await reportOf(['kubelet', '--only', 'kubelet/volume/un*', '--', dying, ...MOCK]);
  assert.equal(run.code, 1);
  assert.deepEqual(run.ids('fail'), ['kubelet/volume/unpublished']);
  assert.match(run.result('kubelet/volume/unpublished').seen, /SIGKILL/);
  assert.ok(run.result('kubelet/volume/unpublished').log.includes('panic: out of luck'));
});

test('--kubelet-config is merged over the usual configuration', needsSandbox, async (t) => {
  const changes = '\uFEFFmaxPods: 7\r\nfeatureGates:\r\n  KubeletInUserNamespace: null\r\n  Other: true\r\n';
  const file = join(scratch(t, { 'changes.yaml': changes }), 'changes.yaml');
  const printing = script(t, `${VERSION}\ncat "\${1#--config=}"`);
  const { log } = await problemOf(['--bin', printing, '--kubelet-config', file]);
  const { maxPods, featureGates, cgroupsPerQOS } = JSON.parse(log[0]);
  assert.deepEqual([maxPods, featureGates, cgroupsPerQOS], [7, { Other: true }, false]);
});

test('a --kubelet-config that is no map is refused', async (t) => {
  const file = join(scratch(t, { 'list.yaml': '- maxPods' }), 'list.yaml');
  const { code, stderr } = await kubeproof(['kubelet', '--kubelet-config', file, '--', ...MOCK]);
  assert.equal(code, 2);
  assert.match(stderr, /list\.yaml:1: expected the fields of a KubeletConfiguration/);
});

test(
  'a kubelet sees read-only sysctls and cgroups, state of its own and no route',
  needsSandbox,
  async (t) => {
    const looking = script(
      t,
      `${VERSION}
    echo "panic $(cat /proc/sys/kernel/panic) $(stat -f -c %T /proc/sys/kernel/panic | grep -c proc)"
    echo "writable $(find /proc/sys/vm/swappiness /sys/fs/cgroup -maxdepth 2 -writable ! -type l | wc -l)"
    echo "state $(stat -f -c %T /run /var/lib /var/log | sort -u)"
    echo "routes $(ip route | wc -l)"`,
    );
    const { log } = await problemOf(['--bin', looking]);
    assert.deepEqual(log, ['panic 10 0', 'writable 0', 'state tmpfs', 'routes 0']);
  },
);

test(
  'a kubelet and a workspace in the folders that are covered stay in sight',
  { skip: withoutRoot },
  async (t) => {
    const real = script(
      t,
      `${VERSION}\necho "found $(cat "\${1#--config=}" | grep -c KubeletConfiguration)"`,
    );
    const setUp = `mount -t tmpfs tmpfs /var/lib && mount -t tmpfs tmpfs /run && mkdir /var/lib/k /run/t &&
    cp "$0" /var/lib/k/kubelet && TMPDIR=/run/t exec "$@"`;
    const prefix = ['unshare', '--mount', 'sh', '-c', setUp, real];
    const { report } = await reportOf(['kubelet', '--bin', '/var/lib/k/kubelet'], { prefix });
    assert.deepEqual(report.problems[0].log, ['found 1']);
  },
);

test('a crash is shown from its cause, not from the end of its trace', needsSandbox, async (t) => {
  const { log } = await problemOf(['--bin', script(t, `${VERSION}\necho 'panic: nil map'; seq 200; exit 2`)]);
  assert.equal(log[0], 'panic: nil map');
});

test(
  'a kubelet starts in an empty folder, and still finds the files in its command',
  needsSandbox,
  async (t) => {
    const cwd = scratch(t, {
      'run.sh': `[ "$3" = --version ] && exec echo 'Kubernetes v1.34.0'\nls; rm -f ./*; cat "\${1#--notes=}"; echo "$2"`,
      'notes.txt': 'kept\n',
      kubelet: '',
    });
    const { report } = await reportOf(['kubelet', '--', 'sh', 'run.sh', '--notes=notes.txt', 'kubelet'], {
      cwd,
    });
    assert.deepEqual(report.problems[0].log, ['kept', 'kubelet']);
    assert.deepEqual(readdirSync(cwd), ['kubelet', 'notes.txt', 'run.sh']);
  },
);
