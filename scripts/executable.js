// node scripts/executable.js PATH: one file that holds this Node, the built package and its dependencies.
// cli/executable/ is the code that starts it.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, copyFileSync, existsSync, mkdirSync, mkdtempSync, readdirSync } from 'node:fs';
import { readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { brotliCompressSync, constants } from 'node:zlib';
import { buildSync } from 'esbuild';
import { inject } from 'postject';
import { installedPackages } from './installed-packages.js';
import { LICENCES_FILE, licencesOf } from './licences.js';

const root = fileURLToPath(new URL('..', import.meta.url));

const BUNDLING = { absWorkingDir: root, bundle: true, platform: 'node' };

/** Types, source maps and manuals. */
const NEVER_LOADED = /\.([cm]?ts|map|md|tsbuildinfo)$/;

/** The mark in Node's binary that tells it to look for a program inside itself. */
const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';

function fail(message) {
  console.error(`Cannot build the executable: ${message}`);
  process.exit(2);
}

/** It lies beside bin/ in an archive from nodejs.org, and under share/doc/ in a Debian package. */
function nodeLicence() {
  const places = ['LICENSE', 'share/doc/nodejs/LICENSE'].map((path) => join(process.execPath, '../..', path));
  const file = places.find(existsSync) ?? fail(`Node's licence is not in ${places.join(' or ')}`);
  return `Node.js ${process.versions.node}\n\n${readFileSync(file, 'utf8')}`;
}

/** The contents of all that the executable carries, by their paths in the package. */
function packageFiles() {
  const paths = ['dist', 'examples', 'known-failures', ...installedPackages]
    .flatMap((folder) =>
      readdirSync(join(root, folder), { recursive: true }).map((path) => join(folder, path)),
    )
    .filter((path) => !NEVER_LOADED.test(path) && statSync(join(root, path)).isFile());
  const files = new Map(
    ['package.json', 'LICENSE', ...paths].toSorted().map((path) => [path, readFileSync(join(root, path))]),
  );
  const licences = [nodeLicence(), licencesOf(installedPackages.map((folder) => join(root, folder)))];
  return files.set(LICENCES_FILE, Buffer.from(licences.join('\n\n')));
}

/** Two assets: the files' contents in one piece, and where each lies in it. */
function archive(name, files) {
  let end = 0;
  const index = files.map(([path, { length }]) => [path, (end += length) - length, length]);
  // The bundles repeat each other, which only a wide window sees.
  const params = { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 24 };
  return {
    [name]: brotliCompressSync(Buffer.concat(files.map(([, content]) => content)), { params }),
    [`${name}.json`]: JSON.stringify(index),
  };
}

function assetsOf(files) {
  const { metafile } = buildSync({
    ...BUNDLING,
    entryPoints: ['dist/cli/main.js'],
    format: 'esm',
    packages: 'external',
    write: false,
    metafile: true,
  });
  const isForHelp = ([path]) => path === 'package.json' || path in metafile.inputs;
  const assets = {
    ...archive('help', files.filter(isForHelp)),
    ...archive(
      'rest',
      files.filter((file) => !isForHelp(file)),
    ),
  };
  const hash = createHash('sha256');
  for (const content of Object.values(assets)) hash.update(content);
  return { ...assets, digest: hash.digest('hex').slice(0, 16) };
}

/** What Node's own tooling makes of the starting code and the assets, in the scratch folder `cwd`. */
function blobOf(assets, cwd) {
  for (const [name, content] of Object.entries(assets)) writeFileSync(join(cwd, name), content);
  buildSync({ ...BUNDLING, entryPoints: ['cli/executable/main.ts'], outfile: join(cwd, 'main.cjs') });
  const config = {
    main: 'main.cjs',
    output: 'blob',
    disableExperimentalSEAWarning: true,
    assets: Object.fromEntries(Object.keys(assets).map((name) => [name, name])),
  };
  writeFileSync(join(cwd, 'config.json'), JSON.stringify(config));
  execFileSync(process.execPath, ['--experimental-sea-config', 'config.json'], { cwd, stdio: 'pipe' });
  return readFileSync(join(cwd, 'blob'));
}

if (process.argv.length !== 3) fail('name one file, as in: npm run executable -- bin/kubeproof');
if (process.platform !== 'linux') fail('it is made only on and for Linux');
if (process.config.variables.node_shared)
  fail(`${process.execPath} needs libnode.so beside it. Build with a Node from nodejs.org`);

// npm starts a script in the package's folder, wherever the user stands.
const output = resolve(
  process.env.npm_lifecycle_event === 'executable' ? process.env.INIT_CWD : '',
  process.argv[2],
);
const old = statSync(output, { throwIfNoEntry: false });
if (old && !(old.isFile() && (old.size === 0 || readFileSync(output).includes(`${FUSE}:1`))))
  fail(`${output} exists, and is no earlier build. Remove it, or name another file`);

mkdirSync(dirname(output), { recursive: true });
const scratch = mkdtempSync(join(dirname(output), '.kubeproof-build-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));
const draft = join(scratch, 'kubeproof');
copyFileSync(process.execPath, draft);
chmodSync(draft, 0o755);
await inject(draft, 'NODE_SEA_BLOB', blobOf(assetsOf([...packageFiles()]), scratch), { sentinelFuse: FUSE });
renameSync(draft, output);
console.log(
  `Wrote ${output}: ${(statSync(output).size / 1e6).toFixed(1)} MB, with Node ${process.versions.node}`,
);
