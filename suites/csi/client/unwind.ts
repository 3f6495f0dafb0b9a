// The order in which things are undone, and when to try again.
import type { Code } from '../../../harness/grpc/status.js';
import type { Request } from '../../../harness/protocol/csi.js';
import { mapSideBySide } from '../../../harness/support/pool.js';
import type { AnyAnswer } from './exchange.js';
import { isStillGoing, type Entry, type Ledger } from './ledger.js';
import { DELETIONS, TEARDOWNS } from './undo.js';

/** Makes an entry's call, which the ledger has to hear of. It gives nothing if there was no answer. */
export type UndoCall = (entry: Entry, awaited: Code[]) => Promise<AnyAnswer | undefined>;

const rankOf = ({ rpc }: Entry): number =>
  TEARDOWNS.includes(rpc) ? TEARDOWNS.indexOf(rpc) : TEARDOWNS.length;

/** The entries of each volume or snapshot, newest first. */
function chainsOf(entries: Entry[]): Entry[][] {
  const chains = new Map<string, Entry[]>();
  for (const entry of entries.toReversed()) {
    const subject = entry.request.volumeId ?? entry.label;
    chains.set(subject, [...(chains.get(subject) ?? []), entry]);
  }
  return [...chains.values()].map((chain) => chain.sort((a, b) => rankOf(a) - rankOf(b)));
}

/** Undoes the entries that are `due`, at most `jobs` things at once. Gives each that stays, with its last answer. */
export async function unwind(
  ledger: Ledger,
  due: () => Entry[],
  call: UndoCall,
  { jobs, isPatient }: { jobs: number; isPatient: boolean },
): Promise<Map<Entry, AnyAnswer | undefined>> {
  const answers = new Map<Entry, AnyAnswer | undefined>();
  const isHopeless = (entry: Entry): boolean => {
    const answer = answers.get(entry);
    return answers.has(entry) && (!answer || isStillGoing(answer));
  };
  const isSearch = ({ rpc }: Entry): boolean => rpc in DELETIONS || rpc === 'ListSnapshots';
  const attempt = async (entry: Entry, awaited: Code[] = ['OK']): Promise<void> => {
    let answer = await call(entry, awaited);
    // A driver that forgets a copy's source refuses the repeat, and may still give the ID for the name alone.
    const { volumeContentSource, ...plain } = entry.request as Request<'CreateVolume'>;
    if (answer?.code === 'ALREADY_EXISTS' && volumeContentSource)
      answer = await call({ ...entry, request: plain }, awaited);
    answers.set(entry, answer);
    const isSettled = answer?.code === 'NOT_FOUND' || (entry.isUnsure && !isHopeless(entry));
    if (isSettled && !(entry.rpc in DELETIONS)) ledger.drop(entry);
  };
  const teardownsOf = ({ request }: Entry): Entry[] =>
    due().filter((other) => TEARDOWNS.includes(other.rpc) && other.request.volumeId === request.volumeId);
  const undoChain = async (chain: Entry[]): Promise<void> => {
    for (const entry of chain.filter((one) => !isHopeless(one))) {
      await attempt(entry, ['OK', 'FAILED_PRECONDITION']);
      // A volume that is gone is attached nowhere. Its mounts go with their folders.
      if (entry.rpc === 'DeleteVolume' && !ledger.has(entry))
        for (const teardown of teardownsOf(entry)) ledger.drop(teardown);
    }
  };
  const count = (): number => due().length;

  for (const wanted of [({ rpc }: Entry) => rpc in DELETIONS, ({ rpc }: Entry) => rpc === 'ListSnapshots'])
    await mapSideBySide(due().filter(wanted), jobs, (entry) => attempt(entry));
  // What one deletion is refused for, another may take away.
  for (let before = Infinity; count() > 0 && count() < before;) {
    before = count();
    await mapSideBySide(chainsOf(due().filter((entry) => !isSearch(entry))), jobs, undoChain);
    if (count() < before || !isPatient) continue;
    // So may time: a backend can take a while to see that a volume is no longer in use.
    const inUse = due().filter(
      (entry) =>
        entry.rpc.startsWith('Delete') &&
        answers.get(entry)?.code === 'FAILED_PRECONDITION' &&
        teardownsOf(entry).length === 0,
    );
    await mapSideBySide(inUse.toReversed(), jobs, (entry) => attempt(entry));
  }
  return new Map(due().map((entry) => [entry, answers.get(entry)]));
}
