import assert from 'node:assert/strict';
import { test } from 'node:test';
import { reportOf } from '../../support/cli.js';

test("a user's command inherits NODE_EXTRA_CA_CERTS, although the worker starts without it", async () => {
  const command = ['/bin/sh', '-c', 'echo "trusts $NODE_EXTRA_CA_CERTS"; exit 1'];
  const { report } = await reportOf(['csi', '--', ...command], { env: { NODE_EXTRA_CA_CERTS: '/dev/null' } });
  assert.deepEqual(report.problems[0].log, ['trusts /dev/null']);
});
