import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadOwnScenarios } from '../../dist/library/own-scenarios/load.js';
import { loadReproductions } from '../../dist/library/repro/load.js';
import { built, kubeproof, reportOf, withoutNamespaces } from '../support/cli.js';
import { kubernetesFolders } from '../suites/cluster/support.js';

process.env.PATH = [process.env.PATH, ...kubernetesFolders].join(':');

const FOLDER = built('../examples/scenarios');

test('each example passes on its sound mock, and fails on its defect', async (t) => {
  const files = readdirSync(FOLDER).map((name) => join(FOLDER, name));
  const examples = (await Promise.all(files.map(loadOwnScenarios))).flat();
  const words = ['run', '--only=acme', ...files.map((file) => `--scenarios=${file}`)];
  const sound = await reportOf(words);
  const flawed = await reportOf([...words, ...examples.map(({ catches }) => `--defect=${catches[0]}`)]);
  for (const { id } of examples) {
    const results = [sound.result(id), flawed.result(id)];
    const lack = results.find(({ skipReason }) => skipReason === 'machine');
    await t.test(id, { skip: lack?.message }, () =>
      assert.deepEqual(
        results.map(({ status }) => status),
        ['pass', 'fail'],
        JSON.stringify(results),
      ),
    );
  }
});

test(
  'the example reproductions load, and a bug of sizes needs no code',
  { skip: withoutNamespaces },
  async () => {
    const bugs = await loadReproductions(built('../examples/reproductions'));
    const { code, stdout } = await kubeproof([
      'repro',
      bugs.find(({ name }) => name === 'linstor-csi-137').file,
    ]);
    assert.match(stdout, /the bug is there\n {2}FAIL .* csi\/explore\/sizes-hold [^]*the bug is not there/);
    assert.equal(code, 0);
  },
);
