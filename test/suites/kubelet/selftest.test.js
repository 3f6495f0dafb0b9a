import assert from 'node:assert/strict';
import { test } from 'node:test';
import { defects } from '../../../dist/fakes/kubelet/defects.js';
import { modes } from '../../../dist/suites/kubelet/modes.js';
import { kubeproof, withoutNamespaces } from '../../support/cli.js';

test('every defect of the mock kubelet is caught by a scenario', () => {
  const caught = new Set(modes.kubelet.scenarios.flatMap(({ catches }) => catches));
  assert.deepEqual([...caught].toSorted(), Object.keys(defects).toSorted());
});

test('selftest proves every scenario', { skip: withoutNamespaces }, async () => {
  // Many defects show as silence, so more mocks run than there are cores.
  const { code, stdout } = await kubeproof(['selftest', 'kubelet', '--jobs', '3']);
  assert.equal(code, 0, stdout);
  assert.doesNotMatch(stdout, /^skipped/m);
});
