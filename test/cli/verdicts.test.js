// From results to the verdict and the exit code, through the command.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { kubeproof, reportOf, scratch } from '../support/cli.js';

const SOUND = ['run', 'tls:certificate'];
const EXPIRED = [...SOUND, '--defect', 'expired'];
const VALIDITY = 'tls/certificate/within-validity';

const outcomeOf = ({ code, report }) => [report.verdict, code];

void describe('verdicts', { concurrency: 3 }, () => {
  const cases = [
    ['a sound target', SOUND, 'conformant', 0],
    ['a broken rule', EXPIRED, 'nonconformant', 1],
    ['a broken rule that is skipped', [...EXPIRED, '--skip', VALIDITY], 'partial', 0],
    ['a run of nothing', [...SOUND, '--skip', 'tls'], 'partial', 2],
    ['a target that never comes up', ['csi', '--no-sandbox', '--', 'false'], 'partial', 2],
  ];
  for (const [name, args, ...outcome] of cases)
    void test(`${String(name)} is ${outcome.join(', exit ')}`, async () =>
      assert.deepEqual(outcomeOf(await reportOf(args)), outcome));

  void test('a broken recommendation fails only under --strict', async (t) => {
    const cwd = scratch(t, {
      'proxy.yaml': 'apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmod: a',
    });
    const args = [
      'kube-proxy',
      '--check',
      'proxy.yaml',
      '--node-ip',
      '192.0.2.1',
      '--only',
      '*/known-fields',
    ];
    const [lax, strict] = await Promise.all([
      reportOf(args, { cwd }),
      reportOf([...args, '--strict'], { cwd }),
    ]);
    assert.deepEqual([lax.code, lax.ids('warn')], [0, ['kube-proxy/check/known-fields']]);
    assert.deepEqual([strict.code, strict.ids('fail')], [1, lax.ids('warn')]);
  });

  const withList = (t, args, list) =>
    reportOf([...args, '--known-failures', 'known.txt'], { cwd: scratch(t, { 'known.txt': list }) });

  void test('a listed failure is known, and one list may serve other suites too', async (t) => {
    const run = await withList(
      t,
      EXPIRED,
      `# renewed in May\r\n*/certificate/within-valid*  # why\r\ncsi/identity\r\n`,
    );
    assert.deepEqual([...outcomeOf(run), run.ids('known')], ['partial', 0, [VALIDITY]]);
  });

  void test('a listed scenario that passes fails the run', async (t) => {
    const run = await withList(t, SOUND, VALIDITY);
    assert.deepEqual([run.code, run.result(VALIDITY).unexpectedPass], [1, true]);
    assert.match(run.stderr, /\(1 of the passes listed as known to fail\)\n$/);
  });

  void test('so does a pattern that matches no ID', async (t) => {
    const { code, report } = await withList(t, SOUND, '\ntls/certificate/within-valid');
    assert.equal(code, 1);
    assert.match(
      report.problems[0].message,
      /^known.txt:2: .*Did you mean 'tls\/certificate\/within-validity'/,
    );
  });

  void test('merged shards give what the whole run gives, and a missing one exit 2', async (t) => {
    const cwd = scratch(t);
    const shards = await Promise.all(
      [1, 2].map((n) => kubeproof([...EXPIRED, `--shard=${n}/2`, `--json=${n}.json`], { cwd })),
    );
    assert.deepEqual(new Set(shards.map(({ code }) => code)), new Set([0, 1]));
    const statuses = ({ code, report }) => [code, report.results.map(({ id, status }) => `${id} ${status}`)];
    const merged = await reportOf(['report', '2.json', '1.json', '--junit', 'out/junit.xml'], { cwd });
    assert.deepEqual(statuses(merged), statuses(await reportOf(EXPIRED)));
    assert.match(readFileSync(join(cwd, 'out/junit.xml'), 'utf8'), /failures="1"/);
    const half = await kubeproof(['report', '1.json'], { cwd });
    assert.deepEqual([half.code, half.stdout.includes('shard 2/2 is missing')], [2, true]);
  });

  void test('a comparison exits 1 for a regression, and 0 for a fix', async (t) => {
    const cwd = scratch(t);
    await Promise.all([
      kubeproof([...SOUND, '--json=good'], { cwd }),
      kubeproof([...EXPIRED, '--json=bad'], { cwd }),
    ]);
    const regressed = await kubeproof(['report', 'bad', '--compare', 'good'], { cwd });
    assert.deepEqual([regressed.code, /regressed +(\S+)/.exec(regressed.stdout)[1]], [1, VALIDITY]);
    assert.equal((await kubeproof(['report', 'good', '--compare', 'bad'], { cwd })).code, 0);
  });
});
