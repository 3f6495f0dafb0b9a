// Sequences at random. Each has a few kinds of step only, which reaches deeper than a little of everything.
import { seededRandom } from '../../../harness/support/random.js';
import type { Repertoire } from './abilities.js';
import { fc, type Arbitrary } from './fast-check.js';
import { pick, Planner, type Style, type Wish } from './planner.js';
import type { Sequence } from './sequence.js';
import {
  canBeUndone,
  cutsShort,
  PARTS,
  PATHS,
  takes,
  type Action,
  type Fault,
  type FaultKind,
} from './steps.js';

/** Sequences without kills run many times faster, so they come from a stream of their own. */
export type Stream = 'kills' | 'calls';

const SHAPES = {
  kills: { kinds: ['kill'], wishes: { minLength: 1, maxLength: 6 }, faults: { minLength: 1, maxLength: 3 } },
  calls: {
    kinds: ['repeat', 'duplicate', 'cancel', 'drop'],
    wishes: { minLength: 4, maxLength: 16 },
    faults: { minLength: 0, maxLength: 5 },
  },
} satisfies Record<Stream, { kinds: FaultKind[]; wishes: object; faults: object }>;

/** Where in a call each round of the deck cuts it, give or take ten points. The likeliest moments come first. */
const MOMENTS = [50, 70, 30, 85, 10, 60, 40, 90, 20];

const oneIn = (count: number): Arbitrary<boolean> => fc.nat(count - 1).map((drawn) => drawn === 0);

const wish: Arbitrary<Wish> = fc.record({
  first: fc.nat(),
  second: fc.nat(),
  stays: fc.boolean(),
  usual: fc.boolean(),
  again: oneIn(4),
  unwritten: oneIn(6),
  inTurn: oneIn(3),
  larger: oneIn(4),
  readonly: oneIn(3),
  otherNode: oneIn(3),
  path: fc.integer({ min: 1, max: PATHS }),
  part: fc.integer({ min: 1, max: PARTS }),
});

/** All that chance decides of one sequence. */
interface Draft {
  style: Style;
  actions: Action[];
  plain: { wish: Wish; action: number }[];
  /** `after` places it among the plain steps. */
  faulty: { wish: Wish; card: number; after: number; jitter: number }[];
  restarts: boolean;
}

function draftsOf({ actions }: Repertoire, stream: Stream): Arbitrary<Draft> {
  const { wishes, faults } = SHAPES[stream];
  const few = { minLength: Math.min(3, actions.length), maxLength: Math.min(8, actions.length) };
  const faulty = fc.record({
    wish,
    card: fc.nat(),
    after: fc.nat(),
    jitter: fc.integer({ min: -10, max: 10 }),
  });
  return fc.record({
    style: fc.record({ type: fc.nat(), mixed: oneIn(4), shared: fc.boolean(), concurrent: oneIn(3) }),
    actions: fc.shuffledSubarray(actions, few),
    plain: fc.array(fc.record({ wish, action: fc.nat() }), { ...wishes, size: 'max' }),
    faulty: fc.array(faulty, faults),
    restarts: oneIn(4),
  });
}

interface Card {
  action: Action;
  fault: Fault;
}

/** Each fault on each call, once a round, so that a short run has tried them all. */
class Deck {
  #cards: Card[] = [];
  #round = -1;

  constructor(
    private readonly actions: Action[],
    private readonly kinds: FaultKind[],
  ) {}

  #deal(): Card[] {
    const at = MOMENTS[++this.#round % MOMENTS.length];
    // These change little, so they come less often.
    const actions = this.actions.filter((action) => this.#round % 3 === 2 || !/again|modify/.test(action));
    return actions.flatMap((action) =>
      this.kinds.flatMap((kind): Card[] => {
        if (!cutsShort(kind)) return [{ action, fault: { kind } }];
        const undone = canBeUndone(action, kind) ? [{ action, fault: { kind, at, undo: true } }] : [];
        return [{ action, fault: { kind, at } }, ...undone];
      }),
    );
  }

  draw(number: number): Card | undefined {
    if (this.#cards.length === 0) this.#cards = this.#deal();
    return this.#cards.splice(number % this.#cards.length, 1)[0];
  }
}

export class Generator {
  readonly #drafts: Arbitrary<Draft>;
  readonly #deck: Deck;
  #count = 0;

  constructor(
    private readonly repertoire: Repertoire,
    private readonly stream: Stream,
    private readonly seed: number,
  ) {
    this.#drafts = fc.noBias(draftsOf(repertoire, stream));
    const faultable = repertoire.actions.filter(
      (action) => takes(action, 'fault') && !(repertoire.borrows && action === 'create'),
    );
    this.#deck = new Deck(faultable, SHAPES[stream].kinds);
  }

  #disturb(planner: Planner, { wish: wished, card: number, jitter }: Draft['faulty'][number]): void {
    const card = this.#deck.draw(number);
    // The call is to have work to do, and data to lose.
    const step = card && planner.grant(card.action, { ...wished, again: false, unwritten: false });
    if (!step) return;
    const { at } = card.fault;
    step.fault = at === undefined ? card.fault : { ...card.fault, at: at + jitter };
  }

  next(): Sequence {
    const seed = seededRandom(this.seed, this.stream, this.#count++).below(2 ** 31);
    const { style, actions, plain, faulty, restarts } = fc.sample(this.#drafts, { seed, numRuns: 1 })[0]!;
    const planner = new Planner(this.repertoire, style);
    for (const [index, { wish: wished, action }] of plain.entries()) {
      planner.grant(pick(actions, action)!, wished);
      for (const one of faulty) if (one.after % plain.length === index) this.#disturb(planner, one);
    }
    // A kill in mid-call is a restart too, so few sequences need one of their own. It comes when there is most to forget.
    return this.stream === 'kills' && restarts ? [...planner.steps, { do: 'restart' }] : planner.steps;
  }
}
