import assert from 'node:assert/strict';
import { test } from 'node:test';
import { volumeDefects } from '../../../dist/fakes/kubelet/volumes/defects.js';
import { modes } from '../../../dist/suites/volumes/modes.js';
import { kubeproof, withoutNamespaces } from '../../support/cli.js';
import { withoutLoopDevices } from '../../support/loop-devices.js';

test('every volume defect of the mock kubelet is caught by a scenario', () => {
  const caught = new Set(modes.volumes.scenarios.flatMap(({ catches }) => catches));
  assert.deepEqual([...caught].toSorted(), Object.keys(volumeDefects).toSorted());
});

test('selftest proves every scenario', { skip: withoutNamespaces }, async () => {
  const { code, stdout } = await kubeproof(['selftest', 'volumes']);
  assert.equal(code, 0, stdout);
  if (!withoutLoopDevices) assert.doesNotMatch(stdout, /^skipped/m);
});
