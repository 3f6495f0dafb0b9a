// What is left when all that a sequence made has been deleted.
import { readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { attachedLoopDevices } from '../../../harness/sandbox/loop-devices.js';
import { isWithin } from '../../../harness/sandbox/mount-table.js';
import { listedSnapshots, listedVolumes } from './lists.js';
import type { SequenceContext } from './sequence-context.js';

const DEEPEST_FOLDER = 4;
const MOST_ENTRIES = 5000;

/** The names in a folder and below. A driver may change them meanwhile. */
function entriesOf(folder: string, depth = 1, found: string[] = []): string[] {
  try {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (found.push(path) < MOST_ENTRIES && entry.isDirectory() && depth < DEEPEST_FOLDER)
        entriesOf(path, depth + 1, found);
    }
  } catch {
    return found;
  }
  return found;
}

/** The files in a launched driver's `{dir}`, and the loop devices over them. */
function belongings(seq: SequenceContext): string[] {
  const folder = seq.t.shared.supervisor.driver.process?.stateFolder;
  if (folder === undefined || !seq.abilities.hasFolder) return [];
  const name = (path: string): string => `{dir}/${relative(folder, path)}`;
  const devices = seq.abilities.noNode
    ? []
    : attachedLoopDevices().filter(({ backingFile }) => isWithin(folder, backingFile));
  return [
    ...devices.map(({ device, backingFile }) => `${device} over ${name(backingFile)}`),
    ...entriesOf(folder).map(name),
  ];
}

/** The IDs that no reply told us of. */
async function unknownVolumes(seq: SequenceContext): Promise<{ id: string; isOurs: boolean }[]> {
  const { deletedVolumes, deletedSnapshots } = seq.model;
  const ours = new Set(
    [...deletedVolumes, ...deletedSnapshots.flatMap(({ members }) => members)].map(({ id }) => id),
  );
  return (await listedVolumes(seq)).flatMap(({ volume }) => {
    if (!volume || deletedVolumes.some(({ id }) => id === volume.volumeId)) return [];
    const { type } = volume.contentSource ?? {};
    const source = type?.case === 'volume' ? type.value.volumeId : type?.value?.snapshotId;
    const isNamed = [volume.volumeId, ...Object.values(volume.volumeContext)].some((text) =>
      text.includes(seq.prefix),
    );
    return [{ id: volume.volumeId, isOurs: isNamed || ours.has(source ?? '') }];
  });
}

async function checkVolumes(seq: SequenceContext, earlier: ReadonlySet<string>): Promise<void> {
  const leaked = (await unknownVolumes(seq)).filter(
    ({ id, isOurs }) => isOurs || (seq.abilities.privateBackend && !earlier.has(id)),
  );
  seq.check(
    leaked.length === 0,
    'leaks-nothing',
    'volume',
    'no volume that no reply named, once all is deleted',
    `${leaked.map(({ id }) => id).join(', ')} in ListVolumes`,
  );
}

async function checkSnapshots(seq: SequenceContext): Promise<void> {
  const { deletedVolumes, deletedSnapshots } = seq.model;
  const named = new Set(deletedSnapshots.flatMap(({ members }) => members.map(({ id }) => id)));
  const leaked = (await listedSnapshots(seq, {})).filter(
    ({ snapshotId, sourceVolumeId }) =>
      !named.has(snapshotId) && deletedVolumes.some(({ id }) => id === sourceVolumeId),
  );
  seq.check(
    leaked.length === 0,
    'leaks-nothing',
    'snapshot',
    'no snapshot that no reply named, once all is deleted',
    `${leaked.map(({ snapshotId }) => snapshotId).join(', ')} in ListSnapshots`,
  );
}

/** Takes stock, and gives the check for the end of the sequence. */
export async function watchForLeaks(seq: SequenceContext, hasFaults: boolean): Promise<() => Promise<void>> {
  const { profile } = seq.t;
  const { privateBackend, borrows } = seq.abilities;
  const earlier = new Set<string>();
  const listed =
    !privateBackend ||
    (await seq.aside(async () =>
      (await listedVolumes(seq)).forEach(({ volume }) => earlier.add(volume?.volumeId ?? '')),
    ));
  const before = new Set(hasFaults ? belongings(seq) : []);
  const checkBelongings = (): Promise<void> => {
    const added = belongings(seq).filter((entry) => !before.has(entry));
    const symptom = added[0]?.startsWith('/dev/') ? 'loop device' : 'file';
    seq.check(
      added.length === 0,
      'tidies-up',
      symptom,
      "nothing new in the driver's {dir} once all is deleted",
      added.slice(0, 3).join(', '),
    );
    return Promise.resolve();
  };
  return async () => {
    if (borrows || seq.model.mayHaveOrphans) return;
    const clean = [
      !listed ||
        !profile.serves('ListVolumes') ||
        (await seq.aside(() => seq.eventually(() => checkVolumes(seq, earlier)))),
      !profile.serves('ListSnapshots') || (await seq.aside(() => seq.eventually(() => checkSnapshots(seq)))),
    ];
    // A leaked volume has its files, which would be the same failure again.
    if (hasFaults && seq.abilities.hasFolder && !clean.includes(false))
      await seq.aside(() => seq.eventually(checkBelongings));
  };
}
