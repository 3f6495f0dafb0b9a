// From the sight of a breach to the shortest sequence that shows it.
import type { EpisodeOptions, Sighting } from './episode.js';
import type { Failure, Laboratory } from './laboratory.js';
import { hasTraitsOf, inNamingOrder, withMomentsMoved, type Sequence } from './sequence.js';
import { shrink } from './shrink.js';
import { dependsOnTiming, withoutFaults } from './steps.js';

/** One symptom may have several causes, but more sequences than this for it are likely the same again. */
const MOST_PER_SYMPTOM = 3;
const COUNTED_RUNS = 5;
const SHORT_ENOUGH = 4;

/** How often a sequence that depends on timing is run before it is taken to pass. Quick runs are made more often. */
interface Effort {
  least: number;
  most: number;
  withinMs: number;
  movesMoments?: boolean;
}

const FIRST_EFFORT: Effort = { least: 6, most: 60, withinMs: 3000, movesMoments: true };
const CANDIDATE_MS = 1000;

export class Investigator {
  /** The symptoms that turned out to be the driver's way, and no fault. */
  readonly #dismissed = new Set<string>();
  /** How often each symptom has been looked into. */
  readonly #inquiries = new Map<string, number>();

  /** No run begins after `deadline`. */
  constructor(
    private readonly lab: Laboratory,
    private readonly deadline: number,
  ) {}

  #known({ breach }: Sighting): Failure[] {
    return this.lab.failures.filter((failure) => failure.breach.signature === breach.signature);
  }

  #isNews(sighting: Sighting): boolean {
    const { signature, stalls } = sighting.breach;
    const known = this.#known(sighting);
    const inquiries = this.#inquiries.get(signature) ?? 0;
    if (this.#dismissed.has(signature) || inquiries >= (stalls ? 1 : MOST_PER_SYMPTOM)) return false;
    return !known.some(({ steps }) => hasTraitsOf(sighting.steps, steps));
  }

  get #hasTime(): boolean {
    return !this.lab.mustStop && performance.now() < this.deadline;
  }

  async #rerun(
    { breach }: Sighting,
    steps: Sequence,
    options?: EpisodeOptions,
  ): Promise<Sighting | undefined> {
    const { signature, stalls, rule } = breach;
    const timeoutMs = stalls && rule === 'stays-up' ? this.lab.pace.briefTimeoutMs : undefined;
    const { sightings } = await this.lab.run(steps, { until: signature, timeoutMs, ...options });
    return sightings.find((other) => other.breach.signature === signature);
  }

  /** Runs the steps until they fail again, and tells how many runs that took. */
  async #reproduce(
    sighting: Sighting,
    steps: Sequence,
    effort: Effort,
  ): Promise<{ again?: Sighting; runs: number }> {
    const { least, most, withinMs, movesMoments } = effort;
    const end = performance.now() + withinMs;
    const goesOn = (runs: number): boolean =>
      runs === 0 || (dependsOnTiming(steps) && (runs < least || (runs < most && performance.now() < end)));
    let runs = 0;
    while (goesOn(runs) && this.#hasTime) {
      const again = await this.#rerun(sighting, movesMoments ? withMomentsMoved(steps, runs) : steps);
      runs++;
      if (again) return { again, runs };
    }
    return { runs };
  }

  /** The shortest sequence found, and how often it fails. */
  async #reduce(first: Sighting): Promise<Failure> {
    const { lab } = this;
    const original = lab.failureOf(first, 0, 0);
    const trial = await this.#reproduce(first, first.steps, FIRST_EFFORT);
    if (!trial.again) return { ...original, runs: trial.runs };
    let best = lab.failureOf(trial.again, 0, 0);
    let effort = { least: Math.min(trial.runs, 2), most: 2 * trial.runs - 1, withinMs: CANDIDATE_MS };
    // A candidate may pass by luck, so a second round tries harder where the first was not sure.
    for (let round = 0; round < 2; round++) {
      await shrink(best.steps, async (steps) => {
        const { again } = await this.#reproduce(first, steps, effort);
        if (again) best = lab.failureOf(again, 0, 0);
        return again?.steps;
      });
      best = await this.#count(best, inNamingOrder(best.steps));
      const isSure = best.reproduced === best.runs && best.steps.length <= SHORT_ENOUGH;
      if (isSure || best.steps.length <= 2 || !dependsOnTiming(best.steps)) break;
      effort = { ...effort, least: 2, most: Math.max(effort.most, 4) };
    }
    return { ...best, foundWith: first.steps.length };
  }

  async #count(failure: Failure, steps: Sequence): Promise<Failure> {
    let [latest, runs, reproduced] = [failure, 0, 0];
    while (runs < (dependsOnTiming(steps) ? COUNTED_RUNS : 1) && this.#hasTime) {
      const again = await this.#rerun(failure, steps);
      if (this.lab.t.signal.aborted) break;
      runs++;
      if (again) [latest, reproduced] = [this.lab.failureOf(again, 0, 0), reproduced + 1];
    }
    return { ...latest, runs, reproduced };
  }

  /** A driver may keep files by design, such as a log or a bin. Only what a fault adds to them is a leak. */
  async #keepsFilesAnyway(sighting: Sighting): Promise<boolean> {
    return (await this.#rerun(sighting, withoutFaults(sighting.steps), { control: true })) !== undefined;
  }

  /** A symptom that is known is no longer waited out, so a new sequence for it has yet to stand that test. */
  async #lasts(sighting: Sighting): Promise<boolean> {
    const { familiar } = this.lab.pace;
    familiar.delete(sighting.breach.signature);
    const { again } = await this.#reproduce(sighting, sighting.steps, { least: 3, most: 3, withinMs: 0 });
    familiar.add(sighting.breach.signature);
    return again !== undefined;
  }

  /** With `onlyNewSymptoms`, a new way to a known symptom is let go. */
  async lookInto(sighting: Sighting, onlyNewSymptoms: boolean): Promise<void> {
    const known = this.#known(sighting);
    if (!this.#isNews(sighting) || (onlyNewSymptoms && known.length > 0)) return;
    const { signature, rule } = sighting.breach;
    this.#inquiries.set(signature, (this.#inquiries.get(signature) ?? 0) + 1);
    this.lab.pace.familiar.add(signature);
    if (rule === 'tidies-up' && (!this.#hasTime || (await this.#keepsFilesAnyway(sighting))))
      return void this.#dismissed.add(signature);
    const failure = await this.#reduce(sighting);
    if (rule === 'tidies-up' && failure.reproduced === 0) return;
    const isVariant = known.some(({ steps }) => hasTraitsOf(failure.steps, steps));
    if (known.length > 0 && (isVariant || !(await this.#lasts(failure)))) return;
    const { failures } = this.lab;
    // A shorter way to the same symptom stands in for those that contain it.
    for (const longer of known.filter(({ steps }) => hasTraitsOf(steps, failure.steps)))
      failures.splice(failures.indexOf(longer), 1);
    failures.push(failure);
  }
}
