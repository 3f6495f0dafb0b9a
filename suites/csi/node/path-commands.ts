// csi-sanity's way to a node elsewhere: programs that make, check and remove a path.
import { CannotRun } from '../../../harness/model/outcomes.js';
import { describeOutcome, runCommand } from '../../../harness/process/run-command.js';
import type { CsiSettings } from '../options.js';
import type { PathKind } from './files.js';

const DEFAULT_TIMEOUT_MS = 10_000;

const KINDS: Record<string, PathKind> = {
  file: 'a file',
  directory: 'a folder',
  not_found: 'nothing',
  other: 'something else',
};

export async function runPathCommand(
  program: string,
  path: string,
  timeoutMs = DEFAULT_TIMEOUT_MS,
): Promise<string> {
  const outcome = await runCommand([program, path], { timeoutMs });
  if (outcome.code !== 0) throw new CannotRun(`${program} ${describeOutcome(outcome)}`);
  return outcome.stdout.trim();
}

export async function checkPath(
  program: string,
  path: string,
  { checkPathCmdTimeout }: CsiSettings,
): Promise<PathKind> {
  const said = await runPathCommand(program, path, checkPathCmdTimeout);
  if (Object.hasOwn(KINDS, said)) return KINDS[said]!;
  throw new CannotRun(`${program} printed '${said}', which is none of ${Object.keys(KINDS).join(', ')}`);
}
