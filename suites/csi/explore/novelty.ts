// Steers generation to what has not been tried. Weighing a step costs far less than running it.
import type { Sequence } from './sequence.js';
import { makesSnapshot, makesVolume, type Action, type Step } from './steps.js';

/** Two marks together count for less than one alone, since there are many more such pairs. */
const PAIR_WEIGHT = 0.05;

/** The steps that copy data have the most to get wrong, and those that change nothing the least. */
const WEIGHTS: Partial<Record<Action, number>> = {
  clone: 4,
  restore: 4,
  snapshot: 4,
  modify: 0.3,
  read: 0.3,
};

/** A volume or a snapshot, with what marks its past. */
interface Thing {
  madeBy: Action;
  marks: Set<string>;
  source?: Thing;
  /** Its copies and snapshots. */
  offspring: Thing[];
}

const SETS_UP = /^(publish|write|read|expand-on-node)$/;

/** The things of a sequence as it goes on, if the driver refuses nothing. */
class Past {
  readonly #things = new Map<string, Thing>();

  /** What a step works on: for a copy, that is its source. */
  subjectOf({ do: action, volume, source, snapshot }: Step): Thing | undefined {
    if (action === 'create') return undefined;
    const name = action === 'clone' ? source : makesSnapshot(action) ? volume : (snapshot ?? volume);
    return this.#things.get(name ?? '');
  }

  #make(step: Step, source?: Thing): void {
    const marks = [step.do, step.type, step.shared && 'shared', source?.marks.has('block') && 'block'];
    const thing = {
      madeBy: step.do,
      marks: new Set(marks.filter((mark) => typeof mark === 'string')),
      source,
      offspring: [],
    };
    source?.offspring.push(thing);
    source?.marks.add(`source of ${step.do}`);
    this.#things.set(makesVolume(step.do) ? step.volume! : step.snapshot!, thing);
  }

  follow(step: Step): void {
    const { do: action } = step;
    const subject = this.subjectOf(step);
    if (makesVolume(action) || makesSnapshot(action)) return this.#make(step, subject);
    if (!subject) return;
    const { madeBy, marks, source, offspring } = subject;
    if (SETS_UP.test(action)) marks.add('published');
    if (SETS_UP.test(action) || action === 'stage' || action === 'attach') marks.add('in use');
    if (/^(unpublish|unstage|detach)$/.test(action)) marks.delete('published');
    if (action === 'detach') marks.delete('in use');
    if (action === 'expand') marks.add('expanded');
    if (step.readonly) marks.add(`read-only ${action}`);
    if (action === 'write') {
      if (source) marks.add(`written since its ${madeBy}`);
      for (const other of offspring) {
        marks.add(`written since a ${other.madeBy}`);
        other.marks.add('source written');
      }
    }
    if (action.startsWith('delete')) {
      source?.marks.add(`lost by ${action}`);
      for (const other of offspring) other.marks.add(`source lost by ${action}`);
      marks.clear();
      marks.add('deleted');
    }
  }
}

/** Each step from `start` on, with each mark and each pair of marks that its subject has by then. */
function situationsIn(steps: Sequence, start: number): Map<string, number> {
  const past = new Past();
  const weights = new Map<string, number>();
  for (const [index, step] of steps.entries()) {
    const marks = index < start ? [] : [...(past.subjectOf(step)?.marks ?? [])].sort();
    const weight = WEIGHTS[step.do] ?? 1;
    const doing = step.readonly ? `${step.do} read-only` : step.do;
    for (const [position, mark] of marks.entries()) {
      weights.set(`${doing}: ${mark}`, weight);
      for (const other of marks.slice(0, position))
        weights.set(`${doing}: ${other}, ${mark}`, weight * PAIR_WEIGHT);
    }
    past.follow(step);
  }
  return weights;
}

export class Novelty {
  readonly #counts = new Map<string, number>();

  /** How much the steps from `start` on would add, for each of them. */
  of(steps: Sequence, start: number): number {
    let sum = 0;
    for (const [situation, weight] of situationsIn(steps, start))
      sum += weight / (1 + (this.#counts.get(situation) ?? 0)) ** 2;
    return sum / Math.max(1, steps.length - start);
  }

  count(steps: Sequence, start: number): void {
    for (const situation of situationsIn(steps, start).keys())
      this.#counts.set(situation, (this.#counts.get(situation) ?? 0) + 1);
  }
}
