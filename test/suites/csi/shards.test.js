import assert from 'node:assert/strict';
import { test } from 'node:test';
import { reportOf } from '../../support/cli.js';

test('a rule for every reply judges the replies of each shard', async () => {
  const only = '--only=csi/identity/*,csi/reply/string-size';
  for (const shard of ['1/2', '2/2']) {
    const { ids } = await reportOf([
      'run',
      'csi:driver',
      only,
      '--defect=version-is-too-long',
      `--shard=${shard}`,
    ]);
    assert.deepEqual(ids('fail'), ['csi/reply/string-size'], shard);
  }
});
