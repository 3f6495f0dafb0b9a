import { blockedBy } from '../model/outcomes.js';
import { isFailure, type Result } from '../model/result.js';
import { skipped } from './run-scenario.js';

/** Makes one failure of all those that have one cause. It takes a target's results in catalogue order. */
export class Blocking {
  readonly #reporters = new Map<string, string>();

  /** The scenario that reported this cause, or that failed for this ID. */
  reporterOf(cause: string): string | undefined {
    return this.#reporters.get(cause);
  }

  settle(own: Result): Result {
    const { causes = [], excusedBy = [], durationMs, target } = own;
    const earlier = [...causes, ...excusedBy].map((cause) => this.reporterOf(cause)).find(Boolean);
    const result = earlier ? { ...skipped(own, blockedBy(earlier)), durationMs, target } : own;
    if (result.blockedBy) this.#reporters.set(result.id, result.blockedBy);
    // A set-up step that broke once may work for the next scenario, so it blocks only those where it breaks.
    if (isFailure(result)) for (const cause of [result.id, ...causes]) this.#reporters.set(cause, result.id);
    return result;
  }
}
