import { keyOf } from '../../../fakes/api-server/objects.js';
import { notApplicable } from '../../../harness/model/outcomes.js';
import type { Cost } from '../../../harness/model/result.js';
import { allEnded } from '../../../harness/support/pool.js';
import type { ClusterNode } from '../../../testbed/cluster/node.js';
import { sidecarIn } from '../../../testbed/cluster/observer.js';
import {
  deployedPods,
  podObstacles,
  registrationObstacles,
  type Pod,
} from '../../../testbed/cluster/readiness.js';
import type { RunningContainer } from '../../../testbed/containers/running-container.js';
import { csiSpec, kubernetesDocs } from '../../../testbed/sources.js';
import { Claim } from '../claim.js';
import type { Fixture } from '../fixture.js';
import { forEachClass, type Definition } from '../for-each.js';
import { joinOutage, type Outage } from '../kubelet-outage.js';
import { filledVolume, type Filled } from '../steps.js';
import { TestPod } from '../test-pod.js';
import { mustHaveJournal, Writer } from '../writer.js';
import { needPersistence, otherNodeFor } from './volumes.js';

interface Workload extends Filled {
  fixture: Fixture;
  node: ClusterNode;
  /** In the phase `destructive`, whose scenarios share one restart of the kubelet. */
  outage?: Outage;
}

interface Disruption
  extends Omit<Definition, 'run' | 'impact' | 'consequence'>, Partial<Pick<Cost, 'impact' | 'consequence'>> {
  /** The pod is to go on writing through it. */
  sparesThePod?: boolean;
  needsTwoNodes?: boolean;
  /** Gives the node for the next pod, where that is another. */
  disrupt(workload: Workload): Promise<string | void>;
}

const OUT_OF_SERVICE = {
  key: 'node.kubernetes.io/out-of-service',
  value: 'nodeshutdown',
  effect: 'NoExecute',
};

/** Those of the pods that have a sidecar. A backend that runs in the cluster is left alone. */
function driverContainers({ context }: Fixture): RunningContainer[] {
  const running = context.deployment.nodes
    .flatMap(({ containers }) => containers)
    .filter(({ isRunning }) => isRunning);
  const found = running.filter(({ pod }) =>
    running.some((other) => other.pod.uid === pod.uid && sidecarIn(other)),
  );
  if (found.length === 0)
    throw notApplicable("no pod has a standard sidecar, which would show that it is the driver's");
  return found;
}

async function kill(fixture: Fixture, containers: RunningContainer[]): Promise<void> {
  fixture.step(`kill the containers ${containers.map(({ label }) => label).join(', ')}`);
  await allEnded(containers.map((container) => container.stop('scenario')));
}

/** A successor would otherwise wait until they run out, which some charts set to minutes. */
async function endLeasesOf({ cluster }: Fixture, pods: Pod[]): Promise<void> {
  const holders = pods.map(({ metadata, spec }) => (spec?.hostNetwork ? spec.nodeName! : metadata.name));
  for (const { metadata, spec } of await cluster.list('Lease'))
    if (
      metadata.namespace !== 'kube-node-lease' &&
      holders.some((name) => spec?.holderIdentity?.includes(name))
    )
      await cluster.delete('Lease', keyOf(metadata));
}

async function whileKubeletIsDown(
  { fixture, node, outage }: Workload,
  change?: () => Promise<void>,
): Promise<void> {
  const meanwhile = async (): Promise<void> => {
    fixture.step(`kill the kubelet of ${node.name}`);
    await change?.();
    fixture.step('start the kubelet again');
  };
  await outage!.takePart({ node, meanwhile });
}

const runningPods = ({ context: { deployment } }: Fixture): number =>
  new Set(
    deployment.nodes.flatMap(({ containers }) =>
      containers.filter((one) => one.isRunning && sidecarIn(one)).map(({ pod }) => pod.uid),
    ),
  ).size;

