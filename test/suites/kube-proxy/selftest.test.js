import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kubeproof } from '../../support/cli.js';
import { withoutRuleTools } from './support.js';

for (const [mode, skip] of Object.entries({ check: false, binary: withoutRuleTools })) {
  test(
    `each scenario of ${mode} mode passes on the sound mock, and fails on its defects`,
    { skip },
    async () => {
      const { code, stdout } = await kubeproof(['selftest', `kube-proxy:${mode}`, '--require-all']);
      assert.equal(code, 0, stdout);
    },
  );
}
