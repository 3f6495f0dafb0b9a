// The action's step is run as GitHub's runner would run it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { findProgram } from '../../dist/harness/process/run-command.js';
import { built, kubeproof, realComponent, scratch, startKubeproof, withoutRoot } from '../support/cli.js';

const root = built('..');
const read = (...path) => readFileSync(join(...path), 'utf8');
const action = parse(read(root, 'action.yml'));
const [step] = action.runs.steps;

const BAD_RULES = 'table ip t {\n  chain c {\n    ip saddr ::1 accept\n  }\n}\n';
const CHECK = '--only nft/addresses/right-family';

async function runAction(workspace, given, { prefix, env } = {}) {
  const filled = (text) =>
    text.replace(/^\$\{\{ inputs\.(\S+) \}\}$/, (_, name) => given[name] ?? action.inputs[name].default);
  const summary = join(workspace, 'summary');
  writeFileSync(summary, 'An earlier step\n');
  const ended = await startKubeproof([step.run], {
    prefix,
    program: [step.shell, '--noprofile', '--norc', '-eo', 'pipefail', '-c'],
    cwd: join(workspace, filled(step['working-directory'])),
    env: {
      ...Object.fromEntries(Object.entries(step.env).map(([name, value]) => [name, filled(value)])),
      PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
      GITHUB_ACTION_PATH: root,
      GITHUB_WORKSPACE: workspace,
      GITHUB_STEP_SUMMARY: summary,
      ...env,
    },
  }).ended;
  return {
    ...ended,
    summary: read(summary),
    commands: (ended.stdout + ended.stderr).match(/^\s*::.*/gm) ?? [],
  };
}

test('a failure fails the step, and is in the summary and beside its line', async (t) => {
  const workspace = scratch(t);
  mkdirSync(join(workspace, 'node'));
  writeFileSync(join(workspace, 'node/my rules.nft'), BAD_RULES);
  const args = `nft 'my rules.nft'\n  ${CHECK} --markdown own.md`;
  const { code, summary, commands } = await runAction(workspace, {
    args,
    sudo: 'false',
    'working-directory': 'node',
  });
  assert.equal(code, 1);
  assert.match(summary, /^An earlier step\n## kubeproof: nonconformant\n/);
  assert.ok(summary.endsWith(read(workspace, 'node/own.md')));
  assert.equal(commands.length, 1);
  assert.match(commands[0], /^::error title=fail%2C .*right-family,file=node\/my rules\.nft,line=3,col=14::/);
  assert.match(commands[0], /%0Arerun: kubeproof nft 'my rules.nft' --only \S+ --seed \d+$/);
});

test('inputs stay text', async (t) => {
  assert.doesNotMatch(step.run, /\$\{\{/);
  const name = '$(touch ran);`touch ran`*&&$HOME';
  const workspace = scratch(t, { [name]: 'table ip t {\n}\n' });
  const passed = await runAction(workspace, { args: `nft "${name}" ${CHECK}`, sudo: 'false' });
  assert.deepEqual([passed.code, passed.commands], [0, []]);
  assert.ok(passed.summary.includes(name));

  const forged = '\n::warning::forged $(touch ran)';
  for (const given of [{ args: `run '${forged}` }, { args: ' ' }, { sudo: forged }, { executable: forged }]) {
    const { code, commands } = await runAction(workspace, given);
    assert.deepEqual([code, commands.length], [2, 1]);
    assert.ok(commands[0].startsWith(`::error title=kubeproof::The input ${Object.keys(given)[0]} `));
  }
  assert.ok(!existsSync(join(workspace, 'ran')));
});

test("an ordinary user's step goes through sudo, with its variables", { skip: withoutRoot }, async (t) => {
  const workspace = scratch(t, { sudo: '#!/bin/sh\nprintf "%s|" "$@"', program: '' });
  mkdirSync(join(workspace, 'scripts'));
  writeFileSync(join(workspace, 'scripts/action.sh'), read(root, 'scripts/action.sh'));
  for (const name of ['.', 'sudo', 'program']) chmodSync(join(workspace, name), 0o755);
  const env = { PATH: `${workspace}:/usr/bin:/bin`, GITHUB_ACTION_PATH: workspace };
  const prefix = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];
  const { stdout } = await runAction(
    workspace,
    { args: 'csi -- ./driver', executable: './program' },
    { prefix, env },
  );
  assert.equal(
    stdout,
    `--non-interactive|--preserve-env|--set-home|env|PATH=${env.PATH}|./program|csi|--github|--|./driver|`,
  );
});

test('--github serves saved reports too, and is refused outside a job', async (t) => {
  const cwd = scratch(t, { 'a.nft': BAD_RULES });
  await kubeproof(['nft', 'a.nft', ...CHECK.split(' '), '--json', 'run.json'], { cwd });
  const { code, summary, commands } = await runAction(cwd, { args: 'report run.json', sudo: 'false' });
  assert.deepEqual([code, commands.length, summary.includes('## kubeproof: nonconformant')], [1, 1, true]);
  const outside = await kubeproof(['report', 'run.json', '--github'], {
    cwd,
    env: { GITHUB_STEP_SUMMARY: '' },
  });
  assert.deepEqual(
    [outside.code, outside.stderr.includes('needs the variable GITHUB_STEP_SUMMARY')],
    [2, true],
  );
});

const actionlint = realComponent('actionlint=1.7.12', 'actionlint');

function assertSilent(program, args, input) {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd: root, input, encoding: 'utf8' });
  assert.deepEqual([stdout + stderr, status], ['', 0]);
}

test("the release workflow and the manual's workflows pass actionlint", { skip: actionlint.skip }, () => {
  assertSilent(actionlint.path, ['.github/workflows/release.yml']);
  const workflows = [...read(root, 'docs/github-action.md').matchAll(/^```yaml\n(on:[^]*?)^```/gm)];
  assert.ok(workflows.length > 0);
  for (const [, text] of workflows) assertSilent(actionlint.path, ['-'], text);
});

test(
  "the action's script passes shellcheck",
  { skip: !findProgram('shellcheck') && 'needs shellcheck' },
  () => {
    assertSilent('shellcheck', ['scripts/action.sh']);
  },
);