async function runDisruption(
  fixture: Fixture,
  { disrupt, sparesThePod, phase }: Disruption,
  outage?: Outage,
): Promise<void> {
  const { deployment, expectedOutages, ledger } = fixture.context;
  // So that the disruption hits no clean-up of another scenario.
  const quiet = phase === 'normal' ? undefined : ledger.awaitQuiet(fixture.context);
  const [filled] = await Promise.all([filledVolume(fixture), quiet]);
  const { claim, pod, path, data } = filled;
  const writer = await Writer.start(fixture, pod);
  let lines = await writer.mustGoOn();
  const obstacles = (): string[] =>
    [...podObstacles(deployment), ...registrationObstacles(deployment)].map(({ text }) => text);
  const [podsBefore, obstaclesBefore] = [runningPods(fixture), obstacles().length];
  const period = { from: performance.now(), to: Infinity };
  if (phase !== 'normal') expectedOutages.push(period);
  let node: string;
  try {
    node = (await disrupt({ ...filled, fixture, node: pod.node, outage })) ?? pod.node.name;
    const isBack = (): boolean => runningPods(fixture) >= podsBefore && obstacles().length <= obstaclesBefore;
    await fixture.until("the driver's pods to be ready again", isBack, {
      seen: () => `that ${obstacles()[0] ?? 'one is missing'}`,
    });
  } finally {
    period.to = performance.now();
  }
  if (sparesThePod) lines = await writer.mustGoOn();
  // The new claim shows that the controller works too.
  const fresh = await Claim.create(fixture, fixture.nodes.length > 1 ? await fixture.nearItsPod() : {});
  if (pod.object) await pod.requestDeletion();
  await pod.gone();
  await claim.released();
  const next = await TestPod.start(fixture, { mounts: { data: claim, fresh }, node });
  await next.mustHave(path, data, 'what was written before the disruption');
  await mustHaveJournal(next, lines);
}

const disruption = (definition: Disruption): ReturnType<typeof forEachClass> =>
  forEachClass({
    impact: 'data-loss',
    consequence: 'An everyday mishap costs a running workload its data, or keeps it from coming back.',
    phase: 'last',
    ...definition,
    async run(fixture) {
      needPersistence(fixture);
      if (definition.needsTwoNodes && fixture.nodes.length < 2)
        throw notApplicable('the driver runs on only one node');
      const outage = definition.phase === 'destructive' ? joinOutage(fixture.context.deployment) : undefined;
      await runDisruption(fixture, definition, outage).finally(() => outage?.leave());
    },
  });

const restarts = { source: csiSpec('NodePublishVolume'), catches: ['formats-at-each-publish'] };
const TAKE_REPEATS =
  'Answer a repeated stage or publish with OK and no change, and tear down from the request alone.';
const KEEP_STATE =
  "Keep what a mount needs, such as a FUSE process or a record, outside the driver's container.";

