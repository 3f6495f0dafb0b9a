// fast-check's shrinker, with candidates that suit a property whose every run takes a driver's time.
import { fc, type Stream, type Value } from './fast-check.js';
import { coresOf, nameMadeBy, namesIn, pruned, renamed, type Sequence } from './sequence.js';
import { cutsShort, DEFAULT_MOMENT, FORMS, makesVolume, without, withoutFaults, type Step } from './steps.js';

type Edit = (steps: Sequence) => Sequence[];

/** One candidate for each way to replace one step, the last step first. */
const eachStep =
  (replacements: (step: Step) => Step[][]): Edit =>
  (steps) =>
    steps
      .flatMap((step, index) => replacements(step).map((others) => steps.toSpliced(index, 1, ...others)))
      .reverse();

const withoutRuns =
  (share: number): Edit =>
  (steps) => {
    const length = Math.floor(steps.length * share);
    if (length < 2) return [];
    // What a run makes is kept, or all that builds on it would go too.
    return Array.from({ length: Math.ceil(steps.length / length) }, (_, run) =>
      steps.filter((step, index) => Math.floor(index / length) !== run || nameMadeBy(step) !== undefined),
    ).reverse();
  };

const optionsOf = (step: Step): (keyof Step)[] =>
  [...FORMS[step.do].optional, 'alongside' as const].filter(
    (key) => key !== 'fault' && step[key] !== undefined,
  );

const plainer = (step: Step): Step[] => [
  ...optionsOf(step).map((key) => without(step, key)),
  ...(step.do === 'snapshot-group' ? [{ ...without(step, 'other'), do: 'snapshot' as const }] : []),
];

function milder(step: Step): Step[][] {
  const { fault } = step;
  if (!fault) return [];
  const plain = without(step, 'fault');
  return [
    ...(fault.kind === 'repeat' ? [] : [[{ ...step, fault: { kind: 'repeat' as const } }]]),
    ...(fault.kind === 'kill' ? [[plain, { do: 'restart' as const }]] : []),
    ...(fault.undo ? [[{ ...step, fault: { kind: fault.kind, at: fault.at } }]] : []),
    [plain],
  ];
}

/** A copy becomes a new volume, of the kind of the first. */
const uncopied: Edit = (steps) =>
  eachStep((step) =>
    makesVolume(step.do) && step.do !== 'create'
      ? [[{ ...without(steps[0]!, 'fault'), volume: step.volume }]]
      : [],
  )(steps);

/** A name that is made a second time becomes a new one, so that the deletion in between can go. */
const withFreshNames: Edit = (steps) => {
  const current = new Map<string, string>();
  const fresh = steps.flatMap((step, index) => {
    const made = nameMadeBy(step);
    if (made !== undefined) current.set(made, current.has(made) ? `${made[0]}${100 + index}` : made);
    return renamed([step], (name) => current.get(name) ?? name);
  });
  return [fresh];
};

/** The boldest first. */
const EDITS: Edit[] = [
  (steps) => [withoutFaults(steps).filter((step) => step.do !== 'restart')],
  coresOf,
  (steps) =>
    [...new Set(steps.flatMap(namesIn))]
      .reverse()
      .map((name) => steps.filter((step) => !namesIn(step).includes(name))),
  withoutRuns(1 / 2),
  withoutRuns(1 / 4),
  eachStep((step) => (step.fault ? [[without(step, 'fault')]] : [])),
  eachStep(() => [[]]),
  withFreshNames,
  uncopied,
  eachStep(milder),
  (steps) => [steps.map((step) => without(step, ...optionsOf(step)))],
  eachStep((step) => plainer(step).map((other) => [other])),
  // The middle of a call is the moment most likely to be hit again.
  eachStep((step) =>
    cutsShort(step.fault?.kind) ? [[{ ...step, fault: { ...step.fault!, at: DEFAULT_MOMENT } }]] : [],
  ),
];

/** Where the last candidate came from. Going on from there spares those before it until the next round. */
interface Place {
  edit: number;
  index: number;
}

class Smaller extends fc.Arbitrary<Sequence> {
  readonly #seen: Set<string>;

  /** `best` is the last candidate that failed, without the steps after its failure. */
  constructor(public best: Sequence) {
    super();
    this.#seen = new Set([JSON.stringify(best)]);
  }

  generate(): Value<Sequence> {
    return new fc.Value(this.best, undefined);
  }

  canShrinkWithoutContext(value: unknown): value is Sequence {
    return Array.isArray(value);
  }

  shrink(_: Sequence, context: unknown): Stream<Value<Sequence>> {
    return new fc.Stream(
      this.#candidates(this.best, (context as Place | undefined) ?? { edit: 0, index: 0 }),
    );
  }

  *#candidates(steps: Sequence, from: Place): IterableIterator<Value<Sequence>> {
    for (let turn = 0; turn <= EDITS.length; turn++) {
      const edit = (from.edit + turn) % EDITS.length;
      for (const [index, edited] of EDITS[edit]!(steps).entries()) {
        const candidate = pruned(edited);
        const key = JSON.stringify(candidate);
        if ((turn === 0 && index < from.index) || candidate.length === 0 || this.#seen.has(key)) continue;
        this.#seen.add(key);
        yield new fc.Value<Sequence>(candidate, { edit, index });
      }
    }
  }
}

/**
 * The smallest sequence found that still fails, as the given one is taken to. `fail` runs a candidate, and if it
 * fails gives its steps up to the failure.
 */
export async function shrink(
  start: Sequence,
  fail: (steps: Sequence) => Promise<Sequence | undefined>,
): Promise<Sequence> {
  const arbitrary = new Smaller(start);
  // fast-check would take an error of ours for the failure that it is after.
  const errors: unknown[] = [];
  const holds = async (steps: Sequence): Promise<boolean> => {
    if (steps === start || errors.length > 0) return steps !== start;
    const failed = await fail(steps).catch((error: unknown) => void errors.push(error));
    if (failed) arbitrary.best = failed;
    return !failed;
  };
  await fc.check(fc.asyncProperty(arbitrary, holds), { numRuns: 1 });
  if (errors.length > 0) throw errors[0];
  return arbitrary.best;
}
