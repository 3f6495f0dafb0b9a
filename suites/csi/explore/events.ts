// The steps that are events of the node, and no calls of an orchestrator.
import { setTimeout as pause } from 'node:timers/promises';
import { LATE_SHARE } from '../client/retries.js';
import { killMounts, reboot } from '../node/events.js';
import type { Volume } from './model.js';
import { attach, leaveNode, publish, stage } from './node-steps.js';
import type { SequenceContext } from './sequence-context.js';
import { under } from './violation.js';

/** The kubelet then repeats its calls for each volume on the node, here from the last to the first. */
export async function rebootNode(seq: SequenceContext): Promise<void> {
  seq.disturbed = true;
  await under('stays-up', '', () => reboot(seq.t, seq.defer));
  for (const volume of [...seq.model.volumes.values()].reverse()) {
    const { attachment, stagedAt, targets } = volume;
    if (attachment && attachment.nodeId === seq.t.profile.nodeId)
      await attach(seq, volume, { readonly: attachment.readonly });
    if (stagedAt !== undefined) await stage(seq, volume);
    for (const [path, { readonly }] of targets) await publish(seq, volume, { path, readonly });
  }
}

export async function killMountsOf(seq: SequenceContext, volume: Volume): Promise<void> {
  if (volume.usage.type !== 'mount') return;
  await killMounts(seq.t, [...[...volume.targets.values()].map(({ path }) => path), volume.stagedAt]);
  await leaveNode(seq, volume);
}

/** What a cancelled call still does raises no event. The checks after each step then find it. */
export const waitForLateEffects = ({ t }: SequenceContext): Promise<void> =>
  pause(t.shared.run.timeoutMs * LATE_SHARE, undefined, { signal: t.signal });
