// Mounts that a process of the node has open when the kubelet's next call comes.
import { open } from 'node:fs/promises';
import { Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Rpc } from '../../../harness/protocol/csi.js';
import { within } from '../../../harness/support/wait.js';
import { csiSpec } from '../../../testbed/sources.js';
import { describeAnswer, TRANSIENT, type AnyAnswer } from '../client/exchange.js';
import type { CsiContext, CsiScenario } from '../context.js';
import {
  DEAD_MOUNT_NEEDS,
  mustWork,
  staged,
  warnIfRefused,
  withDeadMounts,
} from '../fixtures/dead-mounts.js';
import { MOUNT_STEPS, Owner } from '../fixtures/owners.js';
import { WIPED_BY_TEARDOWN } from '../fixtures/stacked-mounts.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises, dataPath, sharesMounts } from '../needs.js';
import { unmountAll } from '../node/mounts.js';

const LEAST_HOLD_MS = 1000;

/** Linux's flag for holding a path without asking its file system, which a dead one would refuse. */
const O_PATH = 0o10000000;

/** A slow driver has to meet the mount while it is still open. So this adds the time of a publish and an unpublish. */
async function holdTimeFor(t: CsiContext, volume: TestVolume): Promise<number> {
  await volume.stage();
  const start = performance.now();
  await (await volume.publish()).unpublish();
  return LEAST_HOLD_MS + Math.min(performance.now() - start, t.shared.run.timeoutMs / 2);
}

/** What a process has open, and for how long. */
interface Hold {
  path: string;
  timeoutMs: number;
}

/** A driver may try for longer than our deadline before it gives up. That is no hang, and gives no answer. */
async function callWhileOpen(
  t: CsiContext,
  { path, timeoutMs }: Hold,
  rpc: Rpc,
  request: object,
): Promise<AnyAnswer | undefined> {
  t.step({ action: 'keep open', input: path });
  const folder = await open(path, O_PATH);
  const call = t.csi.attempt(rpc, request);
  await within(call, { timeoutMs }).finally(() => folder.close());
  return call;
}

/** Makes a teardown call while a process has the path open, and again after that. Gives what went wrong but for the data. */
async function tearDownBusy(
  t: CsiContext,
  hold: Hold,
  rpc: Rpc,
  request: object,
): Promise<Violation | undefined> {
  const first = await callWhileOpen(t, hold, rpc, request);
  const answer = first?.code === 'OK' ? first : await t.csi.call(rpc, request, ['OK']);
  const isMounted = await unmountAll(t.node.files, hold.path);
  if (answer.code === 'OK' && !isMounted) return undefined;
  if (rpc === 'NodeUnstageVolume' && (await t.hasFailed(Owner.unstaged))) return undefined;
  const seen = answer.code === 'OK' ? 'OK, and the mount still there' : describeAnswer(answer);
  return new Violation(`${rpc} to take away a mount that was busy`, seen, {
    cost: {
      impact: 'outage',
      consequence: 'A mount that was busy once keeps its pod Terminating, or its volume attached.',
    },
  });
}

export const busyMountScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/teardown/busy-mount',
    title: 'A teardown while a process has the mount open deletes no data, and succeeds once it is closed',
    level: 'interop',
    source: csiSpec('NodeUnpublishVolume', 2577),
    ...WIPED_BY_TEARDOWN,
    advice: 'Pass on the error of an unmount, and remove the folder with rmdir and never recursively.',
    about:
      'A backup or monitoring agent on the node does that. Any error, a late answer and a lazy unmount are accepted meanwhile.',
    needs: [dataPath, advertises('CreateVolume'), sharesMounts],
    after: [...MOUNT_STEPS, Owner.kept('mount')],
    catches: ['busy-target-is-wiped', 'busy-stage-is-wiped'],
    async run(t) {
      const volume = await t.volumes.shared('mount');
      const timeoutMs = await holdTimeFor(t, volume);
      const publication = await volume.publish();
      await publication.write('before');
      const steps = [
        await tearDownBusy(
          t,
          { path: publication.path, timeoutMs },
          'NodeUnpublishVolume',
          publication.unpublishRequest,
        ),
        volume.stagingPath &&
          (await tearDownBusy(
            t,
            { path: volume.stagingPath, timeoutMs },
            'NodeUnstageVolume',
            await volume.unstageRequest(),
          )),
      ];
      await volume.release();
      await volume.mustHold('before', 'after a teardown while its mount was busy');
      for (const violation of steps) if (violation) throw violation;
    },
  }),
  scenario({
    id: 'csi/dead-mount/busy-stage',
    title: 'Staging again replaces a dead mount that a process still has open',
    level: 'interop',
    source: {
      title: 'seaweedfs-csi-driver#305',
      url: 'https://github.com/seaweedfs/seaweedfs-csi-driver/issues/305',
    },
    impact: 'outage',
    consequence:
      'While any process holds on to the dead mount, no new pod on the node gets a volume that works.',
    advice: 'Detach a dead mount lazily (umount -l), and never ignore the error of an unmount.',
    about:
      'An error only warns, since the call may succeed once the process has gone. A late answer is accepted.',
    needs: [advertises('NodeStageVolume'), ...DEAD_MOUNT_NEEDS, sharesMounts],
    after: [...MOUNT_STEPS, 'csi/dead-mount/sets-up-again', 'csi/data/survives-unpublish'],
    catches: ['stage-ignores-busy-dead-mount', 'stage-fails-on-busy-dead-mount'],
    run: withDeadMounts(async (t, kill) => {
      const volume = await staged(t);
      const timeoutMs = await holdTimeFor(t, volume);
      const request = await volume.stageRequest();
      const path = (await kill([volume.stagingPath]))[0]!;
      const first = await callWhileOpen(t, { path, timeoutMs }, 'NodeStageVolume', request);
      // A driver that gives no answer, or asks for a retry, may still be waiting for the mount.
      const isFinal = first && !TRANSIENT.has(first.code);
      warnIfRefused(
        'NodeStageVolume',
        isFinal ? first : await t.csi.call('NodeStageVolume', request, ['OK']),
      );
      await t.node.access('list the mount that was staged again at', path, (files) => files.list(path));
      const publish = await volume.publishRequest();
      warnIfRefused('NodePublishVolume', await t.csi.call('NodePublishVolume', publish, ['OK']));
      await mustWork(t, volume.publishedBy(publish), 'from staging over a dead mount that was open');
    }),
  }),
];
