// How long this driver takes, and so when to cut a call short and how long to wait for it.
import { DELETION_SHARE, LAG_SHARE } from '../client/retries.js';
import type { SequenceViolation } from './violation.js';

const KEPT_SAMPLES = 5;
const UNKNOWN_CALL_MS = 2;
const LEAST_PATIENCE_MS = 50;
/** The symptoms of a backend that deletes in the background, or is slow to see that a thing is no longer in use. */
const AWAITS_DELETION = /^(lists-agree: deleted |calls-succeed: Delete\w+ FAILED_PRECONDITION)/;

export class Pace {
  readonly #samples = new Map<string, number[]>();
  /** The symptoms that have been waited out once. Waiting as long again would tell nothing new. */
  readonly familiar = new Set<string>();

  #lagMs = 0;

  constructor(private readonly timeoutMs: number) {}

  /** `kinds` go from the most exact to the most general. */
  record(kinds: string[], durationMs: number): void {
    for (const kind of kinds)
      this.#samples.set(kind, [...(this.#samples.get(kind) ?? []), durationMs].slice(-KEPT_SAMPLES));
  }

  /** Something that was wrong came right after this long. */
  recordLag(lagMs: number): void {
    this.#lagMs = Math.max(this.#lagMs, lagMs);
  }

  usualMs(kinds: string[]): number {
    const samples = kinds.map((kind) => this.#samples.get(kind)).find(Boolean) ?? [UNKNOWN_CALL_MS];
    return samples.toSorted((a, b) => a - b)[(samples.length - 1) >> 1]!;
  }

  get #slowestMs(): number {
    return Math.max(0, ...[...this.#samples.values()].flat());
  }

  /** A deadline that no sound call has come near. */
  get briefTimeoutMs(): number {
    return Math.min(this.timeoutMs, Math.max(1000, 10 * this.#slowestMs));
  }

  /** How long a symptom has to last before it counts. */
  patienceMs({ signature, stalls }: SequenceViolation): number {
    const share = stalls ? 1 : AWAITS_DELETION.test(signature) ? DELETION_SHARE : LAG_SHARE;
    const fullMs = this.timeoutMs * share;
    if (!this.familiar.has(signature)) return fullMs;
    return Math.min(fullMs, Math.max(LEAST_PATIENCE_MS, 2 * this.#lagMs, stalls ? 4 * this.#slowestMs : 0));
  }
}
