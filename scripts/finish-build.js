// The part of the build that tsc does not do. Node spends more time on finding and linking a few hundred modules
// than on running them, and a selftest starts thousands of processes. So each of those gets one file.
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { LICENCES_FILE, licencesOf } from './licences.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const compiled = (source) => join(root, 'dist', source.replace(/\.ts$/, '.js'));

/** The files of these names in each subfolder of `parent`. */
const sourcesIn = (parent, names) =>
  readdirSync(join(root, parent))
    .flatMap((folder) => names.map((name) => `${parent}/${folder}/${name}`))
    .filter((source) => existsSync(join(root, source)));

/** Lets each module find other files from where tsc put it. */
const keepModuleUrls = (folder) => ({
  name: 'keep-module-urls',
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const place = JSON.stringify(relative(folder, compiled(relative(root, path))));
      const url = `new URL(${place}, import.meta.url).href`;
      return { contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', url), loader: 'ts' };
    });
  },
});

/** The command loads a suite's bundle, and both have to know the same classes of error. */
const sharedOutcomes = (folder) => ({
  name: 'shared-outcomes',
  setup({ onResolve }) {
    const path = relative(folder, compiled('harness/model/outcomes.ts'));
    onResolve({ filter: /\/outcomes\.js$/ }, () => ({ path, external: true }));
  },
});

/** An `import` of one of Node's modules runs all of its getters, and they load much more. This reads only what is used. */
const lazyBuiltins = {
  name: 'lazy-builtins',
  setup({ onLoad, onResolve }) {
    onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === 'import-statement' ? { path, namespace: 'builtin', sideEffects: false } : undefined,
    );
    onLoad({ filter: /^/, namespace: 'builtin' }, ({ path }) => ({
      contents: [
        `const builtin = /* @__PURE__ */ process.getBuiltinModule('${path}');`,
        'export default builtin;',
        ...Object.keys(process.getBuiltinModule(path)).map(
          (name) =>
            `const _${name} = /* @__PURE__ */ (() => builtin.${name})(); export { _${name} as ${name} };`,
        ),
      ].join('\n'),
    }));
  },
};

/** A run that is under way may be about to start the file. */
function writeIfChanged(path, text) {
  if (!existsSync(path) || readFileSync(path, 'utf8') !== text) writeFileSync(path, text);
}

/** Writes what `options` describe, and returns the paths of all that went in. */
async function write({ plugins, ...options }) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    write: false,
    metafile: true,
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    // Few processes use these, and each would have to parse them.
    external: ['fast-check', 'http2-wrapper'],
    // A copy of Node's streams, for a part of hpack.js that we do not use.
    alias: { 'readable-stream': 'node:stream' },
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    plugins: [lazyBuiltins, ...plugins],
    ...options,
  });
  for (const { path, text } of outputFiles) writeIfChanged(path, text);
  const parts = options.splitting
    ? readdirSync(options.outdir).filter((name) => name.startsWith('part-'))
    : [];
  for (const name of parts)
    if (!outputFiles.some(({ path }) => basename(path) === name)) rmSync(join(options.outdir, name));
  return Object.keys(metafile.inputs);
}

const bundle = (contents, outfile, options) =>
  write({
    stdin: { contents, resolveDir: root },
    outfile,
    plugins: [keepModuleUrls(dirname(outfile))],
    ...options,
  });

/** Node starts a sixth sooner without its loader of ES modules. `nodeCommand` prefers this file to the `.js`. */
async function bundleProgram(source) {
  const outfile = compiled(source).replace(/js$/, 'cjs');
  // esbuild's own CommonJS format allows no await at the top level.
  const inputs = await bundle(`import './${source}';`, outfile, {
    banner: { js: "'use strict';\n(async (bundleUrl) => {" },
    footer: { js: "})(require('node:url').pathToFileURL(__filename).href);" },
    define: { 'import.meta.url': 'bundleUrl' },
    // A container gets this one file, and none of our packages.
    ...(source === 'fakes/sidecars/main.ts' && { external: [] }),
  });
  writeIfChanged(compiled(source), `import './${basename(outfile)}';\n`);
  return inputs;
}

