// What the executable starts with. It unpacks the package that it carries, and then runs the command as Node would.
import { runMain } from 'node:module';
import { join } from 'node:path';
import { messageOf } from '../../harness/model/outcomes.js';
import { mistakeCode } from '../mistake-code.js';
import { unpack } from './unpack.js';

/** The command stays in this process, so signals and standard input reach it unchanged. */
function run(script: string, args: string[]): void {
  process.argv = [process.execPath, script, ...args];
  runMain(script);
}

function runCommand(args: string[]): void {
  let folder: string;
  try {
    folder = unpack(/^(--help|-h|--version|-V)$/.test(args.join(' ')) ? ['help'] : ['help', 'rest']);
  } catch (error) {
    console.error(`kubeproof: ${messageOf(error)}`);
    process.exitCode = mistakeCode(args);
    return;
  }
  run(join(folder, 'dist/cli/main.js'), args);
}

// Workers and mocks are started as `process.execPath /PATH/SCRIPT.js`, which no command of ours looks like. A variable
// would not do as the sign: a user's driver, or a kubeproof that it starts, would inherit it.
const [, , first = '', ...others] = process.argv;
if (/^\/.*\.[cm]?js$/s.test(first)) run(first, others);
else runCommand(process.argv.slice(2));
