// The end of every sequence: read all that was written, delete all that was made, and look at what is left.
import { Skip, Violation } from '../../../harness/model/outcomes.js';
import { checkPublications, erase, read } from './data.js';
import { checkLists } from './lists.js';
import { checkMounts } from './mounts.js';
import { release } from './node-steps.js';
import type { SequenceContext } from './sequence-context.js';
import { deleteSnapshot } from './snapshot-steps.js';
import { deleteVolume, restore } from './volume-steps.js';

/** No step can have this name. */
const SCRATCH = 'check-';

/** Tells which part of the closing comes next. */
type Announce = (doing: string) => void;

async function readVolumes(seq: SequenceContext, announce: Announce): Promise<void> {
  for (const volume of seq.model.volumes.values()) {
    announce(`read ${volume.name}`);
    await checkPublications(seq, volume);
    announce(`take ${volume.name} off the node`);
    await release(seq, volume);
    announce(`set ${volume.name} up anew and read it`);
    if (seq.model.writes.length > 0 || volume.grown) await read(seq, volume);
    await release(seq, volume);
  }
}

async function readSnapshots(seq: SequenceContext, announce: Announce): Promise<void> {
  let count = 0;
  for (const { name, members } of seq.model.snapshots.values()) {
    for (const { source } of members) {
      const scratch = `${SCRATCH}${++count}`;
      announce(`restore ${name} as ${scratch}${seq.abilities.noData ? '' : ' and read it'}`);
      await restore(seq, { do: 'restore', volume: scratch, snapshot: name, source: source.name });
      const copy = seq.model.volumes.get(scratch);
      if (copy && !seq.abilities.noData && seq.model.writes.length > 0) await read(seq, copy);
      await deleteVolume(seq, scratch);
    }
  }
}

/** What one deletion is refused for, another may take away. If none does, the refusals are wrong. */
async function deleteAll(seq: SequenceContext): Promise<void> {
  const { volumes, snapshots } = seq.model;
  for (let before = Infinity; volumes.size + snapshots.size > 0;) {
    const insist = volumes.size + snapshots.size === before;
    before = volumes.size + snapshots.size;
    // A backend may let go of what a deleted copy held only a moment later.
    seq.disturbed ||= insist;
    const made = seq.model.inOrderOfMaking.toReversed();
    for (const name of new Set(made)) {
      if (snapshots.has(name)) await deleteSnapshot(seq, name, undefined, insist);
      else if (volumes.has(name)) await deleteVolume(seq, name, undefined, insist);
    }
  }
}

export async function close(
  seq: SequenceContext,
  announce: Announce,
  checkLeaks: () => Promise<void>,
): Promise<void> {
  announce('list and get everything');
  await checkLists(seq);
  if (!seq.abilities.noData) await readVolumes(seq, announce);
  if (seq.abilities.actions.includes('restore')) await readSnapshots(seq, announce);
  announce('take everything off the node');
  for (const volume of seq.model.volumes.values()) await release(seq, volume);
  await checkMounts(seq);
  if (seq.abilities.borrows) return;
  announce('delete everything');
  await deleteAll(seq);
  announce('delete everything, and look at what is left');
  await checkLists(seq);
  await checkLeaks();
}

/** A volume that is not ours is left as we found it, however the sequence ended. */
export async function tidyBorrowed(seq: SequenceContext): Promise<void> {
  const { t } = seq;
  for (const volume of seq.abilities.borrows
    ? new Set([...seq.model.writes, ...seq.model.wronglyWritten])
    : []) {
    try {
      await t.csi.cleanUp();
      await t.csi.tidying(async () => {
        Object.assign(volume.handle, { publishContext: undefined, stagingPath: undefined });
        await erase(seq, volume, (await volume.handle.publish({})).path);
      });
    } catch (error) {
      if (!(error instanceof Violation || error instanceof Skip)) throw error;
      t.shared.run.describe({ leftovers: [`files named after ${seq.prefix} in volume ${volume.id}`] });
    }
  }
}
