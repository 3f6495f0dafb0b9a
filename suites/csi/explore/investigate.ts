// Which sightings are news, and whose turn it is to be shrunk.
import type { Sighting } from './episode.js';
import { Inquiry, type Office } from './inquiry.js';
import type { Failure, Laboratory } from './laboratory.js';
import { RULES } from './rules.js';
import { hasTraitsOf } from './sequence.js';
import { Task } from './task.js';

/** One symptom may have several causes, but more sequences than this for it are likely the same again. */
const MOST_PER_SYMPTOM = 3;
/** A warning, or a second way to a symptom, gets one turn for so many of a new failure. */
const MINOR_COST = 3;

const cameAgain = ({ foundWith }: Failure): boolean => foundWith !== undefined;

export class Investigator implements Office {
  /** The symptoms that turned out to be the driver's way, and no fault. */
  readonly #dismissed = new Set<string>();
  /** How often each symptom has been looked into. */
  readonly #inquiries = new Map<string, number>();
  readonly #start = performance.now();
  /** By symptom. */
  readonly #open = new Map<string, { task: Task; cost: number }>();

  /** No run begins after `deadline`. */
  constructor(
    readonly lab: Laboratory,
    public deadline: number,
  ) {}

  get isBusy(): boolean {
    return this.#open.size > 0;
  }

  hasTime(): boolean {
    return !this.lab.mustStop && performance.now() < this.deadline;
  }

  #alike({ breach }: Sighting): Failure[] {
    return this.lab.failures.filter((failure) => failure.breach.signature === breach.signature);
  }

  /** A failure that never came again has not been shrunk, and stands only until there is a better one. */
  #known(sighting: Sighting): Failure[] {
    return this.#alike(sighting).filter(cameAgain);
  }

  /** Opens an inquiry, if the sighting is news. */
  note(sighting: Sighting): void {
    const { signature, stalls, rule } = sighting.breach;
    const known = this.#known(sighting);
    const inquiries = this.#inquiries.get(signature) ?? 0;
    if (this.#open.has(signature) || this.#dismissed.has(signature)) return;
    if (inquiries >= (stalls ? 1 : MOST_PER_SYMPTOM)) return;
    if (known.some(({ steps }) => hasTraitsOf(sighting.steps, steps))) return;
    this.#inquiries.set(signature, inquiries + 1);
    this.lab.pace.familiar.add(signature);
    const first = { ...this.lab.failureOf(sighting, 0, 0), foundAfterMs: performance.now() - this.#start };
    this.#open.set(signature, {
      task: new Task((task) => this.#conclude(new Inquiry(this, task, first), first)),
      cost: inquiries > 0 || RULES[rule].level === 'should' ? MINOR_COST : 1,
    });
  }

  /** One run of the inquiry that has had the least time, so that none that is slow holds up the rest. */
  async advance(): Promise<void> {
    const [signature, { task }] = [...this.#open].sort(
      ([, a], [, b]) => a.task.spentMs * a.cost - b.task.spentMs * b.cost,
    )[0]!;
    await task.advance();
    if (task.isDone) this.#open.delete(signature);
  }

  async #conclude(inquiry: Inquiry, first: Failure): Promise<void> {
    const known = this.#known(first);
    const { signature, rule } = first.breach;
    if (rule === 'tidies-up' && (await inquiry.showsWithoutFaults()))
      return void this.#dismissed.add(signature);
    const failure = await inquiry.reduce();
    // A file that came only once may be a log that was rotated.
    if (rule === 'tidies-up' && !cameAgain(failure)) return;
    if (!cameAgain(failure) && this.#alike(first).some(({ steps }) => steps.length <= failure.steps.length))
      return;
    const isVariant = known.some(({ steps }) => hasTraitsOf(failure.steps, steps));
    if (known.length > 0 && (isVariant || !(await inquiry.lasts(failure)))) return;
    const { failures } = this.lab;
    // A shorter way to the same symptom stands in for those that contain it.
    for (const longer of this.#alike(first))
      if (!cameAgain(longer) || (cameAgain(failure) && hasTraitsOf(longer.steps, failure.steps)))
        failures.splice(failures.indexOf(longer), 1);
    failures.push({ ...failure, foundAfterMs: first.foundAfterMs });
  }
}
