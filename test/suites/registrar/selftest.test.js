import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kubeproof } from '../../support/cli.js';

test('each registrar scenario passes on the sound mock and fails on its defects', async () => {
  const { code, stdout } = await kubeproof(['selftest', 'registrar']);
  assert.equal(code, 0, stdout);
});
