import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kubeproof, withoutRoot } from '../../support/cli.js';
import { testOwnMock } from '../../support/selftest.js';

testOwnMock('csi:driver', { skip: withoutRoot });

test(
  'a broken basic step fails its own scenario, and none of those that build on it',
  { skip: withoutRoot },
  async () => {
    const defects = [
      'create-fails',
      'create-makes-second-volume',
      'concurrent-creates-share-an-id',
      'stage-fails',
      'publish-mounts-nothing',
      'unpublish-leaves-mount',
      'delete-fails',
      'snapshot-fails',
    ];
    const { code, stdout } = await kubeproof([
      'selftest',
      'csi:driver',
      '--cascade',
      ...defects.map((name) => `--defect=${name}`),
    ]);
    assert.equal(code, 0, stdout);
  },
);
