import { blockedBy } from '../model/outcomes.js';
import { isFailure, type Result } from '../model/result.js';
import { skipped } from './run-scenario.js';

export const IN_ANOTHER_SHARD = 'in another shard';

/** The scenarios and causes that may explain a result. */
export const suspectsOf = ({ causes = [], excusedBy = [], blockedBy }: Result): string[] =>
  blockedBy === undefined ? [...causes, ...excusedBy] : [blockedBy];

/** A wrong answer does not explain a crash or a hang, pedantry hides no real harm, and a warning hides no failure. */
export const explains = (other: Partial<Result> | undefined, own: Result): boolean =>
  (!own.fatal || other?.fatal === true) &&
  (other?.impact !== 'spec-only' || own.impact === 'spec-only') &&
  (other?.status !== 'warn' || own.status !== 'fail');

/** Makes one failure of all those that have one cause. Of those, the first that it is given is the one that stays. */
export class Blocking {
  readonly #reporters = new Map<string, string>();
  readonly #settled = new Map<string, Result>();

  /** `resultOf` gives what a scenario itself came to, so that a later one can explain an earlier one too. */
  constructor(private readonly resultOf: (id: string) => Result | undefined) {}

  /** The scenario that reported this cause, or that failed for this ID. */
  reporterOf(cause: string): string | undefined {
    return this.#reporters.get(cause);
  }

  settle(own: Result): Result {
    const known = this.#settled.get(own.id);
    if (known) return known;
    // Two scenarios may suspect each other.
    this.#settled.set(own.id, own);
    for (const other of suspectsOf(own).map(this.resultOf)) if (other) this.settle(other);
    const result =
      own.blockedBy === undefined ? this.#onceForEachCause(own) : this.#checked(own, own.blockedBy);
    this.#settled.set(result.id, result);
    if (result.blockedBy) this.#reporters.set(result.id, result.blockedBy);
    // A set-up step that broke once may work for the next scenario, so it blocks only those where it breaks.
    if (isFailure(result))
      for (const cause of [result.id, ...(result.causes ?? [])]) this.#reporters.set(cause, result.id);
    return result;
  }

  #onceForEachCause(own: Result): Result {
    const { durationMs, target } = own;
    const earlier = suspectsOf(own)
      .map((cause) => this.reporterOf(cause))
      .find((id) => id !== undefined && explains(this.#settled.get(id), own));
    return earlier ? { ...skipped(own, blockedBy(earlier)), durationMs, target } : own;
  }

  /** Only a scenario that failed can block another. Otherwise nothing would report the cause. */
  #checked(own: Result, id: string): Result {
    const reporter = this.reporterOf(id);
    if (reporter) return { ...own, blockedBy: reporter, message: blockedBy(reporter).message };
    const blocker = this.#settled.get(id);
    if (blocker?.status === 'error' || blocker?.message === IN_ANOTHER_SHARD) return own;
    const { skipReason: _reason, blockedBy: _id, ...rest } = own;
    const why = blocker?.skipReason === 'deselected' ? 'was not selected' : 'did not report that';
    return {
      ...rest,
      status: 'error',
      message: `It cannot run while the rule of ${id} is broken, and that scenario ${why}`,
    };
  }
}
