// node bench/against-release.js OTHER DRIVER…, as root: this build and the one in the folder OTHER, in turn.
// The driver's arguments may have {endpoint} and {dir}. RUNS=1 makes it brief. It exits 1 if a limit is passed.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { releaseWorkspace } from '../dist/harness/sandbox/workspace.js';
import { pollUntil } from '../dist/harness/support/wait.js';
import { kubeproof, measureInTurn, print } from './measure.js';

const MOST_RATIO = 1.15;
const MOST_MB = 60;

const [other, ...command] = process.argv.slice(2);
if (command.length === 0) throw new Error('usage: node bench/against-release.js OTHER DRIVER…');
const root = fileURLToPath(new URL('..', import.meta.url));

async function compare(label, args, usualRuns) {
  const works = [other, root].map((build) => () => kubeproof(args, resolve(build, 'dist/cli/main.js')));
  const [theirs, ours] = await measureInTurn(works, Number(process.env.RUNS ?? usualRuns));
  const ratio = ours.medianMs / theirs.medianMs;
  print(`${label}, the other build`, theirs);
  print(`${label}, ${ratio.toFixed(2)} times that`, ours);
  if (ratio > MOST_RATIO) process.exitCode = 1;
}

async function compareSanity() {
  const folder = mkdtempSync(join(tmpdir(), 'kp-bench-'));
  const socket = join(folder, 'csi.sock');
  const [program, ...args] = command.map((word) =>
    word.replaceAll('{endpoint}', `unix://${socket}`).replaceAll('{dir}', join(folder, 'state')),
  );
  const driver = spawn(program, args, {
    stdio: 'ignore',
    env: { ...process.env, CSI_ENDPOINT: `unix://${socket}` },
  });
  const ended = once(driver, 'exit');
  try {
    if (!(await pollUntil(() => existsSync(socket), { timeoutMs: 30_000 })))
      throw new Error('the driver does not listen');
    const flags = [
      `--csi.endpoint=${socket}`,
      `--csi.mountdir=${folder}/mount`,
      `--csi.stagingdir=${folder}/staging`,
    ];
    await compare('--profile sanity', ['csi', '--profile=sanity', ...flags], 21);
  } finally {
    driver.kill('SIGKILL');
    await ended;
    await releaseWorkspace(folder);
  }
}

/** What the packed package and its dependencies take on the disk. */
function installedMegabytes() {
  const cwd = mkdtempSync(join(tmpdir(), 'kp-bench-'));
  const output = (program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8' }).trim();
  try {
    writeFileSync(join(cwd, 'package.json'), '{}');
    const packed = output('npm', 'pack', '--silent', '--ignore-scripts', root).split('\n').at(-1);
    output('npm', 'install', '--silent', '--ignore-scripts', '--no-audit', `./${packed}`);
    return parseInt(output('du', '-sk', 'node_modules')) * 1.024e-3;
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

const megabytes = installedMegabytes();
console.log(`installed: ${megabytes.toFixed(1)} MB`);
if (megabytes >= MOST_MB) process.exitCode = 1;
await compare('--help', ['--help'], 41);
await compareSanity();
// Only the scenarios that the other build has too.
const theirs = JSON.parse(await kubeproof(['list', '--json'], resolve(other, 'dist/cli/main.js')));
await compare('kubeproof run', ['run', `--only=${theirs.map(({ id }) => id).join()}`], 3);
