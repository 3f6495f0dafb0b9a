// From a step to its calls. A step whose volume the driver has refused to make does nothing.
import { restart } from './calls.js';
import { read, write } from './data.js';
import { killMountsOf, rebootNode, waitForLateEffects } from './events.js';
import { checkLists } from './lists.js';
import type { Volume } from './model.js';
import { attach, detach, publish, stage, unpublish, unstage } from './node-steps.js';
import type { SequenceContext } from './sequence-context.js';
import { nameMadeBy, namesIn } from './sequence.js';
import { deleteSnapshot, snapshot, snapshotAgain } from './snapshot-steps.js';
import { kills, type Action, type Step } from './steps.js';
import {
  clone,
  create,
  createAgain,
  deleteVolume,
  expand,
  expandOnNode,
  modify,
  restore,
} from './volume-steps.js';

type Performer = (seq: SequenceContext, step: Step) => Promise<unknown> | undefined;

const on =
  (
    act: (seq: SequenceContext, volume: Volume, step: Step) => Promise<unknown>,
    key: 'volume' | 'source' = 'volume',
  ): Performer =>
  (seq, step) => {
    const volume = seq.model.volumes.get(step[key]!);
    return volume && act(seq, volume, step);
  };

const faulty = (
  act: (seq: SequenceContext, volume: Volume, fault: Step['fault']) => Promise<unknown>,
): Performer => on((seq, volume, { fault }) => act(seq, volume, fault));

const cut = on((seq, volume, step) =>
  snapshot(seq, step, [volume, seq.model.volumes.get(step.other ?? '') ?? []].flat()),
);

const PERFORMERS: Record<Action, Performer> = {
  create,
  clone: on((seq, source, step) => clone(seq, step, source), 'source'),
  restore,
  'create-again': faulty(createAgain),
  delete: (seq, { volume, fault }) => deleteVolume(seq, volume!, fault),
  attach: on(attach),
  detach: faulty(detach),
  stage: on(stage),
  unstage: faulty(unstage),
  publish: on(publish),
  unpublish: on(unpublish),
  write: on((seq, volume, { part }) => write(seq, volume, part)),
  read: on(read),
  expand: faulty(expand),
  'expand-on-node': faulty(expandOnNode),
  modify: faulty(modify),
  snapshot: cut,
  'snapshot-group': cut,
  'snapshot-again'(seq, step) {
    const known = seq.model.snapshots.get(step.snapshot!);
    return known && snapshotAgain(seq, known, step.fault);
  },
  'delete-snapshot': (seq, step) => deleteSnapshot(seq, step.snapshot!, step.fault),
  list: (seq, { pageSize }) => checkLists(seq, pageSize),
  restart,
  reboot: rebootNode,
  'kill-mounts': on(killMountsOf),
  wait: waitForLateEffects,
};

export async function perform(seq: SequenceContext, step: Step): Promise<void> {
  const made = nameMadeBy(step) ?? '';
  // The name is still taken where the driver has refused a deletion.
  if (!seq.model.volumes.has(made) && !seq.model.snapshots.has(made)) await PERFORMERS[step.do](seq, step);
}

/** The names that a step may make calls about. */
function reach(seq: SequenceContext, step: Step): string[] {
  const names = namesIn(step);
  const tied = [...seq.model.snapshots.values()]
    .map(({ name, members }) => [name, ...members.map(({ source }) => source.name)])
    .filter((group) => group.some((name) => names.includes(name)));
  return [...names, ...tied.flat()];
}

/** An orchestrator has one call under way for each volume, and any number for different ones. */
export function mayOverlap(seq: SequenceContext, first: Step, second: Step): boolean {
  const concernsAll = (step: Step): boolean =>
    kills(step) || /^(drop|outage)$/.test(step.fault?.kind ?? '') || /^(list|wait)$/.test(step.do);
  const names = reach(seq, first);
  return (
    !concernsAll(first) && !concernsAll(second) && !reach(seq, second).some((name) => names.includes(name))
  );
}
