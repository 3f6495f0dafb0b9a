import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { built, scratch, startKubeproof } from '../support/cli.js';

/** A project with these files, in which this checkout is installed. */
export function consumer(t, files) {
  const cwd = scratch(t, { 'package.json': '{ "type": "module" }', ...files });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(built('..'), join(cwd, 'node_modules/kubeproof'));
  symlinkSync(built('../node_modules/@types'), join(cwd, 'node_modules/@types'));
  // Or else a test file would take itself for a part of our own run.
  const env = { NODE_TEST_CONTEXT: undefined };
  return { cwd, node: (...args) => startKubeproof(args, { cwd, env, program: [process.execPath] }).ended };
}
