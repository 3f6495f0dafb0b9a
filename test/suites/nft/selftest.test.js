import assert from 'node:assert/strict';
import { chmodSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runCommand } from '../../../dist/harness/process/run-command.js';
import { withoutNft as skip } from '../../fakes/nft/support.js';
import { built, kubeproof, scratch, withoutRoot } from '../../support/cli.js';

test('every scenario passes on the sound mocks and fails on its defects', { skip }, async () => {
  const { code, stdout } = await kubeproof(['selftest', 'nft']);
  assert.equal(code, 0, stdout);
  assert.doesNotMatch(stdout, /^skipped/m);
});

/** Another user may not be allowed to read this checkout, or this Node. */
function readableCopy(t) {
  const folder = scratch(t);
  chmodSync(folder, 0o755);
  for (const part of [
    'dist',
    'package.json',
    'node_modules/commander',
    'node_modules/ipaddr.js',
    'node_modules/yaml',
  ])
    cpSync(built(`../${part}`), join(folder, part), { recursive: true, dereference: true });
  cpSync(process.execPath, join(folder, 'node'));
  return folder;
}

test('an ordinary user gets the same verdicts', { skip: skip || withoutRoot }, async (t) => {
  const cwd = readableCopy(t);
  const nobody = [
    'setpriv',
    '--reuid=65534',
    '--regid=65534',
    '--clear-groups',
    './node',
    'dist/cli/main.js',
  ];
  const run = async (...args) => {
    const command = [...nobody, 'run', 'nft', '--json', '-', '--require-all', ...args];
    const { stdout, stderr } = await runCommand(command, {
      cwd,
      timeoutMs: 900_000,
      env: { TMPDIR: '/tmp' },
    });
    assert.notEqual(stdout, '', stderr);
    return JSON.parse(stdout);
  };
  const sound = await run();
  assert.deepEqual(
    [sound.verdict, ...sound.targets.map(({ sandbox }) => sandbox)],
    ['conformant', 'user', 'user', 'user'],
  );
  const { results } = await run('--defect', 'dnat-in-postrouting');
  assert.deepEqual(
    results.filter(({ status }) => status === 'fail').map(({ id }) => id),
    ['nft/load/kernel-accepts'],
  );
});
