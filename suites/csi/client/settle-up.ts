// Clean-up between and after scenarios.
import { hasStateFolder } from '../options.js';
import type { Shared } from '../shared.js';
import { Caller } from './caller.js';
import type { Holder } from './ledger.js';

async function undoAllOf(shared: Shared, holders: Holder[], jobs = shared.throttle.jobs): Promise<void> {
  const { ledger } = shared;
  const csi = Caller.of(shared);
  ledger.handOver(
    ledger.entries.filter(({ holder }) => holders.includes(holder)),
    csi,
  );
  await csi.cleanUp({ jobs });
}

/** Deletes the spare volumes, and tries once more what is left. What stays then is given up. */
export async function settleUp(shared: Shared, jobs?: number): Promise<void> {
  shared.spares.clear();
  await undoAllOf(shared, ['spare', 'left'], jobs);
  giveUp(shared);
}

export function giveUp({ ledger }: Shared): void {
  ledger.handOver(
    ledger.entries.filter(({ holder }) => holder === 'left'),
    'given up',
  );
}

/** Starts a launched driver again with an empty `{dir}`, so that what is stuck there fails no later scenario. */
export async function startAfresh(shared: Shared): Promise<void> {
  await settleUp(shared);
  shared.supervisor.driver.process?.abandonState();
  shared.room.forgetAttachments();
  await shared.supervisor.restart();
}

/** The end of a run. */
export async function closeLedger(shared: Shared): Promise<void> {
  const { ledger, run, settings, supervisor } = shared;
  await settleUp(shared);
  const leftovers = ledger.entries.map(({ label }) => label);
  const [first] = ledger.entries;
  const notes = first?.refusal && !settings.cleanUp ? [`For ${first.label}, ${first.refusal}.`] : [];
  run.describe({ leftovers, notes, ...(ledger.made.volumes > 0 && { made: ledger.made }) });
  if (leftovers.length === 0 || !hasStateFolder(settings) || settings.cleanUp) return;
  // What was only in {dir} goes with the run. This is all that `--clean-up` would do, so the journal need not wait for that.
  const process = supervisor.driver.process!;
  process.protectedView = undefined;
  process.abandonState();
  if (!(await supervisor.restart())) await undoAllOf(shared, ['given up']);
  if (ledger.entries.length === 0)
    run.describe({ notes: ['All that could not be removed was in {dir}, and goes with the run.'] });
}
