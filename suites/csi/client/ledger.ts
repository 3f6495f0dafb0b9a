// All that the run has made and not yet undone, learnt from its calls. Each change goes into the journal at once.
import type { Code } from '../../../harness/grpc/status.js';
import type { Response, Rpc } from '../../../harness/protocol/csi.js';
import type { Journal } from '../journal/journal.js';
import { TRANSIENT, type AnyAnswer, type Exchange } from './exchange.js';
import type { Ownership } from './ownership.js';
import { deletionOf, DELETIONS, labelOf, teardownOf, type Fields, type Undo } from './undo.js';

/**
 * Who has to undo an entry: a scenario's caller, or nobody just now. A `spare` waits for the next scenario. What is
 * `left` gets one more try at the end of the run, and what is `given up` does not.
 */
export type Holder = object | 'spare' | 'left' | 'given up';

export interface Entry extends Undo {
  label: string;
  holder: Holder;
  /** Its number in the journal. */
  number: number;
  /** How many calls that may make it are under way. */
  underWay: number;
  /** A call has or may have made it. */
  mayExist: boolean;
  /** What became of the last try to undo it. */
  refusal?: string;
}

/** A call that ends in one of these has made nothing, and finds nothing that an earlier one made. */
const CLEAN_REFUSALS = new Set<Code>([
  'INVALID_ARGUMENT',
  'NOT_FOUND',
  'FAILED_PRECONDITION',
  'OUT_OF_RANGE',
  'UNIMPLEMENTED',
]);

/** One that ends in one of these has made nothing itself. */
const TURNED_AWAY = new Set<Code>([
  'ALREADY_EXISTS',
  'RESOURCE_EXHAUSTED',
  'UNAUTHENTICATED',
  'PERMISSION_DENIED',
]);

export const isStillGoing = ({ code }: AnyAnswer): boolean => TRANSIENT.has(code) || code === 'CANCELLED';

export const isStuck = ({ holder }: Entry): boolean => holder === 'left' || holder === 'given up';

export class Ledger {
  readonly made = { volumes: 0, snapshots: 0 };
  /** Whether the driver has ListSnapshots. */
  listsSnapshots = false;
  onChange = (): void => {};
  /** By label, oldest first. */
  readonly #entries = new Map<string, Entry>();

  constructor(
    private readonly journal: Journal,
    private readonly ownership: Ownership,
  ) {}

