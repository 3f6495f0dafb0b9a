import assert from 'node:assert/strict';
import { test } from 'node:test';
import { KEY } from '../../../dist/suites/volumes/rbd/cluster.js';
import { kubeproof, reportOf, withoutNamespaces, withoutRoot } from '../../support/cli.js';
import { withoutLoopDevices } from '../../support/loop-devices.js';
import { onMock } from './support.js';

const rowOf = ({ report }, kind) =>
  report.target.tables[0].rows.find(([heading]) => heading === kind).slice(1);

test('a missing kubelet is named', async () => {
  const { code, stderr } = await kubeproof(['volumes', '--bin', '/no/such/kubelet']);
  assert.equal(code, 2);
  assert.match(stderr, /cannot run \/no\/such\/kubelet/);
});

test(
  'without root, disks are skipped with the remedy and folders run',
  { skip: withoutNamespaces },
  async () => {
    // Not another user, who might not be allowed to read this checkout.
    const prefix = withoutRoot ? [] : ['setpriv', '--bounding-set=-sys_admin,-net_admin'];
    const only = 'volumes/rbd/mounted,volumes/local/block*-on-host,volumes/local/tmpfs-*';
    const run = await reportOf(['volumes', '--only', only, ...onMock()], { prefix });
    assert.equal(run.code, 0, run.stderr);
    for (const id of ['volumes/rbd/mounted', 'volumes/local/blockfs-path-on-host']) {
      assert.equal(run.result(id).skipReason, 'machine');
      assert.match(run.result(id).message, /run as root/);
    }
    assert.deepEqual(rowOf(run, 'tmpfs'), Array(6).fill('pass'));
    assert.deepEqual(rowOf(run, 'block'), ['skip', 'skip', 'skip', '-', '-', '-']);
  },
);

test('the matrix shows one failure, and what it blocks', { skip: withoutNamespaces }, async () => {
  const only = 'volumes/local/tmpfs-*-on-host';
  const run = await reportOf(['volumes', '--only', only, ...onMock('local-ignores-fs-group')]);
  assert.deepEqual(run.ids('fail'), ['volumes/local/tmpfs-fs-group-on-host']);
  assert.equal(run.result('volumes/local/tmpfs-references-on-host').skipReason, 'blocked');
  assert.deepEqual(rowOf(run, 'tmpfs'), ['pass', 'fail', 'blocked', '-', '-', '-']);
});

test(
  'a call that hangs on a dead monitor is shown, without its key',
  { skip: withoutLoopDevices },
  async () => {
    const id = 'volumes/rbd/monitors-in-one-list';
    const run = await reportOf(['volumes', '--only', id, ...onMock('rbd-monitors-one-by-one')]);
    const { seen, steps } = run.result(id);
    assert.equal(seen, '-m 198.51.100.8:6789');
    assert.equal(steps.at(-1).outcome, 'hangs');
    assert.match(steps.at(-1).action, /rbd status .* --key=\[redacted\]/);
    assert.ok(!run.stdout.includes(KEY));
  },
);

test(
  'several bugs at once each fail their own scenario, for their own reason',
  { skip: withoutLoopDevices },
  async () => {
    const bugs = [
      ['rbd-read-only-many-waits-for-watchers', 'rbd/read-only-many-shared', /waits for the first reader/],
      ['rbd-ignores-watchers', 'rbd/second-writer-refused', /mapped the image too/],
      ['rbd-rebuilt-without-name', 'rbd/rebuilt-after-restart', /"kubernetes\.io\/rbd\/:"/],
      ['rbd-block-lost-after-restart', 'rbd/block-device-after-restart', /^none$/],
      ['local-references-of-link', 'local/dir-link-references-on-host', /^group 4321 and mode/],
      ['local-references-by-source', 'local/tmpfs-references-on-host', /^group 0 and mode/],
      ['local-falls-back', 'local/unresolvable-path-on-host', /container started/],
    ].map(([defect, name, seen]) => ({ defect, id: `volumes/${name}`, seen }));
    const only = bugs.map(({ id }) => id).join();
    const run = await reportOf(['volumes', '--only', only, ...onMock(...bugs.map(({ defect }) => defect))]);
    for (const { id, seen } of bugs) assert.match(run.result(id).seen ?? 'no failure', seen, id);
  },
);
