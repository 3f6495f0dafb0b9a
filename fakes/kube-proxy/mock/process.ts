// The mock's flags and its log.
import { parseArgs } from 'node:util';
import { behaviourFlags, behaviourOf } from '../../behaviour.js';
import { defects, variations, type Trait } from '../defects.js';

export const { values: flags } = parseArgs({
  options: {
    ...behaviourFlags,
    config: { type: 'string' },
    'init-only': { type: 'boolean' },
    help: { type: 'boolean' },
    version: { type: 'boolean' },
  },
});

export const has = behaviourOf<Trait>({ ...defects, ...variations }, [
  ...(flags.defect ?? []),
  ...(flags.variation ?? []),
]);

export function log(msg: string, fields: Record<string, unknown> = {}): void {
  const pairs = Object.entries(fields).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  console.error(has('json-logs') ? JSON.stringify({ msg, ...fields }) : [`"${msg}"`, ...pairs].join(' '));
}

export function quit(msg: string, fields?: Record<string, unknown>): never {
  log(msg, fields);
  process.exit(1);
}
