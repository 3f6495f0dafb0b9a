import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadCatalogue, scenarioIds } from '../../dist/library/catalogue.js';
import { bugs, findBug } from '../../dist/library/repro/bugs.js';
import { diagnose, examine } from '../../dist/library/repro/examine.js';
import { loadReproductions } from '../../dist/library/repro/load.js';
import { mockOf, mocksOf } from '../../dist/library/repro/targets.js';
import { findProgram } from '../../dist/harness/process/run-command.js';
import { quoteCommand } from '../../dist/harness/support/shell-words.js';
import { reportWith, result } from '../reports/support.js';
import { built, kubeproof, realComponent, scratch } from '../support/cli.js';

const generator = (...flags) => [process.execPath, built('fakes/certificate-generator/main.js'), ...flags];

void test('the list has 25 reports or more, and each points at scenarios that exist', async () => {
  const listed = JSON.parse((await kubeproof(['repro', '--json'])).stdout);
  assert.ok(new Set(listed.map(({ name }) => name)).size >= 25);
  const ids = scenarioIds(await loadCatalogue());
  assert.deepEqual(
    listed.flatMap(({ scenarios, controls = [] }) =>
      [...scenarios, ...controls].filter((id) => !ids.includes(id)),
    ),
    [],
  );
});

void test(
  'each bug is there on the mock with its defect, and not on the sound one',
  { concurrency: 3 },
  async (t) => {
    const runOn = (target, only) => examine(only, { targets: [target], seed: 1, command: '' });
    const mocks = await Promise.all(bugs.map(mockOf));
    // One run of each sound mock serves all of its bugs that have the same settings.
    const kindOf = (bug) => JSON.stringify([mocks[bugs.indexOf(bug)].label, bug.settings]);
    const soundRuns = new Map();
    const check = async (each, bug) => {
      const [flawed, sound] = await mocksOf(bug);
      const report = await runOn(flawed, bug.scenarios.slice(0, 1));
      const lack = report.results.find(({ skipReason }) => skipReason === 'machine');
      if (lack) return each.skip(lack.message);
      const diagnosis = diagnose({ scenarios: bug.scenarios.slice(0, 1) }, report, flawed.label);
      assert.equal(diagnosis.bug, 'present', diagnosis.why);
      const kind = kindOf(bug);
      const siblings = bugs.filter((other) => kindOf(other) === kind);
      if (!soundRuns.has(kind))
        soundRuns.set(kind, runOn(sound, [...new Set(siblings.flatMap(({ scenarios }) => scenarios))]));
      assert.deepEqual(diagnose(bug, await soundRuns.get(kind), sound.label), { bug: 'absent' });
    };
    await Promise.all(bugs.map((bug) => t.test(bug.name, (each) => check(each, bug))));
  },
);

void test("the built-in ones load as a user's files do, and their URLs name them", async () => {
  const loaded = await loadReproductions(built('library/repro/built-in'));
  const facts = (list) =>
    Object.fromEntries(list.map(({ name, suite, scenarios }) => [name, [suite, scenarios]]));
  assert.deepEqual(facts(loaded), facts(bugs));
  for (const bug of bugs) assert.equal(findBug(bug.url), bug);
  for (const bug of bugs.filter(({ url }) => url.includes('/issues/')))
    assert.equal(findBug(`${bug.url.replace('/issues/', '/pull/')}/files#diff-1`), bug);
});

void test('on the mocks it shows the evidence and the cause', async () => {
  const { code, stdout } = await kubeproof([
    'repro',
    'https://github.com/kubernetes-sigs/kubespray/issues/11388',
  ]);
  assert.match(
    stdout,
    /omits-access-address: the bug is there\n {2}FAIL \[outage\] tls\/generator\/access-by-fqdn .*\n {4}rule: /,
  );
  assert.match(stdout, /the sound mock: the bug is not there\n\nCause: The OpenSSL template/);
  assert.equal(code, 0);
});

void test('a target gives 1 with the bug and 0 without, and other faults are not the bug', async () => {
  const codeOf = async (...words) => (await kubeproof(['repro', ...words])).code;
  assert.equal(await codeOf('kubespray-11388', '--', ...generator('--defect=omits-access-address')), 1);
  assert.equal(await codeOf('kubespray#11388', '--', ...generator()), 0);
  assert.equal(await codeOf('kubespray-11388', '--', ...generator('--defect=server-auth-only')), 2);
  assert.equal(await codeOf('kubespray-11388', '--bisect', '--find-fix', '--', ...generator()), 1);
  assert.equal(await codeOf('kubernetes-108254', '--bisect', '--bin', './not-built'), 125);
  for (const mistake of [
    ['kubernetes-108254'],
    ['kubernetes-1', '--bin', 'x'],
    ['kubernetes-108254', '--bni', 'x'],
  ])
    assert.equal(await codeOf('--bisect', ...mistake), 128);
});

void test('a failure in the set-up is not taken for the bug', () => {
  const results = [result('csi/a/owner', 'pass'), result('csi/a/bug', 'fail', { causes: ['csi/a/owner'] })];
  assert.equal(diagnose({ scenarios: ['csi/a/bug'] }, reportWith(results), 'csi').bug, 'unknown');
});

void test(
  'git bisect run finds the commit, past one that is broken',
  { skip: !findProgram('git') && 'needs git' },
  (t) => {
    const cwd = scratch(t);
    const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'].flatMap(
      (pair) => ['-c', pair],
    );
    const git = (...words) =>
      execFileSync('git', [...settings, ...words], { cwd, encoding: 'utf8', stdio: 'pipe' });
    const [sound, flawed] = [generator(), generator('--defect=omits-access-address')].map(quoteCommand);
    git('init');
    for (const [index, script] of [sound, sound, 'exit 3', sound, flawed, flawed].entries()) {
      writeFileSync(join(cwd, 'generate'), `#!/bin/sh\n# version ${index}\n${script}\n`, { mode: 0o755 });
      git('add', 'generate');
      git('commit', '--message', `version ${index}`);
    }
    git('bisect', 'start', 'HEAD', 'HEAD~5');
    const command = [
      process.execPath,
      built('cli/main.js'),
      'repro',
      'kubespray-11388',
      '--bisect',
      '--',
      './generate',
    ];
    const { stdout } = spawnSync('git', ['bisect', 'run', ...command], { cwd, encoding: 'utf8' });
    assert.match(stdout, /cannot tell[^]*is the first .?bad.? commit[^]*version 4/);
  },
);

for (const [version, expected] of [
  ['1.23.5', 1],
  ['1.34.3', 0],
]) {
  const { path, skip } = realComponent(`kubernetes-node=${version}`, 'kubelet');
  void test(`kubernetes-108254 on kubelet ${version} exits ${expected}`, { skip }, async () => {
    const { code, stdout } = await kubeproof(['repro', 'kubernetes-108254', '--bin', path]);
    assert.equal(code, expected, stdout);
  });
}
