import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kubeproof } from '../../support/cli.js';

test('each TLS scenario passes on the sound mock, and fails on its defects', async () => {
  const { code, stdout, stderr } = await kubeproof(['selftest', 'tls']);
  assert.equal(code, 0, stdout + stderr);
});
