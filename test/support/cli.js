import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Skip } from '../../dist/harness/model/outcomes.js';
import { findSandbox } from '../../dist/harness/sandbox/namespaces.js';

export const built = (path) => fileURLToPath(new URL(`../../dist/${path}`, import.meta.url));

export const knownFailuresOf = (component) => built(`../known-failures/${component}.txt`);

const KUBEPROOF = [process.execPath, built('cli/main.js')];

/** Starts the command. `prefix` goes before it, and `ended` gives its exit code and output. */
export function startKubeproof(args, { env, cwd, input, prefix = [], program = KUBEPROOF } = {}) {
  const [first, ...words] = [...prefix, ...program, ...args];
  const child = spawn(first, words, { cwd, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.on('error', () => {}).end(input);
  return { child, output, ended: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

export const kubeproof = (args, options) => startKubeproof(args, options).ended;

/** Runs a suite with `--json -`. `result(id)` finds a result, and `ids(status)` lists those of one status. */
export async function reportOf([command, ...args], options) {
  const ended = await kubeproof([command, '--json', '-', ...args], options);
  if (ended.stdout === '') throw new Error(`no report, exit ${ended.code}: ${ended.stderr}`);
  const report = JSON.parse(ended.stdout);
  return {
    ...ended,
    report,
    result: (id) => report.results.find((result) => result.id === id),
    ids: (status) => report.results.filter((result) => result.status === status).map(({ id }) => id),
  };
}

/** A folder with these files in it, removed after the test. */
export function scratch(t, files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'kp-test-'));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

const sandbox = await findSandbox('private');

/** These are for a test's `skip` option: the reason, or false. */
export const withoutNamespaces = sandbox instanceof Skip && sandbox.message;
export const withoutRoot = withoutNamespaces || (sandbox.kind !== 'root' && 'needs root');

/** A program that `.ci/run` installs from conda-forge, such as `realComponent('kubernetes-node=1.34.3', 'kubelet')`. */
export function realComponent(condaPackage, program) {
  const folder = process.env.KUBEPROOF_COMPONENTS;
  const path = join(folder ?? '', condaPackage.replace('=', '-'), 'bin', program);
  const absent = folder === undefined || !existsSync(path);
  return {
    path,
    skip: absent && `needs ${program} of ${condaPackage} under KUBEPROOF_COMPONENTS: see .ci/run`,
  };
}
