import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadCatalogue } from '../../../dist/library/catalogue.js';
import { kubeproof, withoutRoot } from '../../support/cli.js';
import { testOwnMock } from '../../support/selftest.js';

testOwnMock('csi:driver', { skip: withoutRoot });

test('no scenario names two defects that are tried together, since one could stand in for the other', async () => {
  const [{ mode }] = await loadCatalogue(['csi:driver']);
  const namesTwo = ({ catches }) =>
    mode.mock.together.some((set) => catches.filter((name) => set.includes(name)).length > 1);
  assert.deepEqual(
    mode.scenarios.filter(namesTwo).map(({ id }) => id),
    [],
  );
});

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
