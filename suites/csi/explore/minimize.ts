// From the sight of a violation to the shortest sequence that shows it.
import type { EpisodeOptions, FailedRun } from './episode.js';
import type { Explorer, Failure } from './explorer.js';
import { coresOf, inNamingOrder, withMomentsMoved, type Sequence } from './sequence.js';
import { shrink } from './shrink.js';
import { dependsOnTiming, withoutFaults } from './steps.js';
import type { Task } from './task.js';

const COUNTED_RUNS = 5;
const SHORT_ENOUGH = 4;

/** How often a sequence that depends on timing is run before it is taken to pass. Quick runs are made more often. */
interface Effort {
  least: number;
  most: number;
  withinMs: number;
  movesMoments?: boolean;
}

interface RerunOptions extends Pick<EpisodeOptions, 'control'> {
  /** Waits the symptom out in full, although it is known. */
  patient?: boolean;
}

const FIRST_EFFORT: Effort = { least: 6, most: 60, withinMs: 3000, movesMoments: true };
const CANDIDATE_MS = 1000;

export interface ShrinkQueueAccess {
  explorer: Explorer;
  /** Whether another run may begin. */
  hasTime(): boolean;
  /** Takes what a run shows by the way. */
  note(failedRun: FailedRun): void;
}

/** The runs that look into one failed run. It pauses before each. */
export class Minimizer {
  constructor(
    private readonly queue: ShrinkQueueAccess,
    private readonly task: Task,
    private readonly first: Failure,
  ) {}

  async #mayRun(): Promise<boolean> {
    if (this.queue.hasTime()) await this.task.pause();
    return this.queue.hasTime();
  }

  async #rerun(steps: Sequence, { control, patient }: RerunOptions = {}): Promise<Failure | undefined> {
    const { explorer } = this.queue;
    const { signature, stalls, rule } = this.first.violation;
    const timeoutMs = stalls && rule === 'stays-up' ? explorer.pace.briefTimeoutMs : undefined;
    if (patient) explorer.pace.familiar.delete(signature);
    const { failedRuns } = await explorer.run(steps, { until: signature, timeoutMs, control });
    explorer.pace.familiar.add(signature);
    explorer.tally.reruns++;
    // What shows only under a shortened deadline is no fault.
    if (timeoutMs === undefined && !control) for (const failedRun of failedRuns) this.queue.note(failedRun);
    const again = failedRuns.find(({ violation }) => violation.signature === signature);
    return again && explorer.failureOf(again, 0, 0);
  }

  /** Runs the steps until they fail again, and tells how many runs that took. */
  async #reproduce(
    steps: Sequence,
    effort: Effort,
    options?: RerunOptions,
  ): Promise<{ again?: Failure; runs: number }> {
    const { least, most, withinMs, movesMoments } = effort;
    const end = this.task.spentMs + withinMs;
    const goesOn = (runs: number): boolean =>
      runs === 0 || (dependsOnTiming(steps) && (runs < least || (runs < most && this.task.spentMs < end)));
    let runs = 0;
    while (goesOn(runs) && (await this.#mayRun())) {
      const again = await this.#rerun(movesMoments ? withMomentsMoved(steps, runs) : steps, options);
      runs++;
      if (again) return { again, runs };
    }
    return { runs };
  }

  async #count(failure: Failure): Promise<Failure> {
    const steps = inNamingOrder(failure.steps);
    let [latest, runs, reproduced] = [failure, 0, 0];
    while (runs < (dependsOnTiming(steps) ? COUNTED_RUNS : 1) && (await this.#mayRun())) {
      const again = await this.#rerun(steps);
      if (this.queue.explorer.t.signal.aborted) break;
      runs++;
      if (again) [latest, reproduced] = [again, reproduced + 1];
    }
    return { ...latest, runs, reproduced };
  }

  /** The first sequence that fails again. A guess at the core costs little, and saves much where it is right. */
  async #bringBack(): Promise<{ again?: Failure; runs: number }> {
    const { steps } = this.first;
    const cores = coresOf(steps);
    for (const core of cores) {
      const guess = await this.#reproduce(core, { least: 1, most: 1, withinMs: 0 });
      if (guess.again) return guess;
    }
    const whole = await this.#reproduce(steps, FIRST_EFFORT);
    const timed = whole.again ? undefined : cores.find(dependsOnTiming);
    // A narrow window takes many tries, and a short sequence gets more of them.
    const short = timed && (await this.#reproduce(timed, FIRST_EFFORT));
    return short?.again ? short : whole;
  }

  /** The shortest sequence found, and how often it fails. */
  async reduce(): Promise<Failure> {
    const { first, queue } = this;
    const trial = await this.#bringBack();
    if (!trial.again) return { ...first, runs: trial.runs, cutOff: !queue.hasTime() };
    let best = trial.again;
    let effort = { least: Math.min(trial.runs, 2), most: 2 * trial.runs - 1, withinMs: CANDIDATE_MS };
    // A candidate may pass by luck, so a second round tries harder where the first was not sure.
    for (let round = 0; round < 2 && queue.hasTime(); round++) {
      const before = best;
      await shrink(best.steps, async (steps) => {
        const { again } = await this.#reproduce(steps, effort);
        best = again ?? best;
        return again?.steps;
      });
      if (best !== before || round === 0) best = await this.#count(best);
      const isSure = best.reproduced === best.runs && best.steps.length <= SHORT_ENOUGH;
      if (isSure || best.steps.length <= 2 || !dependsOnTiming(best.steps)) break;
      effort = { ...effort, least: 2, most: Math.max(effort.most, 4) };
    }
    return { ...best, foundWith: first.steps.length, cutOff: !queue.hasTime() };
  }

  /** A driver may keep files by design, such as a log or a bin. Only what a fault adds to them is a leak. */
  async showsWithoutFaults(): Promise<boolean> {
    return (
      !(await this.#mayRun()) ||
      (await this.#rerun(withoutFaults(this.first.steps), { control: true })) !== undefined
    );
  }

  /** A symptom that is known is no longer waited out, so a new sequence for it has yet to stand that test. */
  async lasts({ steps }: Failure): Promise<boolean> {
    const { again } = await this.#reproduce(steps, { least: 3, most: 3, withinMs: 0 }, { patient: true });
    return again !== undefined;
  }
}
