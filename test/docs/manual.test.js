// The manual names nothing that the product lacks.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import * as library from 'kubeproof';
import { loadCatalogue } from '../../dist/library/catalogue.js';
import { patternMatcher } from '../../dist/harness/runner/patterns.js';
import { suites } from '../../dist/library/suites.js';
import { currentSurface } from '../compatibility/surface.js';
import { built } from '../support/cli.js';

const root = built('..');
const pages = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(join(root, page), 'utf8');
const withoutCode = (text) => text.replace(/^```[^]*?^```/gm, '');
const prose = (page) => withoutCode(read(page));
const surface = await currentSurface();
const ids = surface.filter((name) => !name.includes(' '));

/** Each word in braces has to match something. */
function isScenario(pattern) {
  const [braces, words] = /\{([^}]*)\}/.exec(pattern) ?? [];
  if (!braces) return ids.some(patternMatcher(pattern));
  return words.split(',').every((word) => isScenario(pattern.replace(braces, word)));
}

/** Each column of the page's tables, with the names that it has in code, flags apart. */
function columnsOf(page) {
  const cellsOf = (row) => row.split(/(?<!\\)\|/);
  return (prose(page).match(/(?:^\|.*\n)+/gm) ?? []).flatMap((table) => {
    const [headings, , ...rows] = table.trim().split('\n').map(cellsOf);
    return headings.map((heading, column) => ({
      heading,
      names: rows
        .flatMap((cells) => [...cells[column].matchAll(/`([^`]*)`/g)].map(([, name]) => name))
        .filter((name) => !name.startsWith('-')),
    }));
  });
}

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
    prose,
  );
});

test('the README links to each page', () => {
  const readme = read('README.md');
  assert.deepEqual(
    pages.filter((page) => page !== 'README.md' && !readme.includes(`](${page})`)),
    [],
  );
});

test('each file of the repository that is named exists', () => {
  const folders = 'bench|cli|examples|fakes|harness|known-failures|library|scripts|suites|test|testbed';
  assertNone(
    new RegExp(`(?<=[\` ])(?:${folders})/[\\w./-]*(?:/|\\.(?:m?js|ts|json|sh|txt|yaml))(?=[\` \\n])`, 'g'),
    // Those two are a user's files in an example.
    ([path]) => !existsSync(join(root, path)) && !['test/our-rules.js', 'test/objects.yaml'].includes(path),
  );
});

test('each command, fake and built-in reproduction exists', () => {
  assertNone(
    /(?<=`|\$ |sudo |\| |" |^)kubeproof (?:(?:fake|repro) [a-z][\w-]+(?![\w./-])|[a-z][\w-]*)/gm,
    ([command]) => !surface.includes(command),
    // Outside code, a sentence may begin with the name too.
    (page) =>
      read(page)
        .match(/^```(?:sh|console|yaml)\n[^]*?^```|`[^`\n]+`/gm)
        ?.join('\n') ?? '',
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

/** The flags of other programs that the prose names, by program. */
const FOREIGN_FLAGS = {
  'any target': ['--password'],
  docker: ['--privileged'],
  helm: ['--include-crds'],
  sudo: ['--preserve-env'],
  nft: ['--interactive'],
  rbd: ['--format', '--read-only', '--keyfile'],
  etcd: [
    '--peer-cert-allowed-cn',
    '--peer-cert-allowed-hostname',
    '--peer-skip-client-san-verification',
    '--peer-auto-tls',
  ],
  kubelet: ['--containerized'],
  'kube-proxy': ['--init-only'],
  'node-driver-registrar': ['--http-endpoint'],
  'kube-controller-manager': ['--root-ca-file'],
  'kube-apiserver': [
    '--advertise-address',
    '--client-ca-file',
    '--etcd-cafile',
    '--etcd-servers',
    '--kubelet-certificate-authority',
    '--requestheader-client-ca-file',
    '--service-account-issuer',
    '--tls-sni-cert-key',
  ],
};

test("each flag in the prose is kubeproof's, or is listed as another program's", () => {
  const own = new Set(['--help', '--version', ...surface.flatMap((line) => line.match(/--\S+$/) ?? [])]);
  const foreign = Object.values(FOREIGN_FLAGS).flat();
  const isTaken = (name) =>
    suites.some(
      ({ options, aliases = {}, ignoredFlags, ignoredOptions }) =>
        [...Object.values(aliases), ...Object.values(options).map((option) => option.aliases)]
          .flat()
          .includes(name) ||
        ignoredFlags?.test(name) ||
        ignoredOptions?.test(name),
    );
  assertNone(
    /(?<=[` ])--[a-z][\w.-]*\w(?![\w.*-])/g,
    ([flag]) => !own.has(flag) && !isTaken(flag.slice(2)) && !foreign.includes(flag),
    prose,
  );
  const all = pages.map(prose).join('\n');
  assert.deepEqual(
    foreign.filter((flag) => own.has(flag) || !all.includes(flag)),
    [],
  );
});

test('each defect and variation is one of a mock', async () => {
  const names = (await loadCatalogue()).flatMap(({ mode: { mock } }) =>
    Object.keys({ ...mock.defects, ...mock.variations }),
  );
  assertNone(
    /(?:--defect |--variation |defect: '?|catches: \['|the (?:defect|variation) `)([a-z][\w-]+)/g,
    // That guide adds its defect to the mock.
    ([, name], page) => !names.includes(name) && page !== 'docs/guides/add-a-scenario.md',
  );
  const inColumns = (page) =>
    columnsOf(page).flatMap(({ heading, names }) => (/\bdefect\b/.test(heading) ? names : []));
  assertNone(
    /.+/g,
    ([name]) => !names.includes(name),
    (page) => inColumns(page).join('\n'),
  );
});

test('each scenario ID and pattern matches a scenario', () => {
  const names = suites.map(({ name }) => name).join('|');
  assertNone(
    new RegExp(`(?<=[\`']|(?:--only|--skip|explain) )(?:${names})/[a-z*{][a-z0-9*{},/-]*(?=[\`' \\n])`, 'g'),
    // That guide adds its scenario to the suite.
    ([pattern], page) => !isScenario(pattern) && page !== 'docs/guides/add-a-scenario.md',
  );
});

test('each shortened ID in the prose is the end of one that exists', () => {
  const topics = [...new Set(ids.map((id) => id.split('/')[1]))].join('|');
  assertNone(
    new RegExp(`\`((?:${topics}|[*…]|\\{[a-z,]+\\})/[a-z*{…][a-z0-9*{},/…-]*)\``, 'g'),
    ([, end]) => ![end, `*/${end}`].some((id) => isScenario(id.replaceAll('…', '*'))),
    prose,
  );
});

test('each ID in a column whose heading has its beginning exists', () => {
  const wholeIds = (page) =>
    columnsOf(page).flatMap(({ heading, names }) => {
      const beginning = /`([a-z/-]+\/)…?`/.exec(heading)?.[1];
      return beginning ? names.map((end) => beginning + end) : [];
    });
  assertNone(
    /.+/g,
    ([id]) => !isScenario(id),
    (page) => wholeIds(page).join('\n'),
  );
});

test("the library's page lists each export, and nothing else", () => {
  const [, table] = /^\| export .*\n.*\n((?:\|.*\n)+)/m.exec(read('docs/library.md'));
  assert.deepEqual(new Set(table.match(/(?<=^\| `)\w+/gm)), new Set(Object.keys(library)));
});

test('each name that an example imports is exported', () => {
  assertNone(/^import \{([^}]*)\} from 'kubeproof'/gm, ([, names]) =>
    names.split(',').some((name) => !name.trim().startsWith('type ') && !(name.trim() in library)),
  );
});
