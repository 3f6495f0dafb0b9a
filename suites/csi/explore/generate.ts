// Sequences at random. Each has a few kinds of step only, which reaches deeper than a little of everything.
import { seededRandom } from '../../../harness/support/random.js';
import type { Repertoire } from './abilities.js';
import { fc, type Arbitrary } from './fast-check.js';
import { nameMadeBy, Names, snapshotName, volumeName, type Sequence } from './sequence.js';
import {
  canBeUndone,
  cutsShort,
  makesSnapshot,
  makesVolume,
  PARTS,
  PATHS,
  takes,
  type Action,
  type FaultKind,
  type Step,
} from './steps.js';

const MOST_SNAPSHOTS = 3;
const MOST_WISHES = 16;

/** Sequences without kills run many times faster, so they come from a stream of their own. */
export type Stream = 'kills' | 'calls';

const oneIn = (count: number): Arbitrary<boolean> => fc.nat(count - 1).map((drawn) => drawn === 0);

/** A step before it is fitted to what exists. Its numbers choose among the names at hand. */
const wish = fc.record({
  action: fc.nat(),
  first: fc.nat(),
  second: fc.nat(),
  /** It stays with the volume of the step before. */
  stays: fc.boolean(),
  usual: fc.boolean(),
  larger: oneIn(4),
  readonly: oneIn(3),
  otherNode: oneIn(3),
  unwritten: oneIn(4),
  again: oneIn(4),
  inTurn: oneIn(3),
  path: fc.integer({ min: 1, max: PATHS }),
  part: fc.integer({ min: 1, max: PARTS }),
});

const mishap = fc.record({ choice: fc.nat(), at: fc.nat(19).map((step) => 5 * step), undo: oneIn(3) });

const draftOf = ({ actions }: Repertoire, stream: Stream): Arbitrary<Draft> =>
  fc.record({
    actions: fc.shuffledSubarray(actions, {
      minLength: Math.min(3, actions.length),
      maxLength: Math.min(9, actions.length),
    }),
    wishes: fc.array(wish, {
      minLength: 4,
      maxLength: stream === 'kills' ? MOST_WISHES / 2 : MOST_WISHES,
      size: 'max',
    }),
    mishaps: fc.array(mishap, {
      minLength: stream === 'kills' ? 1 : 0,
      maxLength: stream === 'kills' ? 3 : 4,
    }),
    type: fc.nat(),
    mixed: oneIn(4),
    shared: fc.boolean(),
    concurrent: oneIn(3),
    restarts: oneIn(3),
  });

type Drawn<Of> = Of extends Arbitrary<infer Value> ? Value : never;
type Wish = Drawn<typeof wish>;

/** All that chance decides of one sequence. */
interface Draft {
  actions: Action[];
  wishes: Wish[];
  mishaps: Drawn<typeof mishap>[];
  type: number;
  /** Each volume chooses its own type. */
  mixed: boolean;
  shared: boolean;
  concurrent: boolean;
  restarts: boolean;
}

const pick = <Item>(items: Iterable<Item>, number: number): Item | undefined => {
  const all = [...items];
  return all[number % all.length];
};

const defined = (step: Step): Step =>
  Object.fromEntries(
    Object.entries(step).filter(([, value]) => value !== undefined && value !== false),
  ) as Step;

/** Turns wishes into steps that make sense, and adds the steps that a wish builds on. */
class Planner {
  readonly steps: Step[] = [];
  readonly #names = new Names();
  /** Where each volume was last published. */
  readonly #paths = new Map<string, number | undefined>();
  #current?: string;

  constructor(
    private readonly repertoire: Repertoire,
    private readonly draft: Draft,
  ) {}

