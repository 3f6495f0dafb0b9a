import assert from 'node:assert/strict';
import { test } from 'node:test';
import { knownFailuresOf, realComponent, reportOf } from '../../support/cli.js';
import { withoutLoopDevices } from '../../support/loop-devices.js';
import { watchHost } from './support.js';

function onKubelet(version, name, args, check) {
  const { path, skip } = realComponent(`kubernetes-node=${version}`, 'kubelet');
  test(`kubelet ${version} ${name}`, { skip: withoutLoopDevices || skip }, async (t) => {
    const host = watchHost(t);
    const run = await reportOf(['volumes', '--bin', path, '--strict', '--timeout', '3m', ...args], host);
    assert.equal(run.code, 0, run.stderr);
    const marks = run.report.target.tables[0].rows.flatMap((row) => row.slice(1));
    assert.deepEqual(marks, Array(8 * 6).fill('pass'));
    check(run);
    assert.ok(host.loops.seen().length > 0);
    await host.assertUnchanged();
  });
}

onKubelet(
  '1.30.3',
  'passes all but its known failures, and leaves the host as it was',
  ['--known-failures', knownFailuresOf('volumes-1.30.3')],
  (run) => {
    assert.deepEqual(run.ids('skip'), []);
    assert.deepEqual(run.ids('known'), [
      'volumes/rbd/inline-read-only-shared',
      'volumes/rbd/old-lock-removed',
    ]);
    assert.match(run.result('volumes/rbd/inline-read-only-shared').seen, /waits for the first reader/);
    assert.match(run.result('volumes/rbd/old-lock-removed').seen, /"client\.\d+ "/);
    for (const name of ['monitors-in-one-list', 'rebuilt-after-restart'])
      assert.equal(run.result(`volumes/rbd/${name}`).status, 'pass');
  },
);

onKubelet('1.34.3', 'has no RBD plugin, and passes the rest', [], ({ report }) => {
  assert.equal(report.verdict, 'conformant');
  for (const { id, status, skipReason } of report.results)
    assert.equal(skipReason ?? status, id.startsWith('volumes/rbd/') ? 'not-applicable' : 'pass', id);
});
