import type { Violation } from '../../../harness/model/outcomes.js';
import { eventually } from '../../../testbed/wait.js';
import type { CsiContext } from '../context.js';
import { uniqueName } from '../fixtures/names.js';
import type { Abilities } from './abilities.js';
import { Folders } from './folders.js';
import { Model, type Volume } from './model.js';
import type { Pace } from './pace.js';
import type { Tally } from './tally.js';
import { SequenceViolation, type Rule } from './violation.js';

/** What lasts from one sequence to the next. */
export interface Setting {
  abilities: Abilities;
  pace: Pace;
  tally: Tally;
}

/** What the steps of one run of a sequence work with. */
export class SequenceContext {
  readonly model = new Model();
  /** The start of each name that this run gives. */
  readonly prefix = uniqueName();
  readonly abilities: Abilities;
  readonly pace: Pace;
  readonly tally: Tally;
  readonly folders: Folders;
  /** The target paths that have been looked at since they were unpublished. */
  readonly clearedPaths = new Set<string>();
  /** The calls and file operations of the step under way, in brief. */
  trace: string[] = [];
  /** Whether a call has been cut short or doubled. It may still be at work, and get in the way for a while. */
  disturbed = false;
  /** How often the driver has been killed and started again. */
  restarts = 0;
  /** The volumes whose mounts the kill in this step may have taken along with the driver. */
  mayBeDead: Volume[] = [];

  constructor(
    readonly t: CsiContext,
    /** What it is given runs after the sequence's volumes are gone. */
    readonly defer: CsiContext['defer'],
    setting: Setting,
    /** Takes a violation after which the model still holds, so that the sequence goes on. */
    readonly note: (violation: SequenceViolation) => void,
  ) {
    ({ abilities: this.abilities, pace: this.pace, tally: this.tally } = setting);
    this.folders = new Folders(t, defer);
  }

  /** Counts a check, and throws if it fails. */
  check(
    holds: boolean,
    rule: Rule,
    symptom: string,
    expected: string,
    seen: string | bigint | undefined,
  ): void {
    this.tally.checked.add(rule);
    if (!holds) throw new SequenceViolation(rule, symptom, expected, String(seen));
  }

  /** Repeats `attempt` until it passes, or until its violation has lasted long enough to count. */
  eventually<Outcome>(
    attempt: () => Promise<Outcome>,
    isFinal: (violation: SequenceViolation) => boolean = () => false,
  ): Promise<Outcome> {
    const start = performance.now();
    const timed = (lagMs = performance.now() - start): Promise<Outcome> =>
      attempt().then((outcome) => (this.pace.recordLag(lagMs), outcome));
    const lastsMs = (error: Violation): number =>
      error instanceof SequenceViolation && error.rule !== 'stays-up' && !isFinal(error)
        ? this.pace.patienceMs(error)
        : 0;
    return eventually(timed, { timeoutMs: Infinity, signal: this.t.signal, slowestMs: 250, lastsMs });
  }

  /** Runs checks whose failure leaves the model right. Returns whether they passed. */
  async aside(checks: () => unknown): Promise<boolean> {
    try {
      await checks();
      return true;
    } catch (error) {
      if (!(error instanceof SequenceViolation) || error.rule === 'stays-up' || error.stalls) throw error;
      this.note(error);
      return false;
    }
  }
}