  #add(step: Step): void {
    if (!this.repertoire.actions.includes(step.do) || this.#names.objection(step) !== undefined) return;
    this.#names.follow(step);
    this.steps.push(defined(step));
    this.#current = step.volume ?? this.#current;
    if (step.do === 'publish' || (step.do === 'write' && !this.#paths.has(step.volume!)))
      this.#paths.set(step.volume!, step.path);
    if (step.do === 'delete') this.#paths.delete(step.volume!);
  }

  #freeName(kind: 'volumes' | 'snapshots'): string | undefined {
    const [length, name] =
      kind === 'volumes' ? [this.repertoire.mostVolumes, volumeName] : [MOST_SNAPSHOTS, snapshotName];
    return Array.from({ length }, (_, index) => name(index)).find((free) => !this.#names[kind].has(free));
  }

  #create(wished: Wish): void {
    const { draft, repertoire } = this;
    const volume = this.#freeName('volumes');
    if (volume === undefined) return;
    const { type, shareable } = pick(repertoire.types, draft.mixed ? wished.second : draft.type)!;
    const isUsual = type === repertoire.types[0]!.type;
    this.#add({
      do: 'create',
      volume,
      type: isUsual ? undefined : type,
      shared: draft.shared && shareable,
      larger: wished.larger && !repertoire.borrows,
    });
    if (!wished.unwritten) this.#add({ do: 'write', volume });
  }

  #someVolume(wished: Wish): string {
    const { volumes } = this.#names;
    if (volumes.size === 0) this.#create(wished);
    return wished.stays && volumes.has(this.#current ?? '') ? this.#current! : pick(volumes, wished.first)!;
  }

  #snapshot(action: Action, wished: Wish): void {
    const volume = this.#someVolume(wished);
    const snapshot = this.#freeName('snapshots');
    const other = pick(
      [...this.#names.volumes].filter((name) => name !== volume),
      wished.second,
    );
    if (snapshot === undefined) return;
    this.#add({ do: action, volume, snapshot, other: takes(action, 'other') ? other : undefined });
    // What is written now must not show in the snapshot.
    if (wished.usual) this.#add({ do: 'write', volume, part: wished.again ? undefined : wished.part });
  }

  #someSnapshot(wished: Wish): string | undefined {
    const makers = this.repertoire.actions.filter(makesSnapshot);
    if (this.#names.snapshots.size === 0) this.#snapshot(wished.again ? makers.at(-1)! : makers[0]!, wished);
    return pick(this.#names.snapshots, wished.second);
  }

  #copy(action: 'clone' | 'restore', wished: Wish): void {
    const snapshot = action === 'restore' ? this.#someSnapshot(wished) : undefined;
    const group = this.steps.findLast((step) => nameMadeBy(step) === snapshot);
    const source = action === 'clone' ? this.#someVolume(wished) : wished.stays ? group?.other : undefined;
    const volume = this.#freeName('volumes');
    if (volume === undefined) return;
    this.#add({ do: action, volume, source, snapshot, larger: wished.larger });
    if (wished.usual)
      this.#add({
        do: 'write',
        volume: wished.again && action === 'clone' ? source : volume,
        part: wished.part,
      });
  }

  #onVolume(action: Action, wished: Wish): Step {
    const volume = this.#someVolume(wished);
    const path = wished.path === 1 ? undefined : wished.path;
    const step: Step = { do: action, volume };
    if (/^(un|detach)/.test(action) && !this.#paths.has(volume)) this.#add({ do: 'publish', volume });
    if (action === 'expand-on-node') this.#add({ do: 'expand', volume });
    if (action === 'publish') return { ...step, path, readonly: wished.readonly };
    if (action === 'unpublish') return { ...step, path: wished.usual ? this.#paths.get(volume) : path };
    if (action === 'stage') return { ...step, path: wished.usual ? undefined : path };
    if (action === 'write') return { ...step, part: wished.usual ? undefined : wished.part };
    if (action !== 'attach') return step;
    const otherNode = wished.otherNode && this.repertoire.otherNode;
    return { ...step, otherNode, readonly: wished.readonly && this.repertoire.readonlyAttach };
  }

  grant(wished: Wish): void {
    const action = pick(this.draft.actions, wished.action)!;
    const start = this.steps.length;
    if (action === 'create') this.#create(wished);
    else if (action === 'clone' || action === 'restore') this.#copy(action, wished);
    else if (makesSnapshot(action)) this.#snapshot(action, wished);
    else if (action === 'list') this.#add({ do: action, pageSize: wished.usual ? undefined : wished.path });
    else {
      const step = takes(action, 'snapshot')
        ? { do: action, snapshot: this.#someSnapshot(wished) }
        : this.#onVolume(action, wished);
      this.#add(step);
      if (wished.again && action.startsWith('delete')) this.#add(step);
    }
    if (this.draft.concurrent && start > 0 && this.steps[start] && !wished.inTurn)
      this.steps[start].alongside = true;
  }
}

export class Generator {
  /** How often each fault has been put on each kind of step. */
  readonly #tried = new Map<string, number>();
  readonly #drafts: Arbitrary<Draft>;
  #count = 0;

  constructor(
    private readonly repertoire: Repertoire,
    private readonly stream: Stream,
    private readonly seed: number,
  ) {
    this.#drafts = fc.noBias(draftOf(repertoire, stream));
  }

  /** Puts a fault where such a fault has been least often, so that a short run has tried each everywhere. */
  #disturb(steps: Step[], { choice, at, undo }: Drawn<typeof mishap>): void {
    const kinds: FaultKind[] = this.stream === 'kills' ? ['kill'] : ['repeat', 'duplicate', 'cancel', 'drop'];
    const places = steps
      .filter(
        (step) =>
          takes(step.do, 'fault') && !step.fault && !(this.repertoire.borrows && makesVolume(step.do)),
      )
      .flatMap((step) => kinds.map((kind) => ({ step, kind, key: `${kind} ${step.do}` })));
    // These change little, so they get a smaller share.
    const count = ({ key }: { key: string }): number =>
      (this.#tried.get(key) ?? 0) * (/again|modify/.test(key) ? 4 : 1);
    const least = Math.min(...places.map(count));
    const place = pick(
      places.filter((other) => count(other) === least),
      choice,
    );
    if (!place) return;
    const { step, kind, key } = place;
    this.#tried.set(key, (this.#tried.get(key) ?? 0) + 1);
    // After a dropped connection nothing tells whether the call is yet to begin, and so to overtake its negation.
    const undone = undo && canBeUndone(step.do) && kind !== 'drop';
    step.fault = cutsShort(kind) ? { kind, at, ...(undone && { undo }) } : { kind };
  }

  next(): Sequence {
    const seed = seededRandom(this.seed, this.stream, this.#count++).below(2 ** 31);
    const draft = fc.sample(this.#drafts, { seed, numRuns: 1 })[0]!;
    const planner = new Planner(this.repertoire, draft);
    for (const wished of draft.wishes) planner.grant(wished);
    const { steps } = planner;
    for (const one of draft.mishaps) this.#disturb(steps, one);
    // A kill in mid-call is a restart too, so few sequences need one of their own. It comes late, when there is much to forget.
    if (this.stream === 'kills' && draft.restarts) steps.push({ do: 'restart' });
    return steps;
  }
}
