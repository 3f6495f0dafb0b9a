// Which failed runs are news, and whose turn it is to be shrunk.
import type { FailedRun } from './episode.js';
import type { Explorer, Failure } from './explorer.js';
import { Minimizer, type ShrinkQueueAccess } from './minimize.js';
import { RULES } from './rules.js';
import { hasTraitsOf } from './sequence.js';
import { Task } from './task.js';

/** One symptom may have several causes, but more sequences than this for it are likely the same again. */
const MOST_PER_SYMPTOM = 3;
/** A warning, or a second way to a symptom, gets one turn for so many of a new failure. */
const MINOR_COST = 3;

const cameAgain = ({ foundWith }: Failure): boolean => foundWith !== undefined;

export class ShrinkQueue implements ShrinkQueueAccess {
  /** The symptoms that turned out to be the driver's way, and no fault. */
  readonly #dismissed = new Set<string>();
  /** How often each symptom has been looked into. */
  readonly #minimizers = new Map<string, number>();
  readonly #start = performance.now();
  /** By symptom. */
  readonly #open = new Map<string, { task: Task; cost: number }>();

  /** No run begins after `deadline`. */
  constructor(
    readonly explorer: Explorer,
    public deadline: number,
  ) {}

  get isBusy(): boolean {
    return this.#open.size > 0;
  }

  hasTime(): boolean {
    return !this.explorer.mustStop && performance.now() < this.deadline;
  }

  #alike({ violation }: FailedRun): Failure[] {
    return this.explorer.failures.filter((failure) => failure.violation.signature === violation.signature);
  }

  /** A failure that never came again has not been shrunk, and stands only until there is a better one. */
  #known(failedRun: FailedRun): Failure[] {
    return this.#alike(failedRun).filter(cameAgain);
  }

  /** Opens a minimizer, if the failed run is news. */
  note(failedRun: FailedRun): void {
    const { signature, stalls, rule } = failedRun.violation;
    const known = this.#known(failedRun);
    const minimizers = this.#minimizers.get(signature) ?? 0;
    if (this.#open.has(signature) || this.#dismissed.has(signature)) return;
    if (minimizers >= (stalls ? 1 : MOST_PER_SYMPTOM)) return;
    if (known.some(({ steps }) => hasTraitsOf(failedRun.steps, steps))) return;
    this.#minimizers.set(signature, minimizers + 1);
    this.explorer.pace.familiar.add(signature);
    const first = {
      ...this.explorer.failureOf(failedRun, 0, 0),
      foundAfterMs: performance.now() - this.#start,
    };
    this.#open.set(signature, {
      task: new Task((task) => this.#conclude(new Minimizer(this, task, first), first)),
      cost: minimizers > 0 || RULES[rule].level === 'should' ? MINOR_COST : 1,
    });
  }

  /** One run of the minimizer that has had the least time, so that none that is slow holds up the rest. */
  async advance(): Promise<void> {
    const [signature, { task }] = [...this.#open].sort(
      ([, a], [, b]) => a.task.spentMs * a.cost - b.task.spentMs * b.cost,
    )[0]!;
    await task.advance();
    if (task.isDone) this.#open.delete(signature);
  }

  async #conclude(minimizer: Minimizer, first: Failure): Promise<void> {
    const known = this.#known(first);
    const { signature, rule } = first.violation;
    if (rule === 'tidies-up' && (await minimizer.showsWithoutFaults()))
      return void this.#dismissed.add(signature);
    const failure = await minimizer.reduce();
    // A file that came only once may be a log that was rotated.
    if (rule === 'tidies-up' && !cameAgain(failure)) return;
    if (!cameAgain(failure) && this.#alike(first).some(({ steps }) => steps.length <= failure.steps.length))
      return;
    const isVariant = known.some(({ steps }) => hasTraitsOf(failure.steps, steps));
    if (known.length > 0 && (isVariant || !(await minimizer.lasts(failure)))) return;
    const { failures } = this.explorer;
    // A shorter way to the same symptom stands in for those that contain it.
    for (const longer of this.#alike(first))
      if (!cameAgain(longer) || (cameAgain(failure) && hasTraitsOf(longer.steps, failure.steps)))
        failures.splice(failures.indexOf(longer), 1);
    failures.push({ ...failure, foundAfterMs: first.foundAfterMs });
  }
}
