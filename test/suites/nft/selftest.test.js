import assert from 'node:assert/strict';
import { test } from 'node:test';
import { withoutNft as skip } from '../../fakes/nft/support.js';
import { reportOf, withoutRoot } from '../../support/cli.js';
import { hostState } from '../../support/host-state.js';
import { asOrdinaryUser } from '../../support/ordinary-user.js';
import { testOwnMock } from '../../support/selftest.js';

testOwnMock('nft', { skip });

test('an ordinary user gets the same verdicts', { skip: skip || withoutRoot }, async (t) => {
  const nobody = asOrdinaryUser(t);
  const run = (...args) => reportOf(['run', 'nft', '--require-all', ...args], nobody);
  const { verdict, targets } = (await run()).report;
  assert.deepEqual(
    [verdict, ...targets.map(({ sandbox }) => sandbox)],
    ['conformant', 'user', 'user', 'user'],
  );
  assert.deepEqual((await run('--defect', 'dnat-in-postrouting')).ids('fail'), ['nft/load/kernel-accepts']);
});

test("root's runs leave the host's rules as they were", { skip: skip || withoutRoot }, async () => {
  const before = hostState();
  const { ids } = await reportOf([
    'run',
    'nft',
    '--only',
    'nft/load/kernel-accepts,nft/*/dual-stack-ipv4-first',
  ]);
  assert.equal(ids('pass').length, 3);
  assert.deepEqual(hostState(), before);
});
