#!/usr/bin/env node
import { inspect } from 'node:util';
import { CannotRun, errnoOf, UsageError } from '../harness/model/outcomes.js';
import { ExitCode } from '../harness/model/verdict.js';
import { withoutPrivateKeys } from '../harness/secrets/private-keys.js';
import { printable } from '../reports/text.js';
import { dispatch } from './dispatch.js';
import { mistakeCode } from './mistake-code.js';

// A reader that has left, such as `head`, is no reason to skip clean-up.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    if (errnoOf(error) !== 'EPIPE' && errnoOf(error) !== 'EIO') process.exitCode = ExitCode.cannotJudge;
  });
}

try {
  const exitCode = await dispatch(process.argv.slice(2));
  process.exitCode ??= exitCode;
} catch (error) {
  if (error instanceof UsageError || error instanceof CannotRun) {
    console.error(`kubeproof: ${printable(error.message)}`);
  } else {
    console.error(`kubeproof failed: ${printable(withoutPrivateKeys(inspect(error)))}`);
  }
  process.exitCode = mistakeCode(process.argv.slice(2));
}
