// The manual names nothing that the product lacks.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import * as library from 'kubeproof';
import { patternMatcher } from '../../dist/harness/runner/patterns.js';
import { suites } from '../../dist/library/suites.js';
import { currentSurface } from '../compatibility/surface.js';
import { built } from '../support/cli.js';

const root = built('..');
const pages = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(join(root, 'docs'), { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(join(root, page), 'utf8');
const withoutCode = (text) => text.replace(/^```[^]*?^```/gm, '');
const surface = await currentSurface();

/** Fails on each match in the manual that `isWrong`, and if there is no match at all. */
function assertNone(pattern, isWrong, textOf = read) {
  const found = pages.flatMap((page) =>
    [...textOf(page).matchAll(pattern)].map((match) => ({ page, match })),
  );
  assert.ok(found.length > 0);
  assert.deepEqual(
    found.filter(({ page, match }) => isWrong(match, page)).map(({ page, match }) => `${page}: ${match[0]}`),
    [],
  );
}

test('each link leads to a file, and to a heading of it', () => {
  const anchorsOf = (page) =>
    [...withoutCode(read(page)).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  assertNone(
    /\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g,
    ([, path, anchor], page) => {
      const file = path ? join(dirname(page), path) : page;
      return !existsSync(join(root, file)) || (anchor && !anchorsOf(file).includes(anchor));
    },
    (page) => withoutCode(read(page)),
  );
});

test('each command takes the flags that it is shown with', () => {
  const commands = surface.filter((name) => name.startsWith('kubeproof '));
  const takes = (command, flag) =>
    commands.some((line) => line.startsWith(`kubeproof ${command} `) && line.endsWith(` ${flag}`));
  const names = [...new Set(commands.map((line) => line.split(' ')[1]))].join('|');
  assertNone(new RegExp(`kubeproof (${names}) ((?:\\\\\\n|[^\\n\`|#&])*)`, 'g'), ([, command, rest]) =>
    (
      rest
        .replace(/'[^']*'/g, '')
        .split(/(?:^| )--(?: |$)/)[0]
        .match(/(?<=^| )--[a-z][a-z0-9-]*(?![.\w-])/g) ?? []
    ).some(
      // A reproduction takes the flags of its suite.
      (flag) =>
        flag !== '--help' &&
        !takes(command, flag) &&
        !(command === 'repro' && suites.some(({ name }) => takes(name, flag))),
    ),
  );
});

test('each scenario ID and pattern matches a scenario', () => {
  const ids = surface.filter((name) => !name.includes(' '));
  const names = suites.map(({ name }) => name).join('|');
  assertNone(
    new RegExp(`(?<=[\`']|(?:--only|--skip|explain) )(?:${names})/[a-z*{][a-z0-9*{},/-]*(?=[\`' \\n])`, 'g'),
    ([pattern]) => !ids.some(patternMatcher(pattern)),
  );
});

test('each name that an example imports is exported', () => {
  assertNone(/^import \{([^}]*)\} from 'kubeproof'/gm, ([, names]) =>
    names.split(',').some((name) => !name.trim().startsWith('type ') && !(name.trim() in library)),
  );
});
