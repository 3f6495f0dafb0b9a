import { Violation, type ViolationDetails } from '../../harness/model/outcomes.js';
import type { Finding } from '../../harness/model/result.js';

export interface Objection extends Finding {
  /** The entry that would mend it. */
  add?: string;
}

/** Fails if there are any objections. The message spells out the first, and names every entry to add. */
export function expectNone(objections: Objection[], expected: string, details: ViolationDetails = {}): void {
  const distinct = [...new Map(objections.map((one) => [`${one.file} ${one.message}`, one])).values()];
  const [first, ...others] = distinct;
  if (!first) return;
  const entries = new Set(others.flatMap(({ add }) => (add === undefined || add === first.add ? [] : add)));
  const unnamed = others.filter(({ add }) => add === undefined).length;
  const message = [
    first.file ? `${first.file}: ${first.message}` : first.message,
    ...(entries.size > 0 ? [`Also add ${[...entries].join(', ')}`] : []),
    ...(unnamed > 0 ? [`And ${unnamed} more`] : []),
  ].join('. ');
  const findings =
    others.length > 0 ? distinct.map((one) => ({ file: one.file, message: one.message })) : undefined;
  throw new Violation(expected, message, { message, findings, ...details });
}
