import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { UsageError } from '../../../harness/model/outcomes.js';
import type { RunTools } from '../../../harness/model/suite.js';
import { fillPlaceholders } from '../../../harness/process/launch.js';
import { findProgram, runCommand } from '../../../harness/process/run-command.js';
import type { ProxySettings } from '../suite.js';

/** Releases that have these only as alpha features are tested with them switched on. */
const ALPHA_GATES = ['IPv6DualStack', 'NFTablesProxyMode'];

/** A program that does not know `--help` may just start. */
const QUESTION_TIMEOUT_MS = 10_000;

/** The program under test, and what it says about itself. */
export interface Target {
  command: string[];
  version?: string;
  featureGates: Record<string, boolean>;
  hasInitOnly: boolean;
}

export function commandWith({ command }: Target, config: string): string[] {
  const namesConfig = command.some((word) => word.includes('{config}'));
  return namesConfig ? fillPlaceholders(command, { config }) : [...command, '--config', config];
}

export async function identify({ bin, command: given }: ProxySettings, run: RunTools): Promise<Target> {
  const [name = '', ...args] = bin === undefined ? given : [existsSync(bin) ? resolve(bin) : bin];
  const program = findProgram(name);
  if (!program) {
    throw new UsageError(
      `cannot run ${name}: ${existsSync(name) ? 'it is not an executable file' : 'there is no such program'}`,
    );
  }
  const command = [resolve(program), ...args];
  const ask = async (flag: string): Promise<string> => {
    const timeoutMs = Math.min(run.timeoutMs, QUESTION_TIMEOUT_MS);
    const words = [...fillPlaceholders(command, { config: '/dev/null' }), flag];
    const { code, stdout } = await runCommand(words, { timeoutMs, signal: run.signal, limitBytes: 2 ** 20 });
    return code === 0 ? stdout : '';
  };
  const [help, version] = await Promise.all([ask('--help'), ask('--version')]);
  const gates = ALPHA_GATES.filter((gate) => help.includes(`${gate}=true|false (ALPHA`));
  return {
    command,
    version: /\bv\d+\.\d+\S*/.exec(version)?.[0],
    featureGates: Object.fromEntries(gates.map((gate) => [gate, true])),
    hasInitOnly: help.includes('--init-only'),
  };
}
