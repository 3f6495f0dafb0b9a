// Follows each page of docs/guides/ in a copy of the checkout, as a reader would:
// - a `console` block is run, and has to print what it shows. `…` stands for any text, or alone for any lines;
// - a `diff` block is applied to the file that it names;
// - any other block whose first line is a comment with a file's name is saved under that name.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { findProgram } from '../../dist/harness/process/run-command.js';
import { built, realComponent, scratch, withoutNamespaces, withoutRoot } from '../support/cli.js';

const root = built('..');
const kubernetes = realComponent('kubernetes-server=1.34.3', 'kube-apiserver');
const etcd = realComponent('etcd=3.4.16', 'etcd');
const without = (program) => !findProgram(program) && `needs ${program}`;

const SKIPS = {
  'certify-a-driver.md': withoutNamespaces,
  'read-a-failure.md': withoutNamespaces,
  'check-a-chart.md': withoutRoot || kubernetes.skip || etcd.skip || without('runc'),
  'test-a-component.md': withoutNamespaces || without('nft'),
  'reproduce-and-bisect.md': without('git'),
};

/** A built clone with `kubeproof` on the PATH, and with what the chart's guide has the reader install. */
function freshClone(t) {
  const cwd = scratch(t);
  // Only these, since the checkout may hold the files of someone who has followed the guides in it.
  const sources = JSON.parse(readFileSync(join(root, 'tsconfig.json'), 'utf8')).include;
  for (const name of [...sources, 'dist', 'examples', 'scripts', 'package.json', 'tsconfig.json'])
    cpSync(join(root, name), join(cwd, name), { recursive: true });
  symlinkSync(join(root, 'node_modules'), join(cwd, 'node_modules'));
  symlinkSync(dirname(dirname(kubernetes.path)), join(cwd, 'kubernetes'));
  const bin = join(cwd, '.bin');
  mkdirSync(bin);
  symlinkSync(join(cwd, 'dist/cli/main.js'), join(bin, 'kubeproof'));
  writeFileSync(join(bin, 'sudo'), '#!/bin/sh\nexec "$@"\n', { mode: 0o755 });
  const PATH = [bin, dirname(process.execPath), dirname(etcd.path), process.env.PATH].join(':');
  return { cwd, env: { ...process.env, PATH, NO_COLOR: '1', FORCE_COLOR: undefined } };
}

/** Takes out what differs between runs and machines, and the totals that grow with each new scenario. */
const steady = (text) =>
  text
    .replace(/^\[\d+\/\d+\] .*\n/gm, '')
    .replace(/\+\d+ms|\b[\d.]+ m?s$/gm, 'TIME')
    .replace(/--seed \d+/g, '--seed N')
    .replace(/\b\d+ (passed|skipped|scenarios)\b/g, 'N $1')
    .replace(/^ +\d+ {2}deselected/gm, 'N deselected');

function patternOf(shown) {
  const escaped = steady(shown).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return new RegExp(`^${escaped.replace(/^ *…\n/gm, '(?:.*\\n)*?').replaceAll('…', '.*')}$`);
}

function runCommands(block, clone) {
  const commands = [...block.matchAll(/^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)/gm)];
  assert.equal(commands.map(([text]) => text).join(''), block);
  for (const [index, [, command, shown]] of commands.entries()) {
    if (command === 'echo $?') continue;
    const { status, stdout } = spawnSync('sh', ['-c', `exec 2>&1\n${command}`], {
      ...clone,
      encoding: 'utf8',
      timeout: 600_000,
    });
    // Some versions of git do not end their last line.
    const lines = stdout.replace(/[^\n]$/, '$&\n');
    const printed = `$ ${command}\nexited ${status}, and printed:\n${stdout}`;
    assert.ok(patternOf(shown).test(steady(lines)), `${printed}\nThe guide shows:\n${shown}`);
    const [, next, code] = commands[index + 1] ?? [];
    assert.equal(status, next === 'echo $?' ? Number(code) : 0, printed);
  }
}

function applyDiff(block, { cwd }) {
  const [, file, changes] = /^--- (\S+)\n([^]*)/.exec(block);
  const side = (dropped) => changes.replace(dropped, '').replace(/^./gm, '');
  const parts = readFileSync(join(cwd, file), 'utf8').split(side(/^\+.*\n/gm));
  assert.equal(parts.length, 2, `${file} has to have these lines once:\n${side(/^\+.*\n/gm)}`);
  writeFileSync(join(cwd, file), parts.join(side(/^-.*\n/gm)));
}

for (const name of readdirSync(join(root, 'docs/guides'))) {
  test(`docs/guides/${name} does what it shows`, { skip: SKIPS[name] }, (t) => {
    const page = readFileSync(join(root, 'docs/guides', name), 'utf8');
    assert.match(page, /^```console$/m);
    const clone = freshClone(t);
    for (const [, language, block] of page.matchAll(/^```(\w+)\n([^]*?)^```/gm)) {
      const file = /^(?:#|\/\/) ([\w-]+\.\w+)\n/.exec(block)?.[1];
      if (language === 'console') runCommands(block, clone);
      else if (language === 'diff') applyDiff(block, clone);
      else if (file) writeFileSync(join(clone.cwd, file), block);
    }
  });
}
