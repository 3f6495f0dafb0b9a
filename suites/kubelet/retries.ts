import { once } from 'node:events';
import { METHOD_OF, type VolumeStep } from '../../fakes/node-plugin/calls.js';
import { GrpcError } from '../../harness/grpc/status.js';
import { check } from '../../harness/model/outcomes.js';
import { scenario, type Scenario } from '../../harness/model/scenario.js';
import { csiSpec } from '../../testbed/sources.js';
import type { Pod } from '../../testbed/kubelet/node.js';
import type { Context } from './context.js';
import { OWNER_OF, Volume } from './volume.js';

/** What the plugin does to a call in place of serving it. */
type Disruption = (context: Context, volume: Volume, abandoned: AbortSignal) => Promise<never>;

/** A released kubelet gives up on a call, or on a pod's volume, after two minutes. */
const LONGEST_WAIT_MS = 150_000;

const busy: Disruption = () =>
  Promise.reject(new GrpcError('ABORTED', 'an operation is pending for this volume'));

const timeout: Disruption = async ({ realTimeouts }, _volume, abandoned) => {
  if (realTimeouts && !abandoned.aborted) await once(abandoned, 'abort');
  throw new GrpcError('DEADLINE_EXCEEDED', 'the storage system did not answer in time');
};

const crash: Disruption = async ({ step }, { plugin }) => {
  step({ action: 'restart the plugin during the call' });
  await plugin.csi.close();
  await plugin.openCsiSocket();
  throw new GrpcError('UNAVAILABLE', 'the plugin has restarted');
};

const patienceFor = ({ realTimeouts, timeoutMs }: Context): number =>
  timeoutMs + (realTimeouts ? LONGEST_WAIT_MS : 0);

/** Takes a volume as far as its first call of `step`. The first `times` such calls are disrupted. */
async function reach(
  context: Context,
  step: VolumeStep,
  disrupt: Disruption,
  times: number,
): Promise<[Volume, Pod]> {
  const volume: Volume = await Volume.create(context, {
    async intercept(call, abandoned) {
      if (call.step === step && volume.calls(step).length <= times) await disrupt(context, volume, abandoned);
    },
  });
  const isTearDown = step === 'unpublish' || step === 'unstage';
  const pod = isTearDown ? (await volume.startPod()).pod : await volume.addPod();
  if (isTearDown) await volume.deletePod(pod);
  await context.given(OWNER_OF[step], () => volume.until(METHOD_OF[step], () => volume.calls(step)[0]));
  return [volume, pod];
}

const NEXT_CALL_RULES = { stage: 'stage-before-publish', unpublish: 'unpublish-before-unstage' } as const;

async function isRetried(context: Context, step: VolumeStep, disrupt: Disruption): Promise<void> {
  const [volume, pod] = await reach(context, step, disrupt, 1);
  // A kubelet that takes the failure for a success goes on to the next call, or starts the container.
  const rule = step === 'stage' || step === 'unpublish' ? NEXT_CALL_RULES[step] : undefined;
  const isSettled = (): unknown =>
    volume.successOf(step) ??
    (rule ? volume.violationOf(rule) : step === 'publish' && context.node.containerOf(pod));
  await volume.until(`${METHOD_OF[step]} to be tried again`, isSettled, patienceFor(context));
  if (rule) await volume.checkRule(rule);
  await context.given(OWNER_OF.publish, () =>
    check(volume.successOf(step), 'the container to wait for a successful NodePublishVolume', 'it run'),
  );
}

const STEPS = Object.keys(METHOD_OF) as VolumeStep[];

const afterError = (step: VolumeStep): Scenario<Context> =>
  scenario({
    id: `kubelet/retry/${step}-after-error`,
    title: `${METHOD_OF[step]} is tried again after ABORTED, and nothing builds on the failed call`,
    level: 'interop',
    source: csiSpec('Error Scheme'),
    impact: 'outage',
    consequence: `One ABORTED from ${METHOD_OF[step]} leaves a pod or its volume stuck.`,
    advice: 'Treat a call that failed as not done, and repeat it with a back-off.',
    group: 'does not repeat a call that ended in ABORTED',
    catches: ['gives-up-after-error'],
    run: (context) => isRetried(context, step, busy),
  });

const afterTimeout = (step: VolumeStep): Scenario<Context> =>
  scenario({
    id: `kubelet/retry/${step}-after-timeout`,
    title: `${METHOD_OF[step]} is tried again after a timeout, and nothing builds on the failed call`,
    level: 'interop',
    source: csiSpec('Timeouts'),
    impact: 'outage',
    consequence: `One slow ${METHOD_OF[step]} leaves a pod or its volume stuck.`,
    advice: 'Treat a call that timed out as not done, and repeat it with a back-off.',
    group: 'does not repeat a call that timed out',
    about: 'The plugin answers DEADLINE_EXCEEDED. With --real-timeouts it hangs until the kubelet gives up.',
    catches: ['takes-timeout-for-success'],
    run: (context) => isRetried(context, step, timeout),
  });

const undone = (step: 'stage' | 'publish'): Scenario<Context> =>
  scenario({
    id: `kubelet/retry/${step}-undone-after-timeout`,
    title: `A ${METHOD_OF[step]} that timed out is undone when the pod is deleted`,
    level: 'interop',
    source: csiSpec('Timeouts'),
    impact: 'leak',
    consequence: `A mount that a slow ${METHOD_OF[step]} made stays on the node after its pod is gone.`,
    advice: 'Count a volume as possibly mounted after a timeout, and undo it when its pod goes.',
    group: 'does not undo a call that timed out',
    about:
      'The call may have taken effect, so the kubelet has to unstage or unpublish the volume all the same.',
    catches: ['no-undo-after-timeout'],
    async run(context) {
      const undo = `un${step}` as const;
      const [volume, pod] = await reach(context, step, timeout, Infinity);
      await volume.deletePod(pod);
      const isUndone = (): boolean => volume.successOf(undo) !== undefined;
      // Older kubelets attend to the deletion only when their wait for the volume has run out.
      await context.node.until(
        () => isUndone() || context.node.isGone(pod),
        patienceFor(context) + LONGEST_WAIT_MS,
      );
      await context.given(OWNER_OF[undo], () =>
        volume.until(`${METHOD_OF[undo]} after the timeout`, isUndone, patienceFor(context)),
      );
    },
  });

export const retryScenarios: Scenario<Context>[] = [
  ...STEPS.map(afterError),
  ...STEPS.map(afterTimeout),
  scenario({
    id: 'kubelet/retry/after-lost-connection',
    title: 'A call is tried again after the plugin restarted during it',
    level: 'interop',
    source: csiSpec('NodeStageVolume'),
    impact: 'outage',
    consequence: 'A pod never starts if its driver restarts while the volume is being staged.',
    advice: 'Dial the plugin again after UNAVAILABLE, and repeat the call.',
    catches: ['gives-up-after-lost-connection'],
    run: (context) => isRetried(context, 'stage', crash),
  }),
  undone('stage'),
  undone('publish'),
];