export const disruptionScenarios = [
  disruption({
    id: 'cluster/disruption/pod-is-force-deleted',
    title: 'The volume of a force-deleted pod is unmounted, and the next pod finds its data',
    ...restarts,
    advice: TAKE_REPEATS,
    phase: 'normal',
    disrupt: ({ pod }) => pod.requestDeletion({ force: true }),
  }),
  disruption({
    id: 'cluster/disruption/driver-pods-are-replaced',
    title: "A pod goes on writing while the driver's pods are replaced",
    ...restarts,
    consequence: 'Each upgrade of the driver breaks the volumes that are in use.',
    advice: KEEP_STATE,
    catches: ['empties-volumes-at-start'],
    sparesThePod: true,
    async disrupt({ fixture }) {
      const uids = driverContainers(fixture).map(({ pod }) => pod.uid);
      const current = (): Pod[] =>
        deployedPods(fixture.context.deployment).filter(
          ({ metadata }) => uids.includes(metadata.uid!) && metadata.ownerReferences,
        );
      const pods = current();
      if (pods.length === 0) throw notApplicable("nothing would replace the driver's pods");
      fixture.step(`delete the pods ${pods.map(({ metadata }) => metadata.name).join(', ')}`);
      for (const { metadata } of pods)
        await fixture.cluster.delete('Pod', keyOf(metadata), { gracePeriodSeconds: 2 });
      await fixture.until("the driver's old pods to be gone", () => current().length === 0);
      await endLeasesOf(fixture, pods);
    },
  }),
  disruption({
    id: 'cluster/disruption/driver-is-killed',
    title: "A pod goes on writing while the driver's containers are killed and come back",
    ...restarts,
    advice: KEEP_STATE,
    catches: ['empties-volumes-at-start'],
    sparesThePod: true,
    disrupt: ({ fixture }) =>
      kill(
        fixture,
        driverContainers(fixture).filter((container) => !sidecarIn(container)),
      ),
  }),
  disruption({
    id: 'cluster/disruption/sidecars-are-killed',
    title: 'A pod goes on writing while the sidecars are killed and come back',
    ...restarts,
    advice: TAKE_REPEATS,
    sparesThePod: true,
    disrupt: ({ fixture }) => kill(fixture, driverContainers(fixture).filter(sidecarIn)),
  }),
  disruption({
    id: 'cluster/disruption/kubelet-restarts',
    title: 'A pod goes on writing while its kubelet restarts',
    ...restarts,
    advice: TAKE_REPEATS,
    phase: 'destructive',
    sparesThePod: true,
    async disrupt(workload) {
      const { fixture, pod } = workload;
      const since = performance.now();
      await whileKubeletIsDown(workload);
      const isRepeated = (): boolean =>
        fixture.entries.some(
          ({ at, action, about }) =>
            at > since && action.startsWith('NodePublish') && about?.includes(pod.uid),
        );
      // It is the repeat that does the harm. An older kubelet sends none.
      await fixture.poll(isRepeated, Math.min(fixture.context.timeoutMs, 15_000));
    },
  }),
  ...[false, true].map((force) =>
    disruption({
      id: `cluster/disruption/pod-is-${force ? 'force-' : ''}deleted-unseen`,
      title: `A pod that is ${force ? 'force-' : ''}deleted while its kubelet is down is cleaned up, and the next pod finds its data`,
      ...restarts,
      advice: TAKE_REPEATS,
      phase: 'destructive',
      disrupt: (workload) => whileKubeletIsDown(workload, () => workload.pod.requestDeletion({ force })),
    }),
  ),
  disruption({
    id: 'cluster/disruption/node-reboots',
    title: 'After its node has lost power, a pod comes back with all that it had synced',
    ...restarts,
    advice: 'Stage and publish again where the mount is gone, whatever your own records say.',
    async disrupt({ fixture, node, pod, path, data }) {
      fixture.step(`power ${node.name} off and on`);
      await node.powerOff();
      await node.boot();
      await (await pod.running()).mustHave(path, data, 'what was written before the reboot');
    },
  }),
  disruption({
    id: 'cluster/disruption/node-dies',
    title: 'When its node dies, a volume moves to the other node with all that was synced',
    ...restarts,
    source: kubernetesDocs(
      'Non-graceful node shutdown',
      'concepts/cluster-administration/node-shutdown/#non-graceful-node-shutdown',
    ),
    advice: 'Detach from a node that is gone with no unpublish and no unstage, and attach to the next.',
    about:
      'As an administrator would, it marks the node out of service and deletes its pods. The node then comes back.',
    needsTwoNodes: true,
    async disrupt(workload) {
      const { fixture, node, claim, pod, path, data } = workload;
      const { cluster, context } = fixture;
      const other = otherNodeFor(fixture, workload);
      fixture.step(`power ${node.name} off, and mark it out of service`);
      await node.powerOff();
      try {
        await cluster.patchStatus('Node', node.name, { conditions: [{ type: 'Ready', status: 'Unknown' }] });
        await cluster.patch('Node', node.name, { spec: { taints: [OUT_OF_SERVICE] } });
        const lost = deployedPods(context.deployment).filter(
          ({ metadata, spec }) => spec?.nodeName === node.name && metadata.ownerReferences,
        );
        for (const { metadata } of lost)
          await cluster.delete('Pod', keyOf(metadata), { gracePeriodSeconds: 0 });
        await endLeasesOf(fixture, lost);
        await pod.requestDeletion({ force: true });
        const moved = await TestPod.start(fixture, { mounts: { data: claim }, node: other });
        await moved.mustHave(path, data, 'what was written on the dead node');
        await moved.requestDeletion();
      } finally {
        await node.boot();
        await cluster.patch('Node', node.name, { spec: { taints: null } });
      }
      return other;
    },
  }),
];