  get entries(): Entry[] {
    return [...this.#entries.values()];
  }

  /** One for each volume that exists, or may. */
  get volumes(): Entry[] {
    return this.entries.filter(({ rpc }) => rpc === 'CreateVolume' || rpc === 'DeleteVolume');
  }

  has(entry: Entry): boolean {
    return this.#entries.get(entry.label) === entry;
  }

  /** Whether this is a creation under a name that is not in use yet. */
  makesNew(rpc: Rpc, { name }: Fields): boolean {
    return rpc in DELETIONS && !!name && !this.#isMade(rpc, name) && !this.#find({ rpc, request: { name } });
  }

  /** Takes on an entry of an earlier run. */
  inherit(undo: Undo, number: number): void {
    const label = labelOf(undo)!;
    if (this.#entries.has(label)) this.journal.drop(number);
    else this.#entries.set(label, { ...undo, label, holder: 'left', number, underWay: 0, mayExist: true });
  }

  handOver(entries: Entry[], holder: Holder): void {
    for (const entry of entries) entry.holder = holder;
    this.onChange();
  }

  drop(entry: Entry | undefined): void {
    if (!entry || !this.has(entry)) return;
    this.#entries.delete(entry.label);
    this.journal.drop(entry.number);
    this.onChange();
  }

  /** Gives up on a creation, because making it again would crash the driver again. */
  forget({ rpc, request }: Exchange): void {
    if (rpc in DELETIONS) this.drop(this.#find({ rpc, request }));
  }

  /**
   * Notes what a call may make, before it is sent. What this gives has to be called when the call has ended.
   * `mayFail` is for a request that is not plainly valid.
   */
  announce(holder: Holder, call: Exchange, mayFail: boolean): () => void {
    const { rpc } = call;
    const request = { ...call.request, secrets: undefined } as Fields;
    const isCreation = rpc in DELETIONS;
    const undo = isCreation ? { rpc, request, isUnsure: mayFail } : teardownOf(rpc, request);
    const isNeeded = undo && (!isCreation || (request.name && !this.#isMade(rpc, request.name)));
    const entry = isNeeded ? (this.#find(undo) ?? this.#add(holder, { isUnsure: true, ...undo })) : undefined;
    if (entry) entry.underWay++;
    return () => {
      if (entry) entry.underWay--;
      const answer = call.reply?.broken ? undefined : call.reply;
      if (isCreation) this.#recordCreation(holder, call, answer, entry);
      else if (entry) this.#recordSetUp(call, answer, entry);
      else if (answer?.code === 'OK' && rpc === 'ListSnapshots') this.#adoptSnapshots(call, answer);
      else if (answer?.code === 'OK') this.drop(this.#find({ rpc, request }));
      if (entry && !entry.mayExist && entry.underWay === 0) this.drop(entry);
    };
  }

  #find(undo: Undo): Entry | undefined {
    return this.#entries.get(labelOf(undo) ?? '');
  }

  #isMade(rpc: Rpc, name?: string): boolean {
    return this.entries.some((entry) => entry.rpc === DELETIONS[rpc] && entry.name === name);
  }

  #add(holder: Holder, undo: Undo, mayExist = false): Entry {
    const entry = {
      ...undo,
      label: labelOf(undo)!,
      holder,
      number: this.journal.put(undo),
      underWay: 0,
      mayExist,
    };
    this.#entries.set(entry.label, entry);
    return entry;
  }

  /** A driver may answer with the ID of something that is not ours. */
  #addDeletion(holder: Holder, deletion: Undo): void {
    if (this.#find(deletion) ?? this.ownership.forbids(deletion.rpc, deletion.request)) return;
    this.#add(holder, deletion, true);
    if (deletion.rpc === 'DeleteVolume') this.made.volumes++;
    else this.made.snapshots += deletion.request.snapshotIds?.length ?? 1;
  }

  #recordSetUp({ sent }: Exchange, answer: AnyAnswer | undefined, entry: Entry): void {
    if (!sent || (answer && (CLEAN_REFUSALS.has(answer.code) || TURNED_AWAY.has(answer.code)))) return;
    entry.mayExist = true;
    if (answer?.code !== 'OK' || !entry.isUnsure || !this.has(entry)) return;
    entry.isUnsure = false;
    this.journal.put(entry, entry.number);
  }

  #recordCreation(holder: Holder, call: Exchange, answer: AnyAnswer | undefined, entry?: Entry): void {
    const { name, sourceVolumeIds = [] } = call.request as Fields;
    if (!call.sent) return;
    const deletion = answer?.code === 'OK' && deletionOf(answer.messages[0] ?? {});
    if (deletion) {
      this.#addDeletion(holder, { ...deletion, name });
      return this.drop(entry);
    }
    if (!answer || answer.code === 'OK' || isStillGoing(answer)) {
      if (entry && call.reply?.broken !== 'unreachable') entry.mayExist = true;
      return;
    }
    for (const sourceVolumeId of this.listsSnapshots ? sourceVolumeIds : []) {
      const search = { rpc: 'ListSnapshots' as const, request: { sourceVolumeId }, isUnsure: true };
      const isOurs = this.#find({ rpc: 'DeleteVolume', request: { volumeId: sourceVolumeId } });
      if (isOurs && !this.#find(search)) this.#add(holder, search, true);
    }
    // Other errors may come of a backend that is down, and say nothing of what an earlier call has made.
    if (entry && (CLEAN_REFUSALS.has(answer.code) || (entry.isUnsure && !TURNED_AWAY.has(answer.code))))
      entry.mayExist = false;
    // The scenario has got the refusal that it tried for. In clean-up, the lost volume itself may be what fills the backend.
    if (entry?.isUnsure && answer.code === 'RESOURCE_EXHAUSTED' && !call.isCleanUp) entry.mayExist = false;
  }

  /** Takes on the snapshots of one of our volumes that no reply told us of. */
  #adoptSnapshots(call: Exchange, answer: AnyAnswer): void {
    const search = this.#find(call);
    if (!search) return;
    const members = this.entries.flatMap(({ request }) => request.snapshotIds ?? []);
    for (const { snapshot } of (answer.messages[0] as Response<'ListSnapshots'>).entries) {
      const isStray =
        snapshot?.sourceVolumeId === search.request.sourceVolumeId && !members.includes(snapshot!.snapshotId);
      const deletion = isStray && deletionOf({ snapshot });
      if (deletion) this.#addDeletion(search.holder, deletion);
    }
    if (call.isCleanUp) this.drop(search);
  }
}