/** harness/runner/suite-files.ts looks for these two files. */
function bundleSuite(source) {
  const outfile = compiled(source).replace(/js$/, 'bundle.js');
  const worker = `import { serve } from './${basename(outfile)}';\nserve();\n`;
  writeIfChanged(compiled(source).replace(/js$/, 'worker.js'), worker);
  return bundle(
    `export { modes } from './${source}';\nexport { serve } from './harness/runner/serve.ts';`,
    outfile,
    { plugins: [sharedOutcomes(dirname(outfile)), keepModuleUrls(dirname(outfile))] },
  );
}

/** The command gets a list of the suites in place of a search, and one part for each thing that it loads late. */
function bundleCommand() {
  const outdir = join(root, 'dist/cli');
  const found = sourcesIn('suites', ['suite.ts']).toSorted((a, b) => (a < b ? -1 : 1));
  const suiteList = [
    ...found.map((source, index) => `import { suite as suite${index} } from '../${source}';`),
    `export const suites = [${found.map((_, index) => `suite${index}`).join()}];`,
  ];
  const forCommand = {
    name: 'for-command',
    setup({ onLoad }) {
      onLoad({ filter: /library\/suites\.ts$/ }, () => ({ contents: suiteList.join('\n') }));
    },
  };

  // esbuild makes a part of each set of modules that the same late imports share, and each part costs a millisecond.
  // If every late import brings in all that a run needs, that is one part.
  const fewParts = {
    name: 'few-parts',
    setup({ onLoad, onResolve }) {
      onResolve({ filter: /^\./ }, ({ path, kind, resolveDir }) =>
        kind === 'dynamic-import' ? { path: join(resolveDir, path), namespace: 'late' } : undefined,
      );
      onLoad({ filter: /^/, namespace: 'late' }, ({ path }) => ({
        contents: `import './cli/stale-reports.ts';\nimport './cli/commands/run.ts';\nexport * from ${JSON.stringify(path)};`,
        resolveDir: root,
      }));
    },
  };

  return write({
    entryPoints: ['cli/main.ts'],
    outdir,
    splitting: true,
    chunkNames: 'part-[hash]',
    plugins: [forCommand, sharedOutcomes(outdir), fewParts, keepModuleUrls(outdir)],
  });
}

// Nothing imports a program, so its bundle takes its place.
const programs = [
  ...sourcesIn('fakes', ['main.ts', 'agent.ts']),
  'fakes/load-balancer/controller.ts',
  'fakes/load-balancer/generator.ts',
  'harness/sandbox/lend-listener.ts',
];

const inputs = await Promise.all([
  bundleCommand(),
  ...['harness/process/execa.ts', 'harness/input/yaml-library.ts'].map((source) =>
    bundle(`export * from './${source}';`, compiled(source), { minify: true }),
  ),
  ...programs.map(bundleProgram),
  ...sourcesIn('suites', ['modes.ts']).map(bundleSuite),
]);
const libraries = new Set(
  inputs.flat().flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
);
writeFileSync(join(root, LICENCES_FILE), licencesOf([...libraries].map((folder) => join(root, folder))));
cpSync(join(root, 'cli/shells'), join(root, 'dist/cli/shells'), { recursive: true });
const { configSchema } = await import('../dist/library/config-schema.js');
writeFileSync(join(root, 'dist/config.schema.json'), `${JSON.stringify(configSchema(), null, 2)}\n`);
const { loadCatalogue, scenarioIds } = await import('../dist/library/catalogue.js');
const ids = {};
for (const entry of await loadCatalogue()) (ids[entry.suite.name] ??= []).push(...scenarioIds([entry]));
writeIfChanged(join(root, 'dist/library/scenario-ids.json'), JSON.stringify(ids));
chmodSync(compiled('cli/main.ts'), 0o755);
