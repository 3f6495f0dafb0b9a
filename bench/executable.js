// node bench/executable.js [PATH]: the size of the executable, and its first and later starts. Without PATH, it builds one.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { kubeproof, measure, print } from './measure.js';

const BUILD = fileURLToPath(new URL('../scripts/executable.js', import.meta.url));

const folder = mkdtempSync(join(tmpdir(), 'kp-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
const file = resolve(process.argv[2] ?? join(folder, 'kubeproof'));
if (!process.argv[2]) execFileSync(process.execPath, [BUILD, file], { stdio: 'pipe' });
const start = (word, XDG_CACHE_HOME) =>
  execFileSync(file, [word], { env: { ...process.env, XDG_CACHE_HOME } });

console.log(`size: ${(statSync(file).size / 1e6).toFixed(1)} MB`);
// `fake` only prints a list, but like any command other than --help it needs all files in place.
for (const word of ['--help', 'fake']) {
  print(`${word}, first start`, await measure(() => start(word, mkdtempSync(join(folder, 'cache-'))), 5));
  start(word, folder);
  print(`${word}, later starts`, await measure(() => start(word, folder), 21));
  print(`${word}, from the package`, await measure(() => kubeproof([word]), 21));
}
