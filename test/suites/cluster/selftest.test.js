// `selftest cluster` in its two halves, side by side, since each mostly waits for Kubernetes.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadCatalogue } from '../../../dist/library/catalogue.js';
import { kubeproof, reportOf } from '../../support/cli.js';
import { testDefectsAreNamed } from '../../support/selftest.js';
import { watchHost } from '../volumes/support.js';
import { kubernetesFolders, needsCluster } from './support.js';

process.env.PATH = [process.env.PATH, ...kubernetesFolders].join(':');

const [{ mode }] = await loadCatalogue(['cluster']);

testDefectsAreNamed('cluster');

describe('cluster', { concurrency: 2 }, () => {
  test('each scenario passes on the sound mock, and nothing is left', needsCluster, async (t) => {
    const host = watchHost(t);
    const { code, report, ids } = await reportOf(['run', 'cluster', '--strict', '--require-all'], host);
    const others = report.results.filter(({ status }) => status !== 'pass');
    assert.deepEqual(
      others.map(({ id, message }) => `${id}: ${message}`),
      [],
    );
    assert.deepEqual(
      [code, ids('pass').length, report.target.leftovers ?? []],
      [0, mode.scenarios.length, []],
    );
    await host.assertUnchanged();
  });

  test('each scenario fails on its defects', needsCluster, async () => {
    const defects = Object.keys(mode.mock.defects).map((name) => `--defect=${name}`);
    const { code, stdout, stderr } = await kubeproof([
      'selftest',
      'cluster',
      '--require-all',
      '--jobs=2',
      ...defects,
    ]);
    assert.equal(code, 0, stdout.replace(/^passed .*\n/gm, '') + stderr);
    assert.match(stdout, new RegExp(`^${defects.length} passed, 0 failed$`, 'm'));
  });
});
