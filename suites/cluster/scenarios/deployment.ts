import { check, notAdvertised, notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario, type Scenario } from '../../../harness/model/scenario.js';
import { ControllerCapability } from '../../../harness/protocol/csi.js';
import { didYouMean } from '../../../harness/support/nearest.js';
import { canExpand, type Driver } from '../../../testbed/cluster/drivers.js';

import {
  podObstacles,
  registrationObstacles,
  registrations,
  type Obstacle,
} from '../../../testbed/cluster/readiness.js';
import { stepsOf } from '../../../testbed/cluster/timeline.js';
import { csiDocs, csiNodeObject, kubernetesDocs } from '../../../testbed/sources.js';

import { Claim } from '../claim.js';
import type { Context } from '../context.js';
import type { Fixture } from '../fixture.js';
import { forAnyVolume, REGISTERS } from '../for-each.js';

import { persistentVolumes, volumes } from '../sources.js';
import { NOT_MOUNTED, TestPod } from '../test-pod.js';

const PODS_START = 'cluster/deployment/pods-start';
const ATTACH_AGREES = 'cluster/deployment/attach-agrees';
const GETS_A_VOLUME = 'cluster/deployment/pod-gets-a-volume';

const deploying = csiDocs('Deploying a CSI Driver on Kubernetes', 'deploying');
const csiDriverObject = csiDocs('CSIDriver Object', 'csi-driver-object');

function failOn([first, ...others]: Obstacle[], expected: string, { deployment }: Context): void {
  if (!first) return;
  throw new Violation(expected, `that ${first.text}`, {
    steps: stepsOf(deployment.observer.timeline.about([first.name]), 0),
    log: first.log,
    findings: others.length > 0 ? others.map(({ text }) => ({ message: text })) : undefined,
  });
}

function failOnAny([first, ...others]: string[], expected: string): void {
  if (first)
    throw new Violation(expected, first, {
      findings: others.length > 0 ? others.map((message) => ({ message })) : undefined,
    });
}

async function answeringDrivers({ drivers, given }: Context): Promise<Driver[]> {
  if (drivers.size === 0) await given(REGISTERS);
  if (drivers.size === 0) throw notApplicable('no driver answers');
  return [...drivers.values()];
}

async function podWithAnyVolume(fixture: Fixture): Promise<TestPod> {
  const source = fixture.subject.storageClass ? await Claim.create(fixture) : 'inline';
  return (await TestPod.create(fixture, { mounts: { data: { source } } })).started();
}

export const deploymentScenarios: Scenario<Context>[] = [
  scenario({
    id: PODS_START,
    title: 'Each pod of the manifests becomes ready',
    source: deploying,
    impact: 'outage',
    consequence: 'The driver, or a part of it, never works after it is installed.',
    advice: "Mend what the pod's events and its log name.",
    about: 'A replica that finds no place on two nodes is accepted, as long as another one is ready.',
    phase: 'first',
    basic: true,
    catches: ['manifest-has-a-crashing-pod'],
    run: (context) => failOn(podObstacles(context.deployment), 'each pod to become ready', context),
  }),
  scenario({
    id: REGISTERS,
    title: 'The driver is registered on each node that runs its node plugin',
    source: csiNodeObject,
    impact: 'outage',
    consequence: "No pod on that node can mount the driver's volumes.",
    advice:
      "Mount the kubelet's plugins_registry in the registrar, and give it the socket's path on the node.",
    phase: 'first',
    basic: true,
    after: [PODS_START],
    catches: ['manifest-has-wrong-socket-path'],
    run(context) {
      failOn(registrationObstacles(context.deployment), 'the driver to be registered', context);
      return [...registrations(context.deployment)]
        .map(([name, nodes]) => `${name} on ${nodes.join(' and ')}`)
        .join(', ');
    },
  }),
  scenario({
    id: 'cluster/deployment/names-agree',
    title: 'Each CSIDriver and each class names a driver that runs',
    source: csiDriverObject,
    impact: 'outage',
    consequence: "Claims of such a class stay Pending, and such a CSIDriver's settings have no effect.",
    advice: 'Use the name that GetPluginInfo gives.',
    phase: 'first',
    catches: ['manifest-misnames-the-driver'],
    async run(context) {
      const names = (await answeringDrivers(context)).map(({ name }) => name);
      const { csiDrivers, storageClasses, snapshotClasses, attributeClasses } = context;
      const uses = [
        ...[...csiDrivers.keys()].map((name) => ['a CSIDriver', name]),
        ...storageClasses.map(({ metadata, provisioner }) => [
          `the StorageClass ${metadata.name}`,
          provisioner,
        ]),
        ...snapshotClasses.map(({ metadata, driver }) => [
          `the VolumeSnapshotClass ${metadata.name}`,
          driver,
        ]),
        ...attributeClasses.map(({ metadata, driverName }) => [
          `the VolumeAttributesClass ${metadata.name}`,
          driverName,
        ]),
      ].filter(([, name]) => !name!.includes('/')) as [string, string][];
      if (uses.length === 0) throw notApplicable('the manifests have no CSIDriver and no class');
      const wrong = uses.filter(([, name]) => !names.includes(name));
      failOnAny(
        wrong.map(([what, name]) => `${what} that names ${name}.${didYouMean(name, names)}`),
        `only the name ${names.join(' or ')}`,
      );
    },
  }),
  scenario({
    id: ATTACH_AGREES,
    title: "The CSIDriver's attachRequired agrees with the driver and its sidecars",
    source: csiDocs('Skip Kubernetes Attach and Detach', 'skip-attach'),
    impact: 'outage',
    consequence: 'Pods wait for an attachment that nothing makes, or mount a volume that was never attached.',
    advice:
      'Deploy the attacher and leave attachRequired on, or turn it off for a driver that attaches nothing.',
    about:
      'A driver that attaches nothing may still deploy the attacher. One that could attach, and has none, gets a warning.',
    phase: 'first',
    catches: ['manifest-skips-attach'],
    async run(context) {
      const persistent = (await answeringDrivers(context)).filter(
        ({ name, controller }) =>
          controller &&
          context.csiDrivers.get(name)?.spec.volumeLifecycleModes?.includes('Persistent') !== false,
      );
      if (persistent.length === 0) throw notAdvertised('persistent volumes, with a controller');
      for (const { name, controller, sidecars } of persistent) {
        const csiDriver = context.csiDrivers.get(name);
        const hasAttacher = sidecars.has('csi-attacher') || sidecars.has('other');
        const why = csiDriver ? 'its CSIDriver has attachRequired' : 'it has no CSIDriver';
        if (csiDriver?.spec.attachRequired !== false)
          check(hasAttacher, `an attacher for ${name}, since ${why}`, 'none');
        else if (controller!.includes(ControllerCapability.PUBLISH_UNPUBLISH_VOLUME))
          throw new Violation(`attachRequired for ${name}, which has PUBLISH_UNPUBLISH_VOLUME`, 'false', {
            warning: !sidecars.has('csi-attacher'),
          });
      }
    },
  }),
  scenario({
    id: 'cluster/deployment/promises-are-served',
    title: 'What a class or the CSIDriver offers has the capability and the sidecar that it takes',
    source: csiDocs('Kubernetes CSI Sidecar Containers', 'sidecar-containers'),
    impact: 'outage',
    consequence: 'Kubernetes accepts a claim, an expansion or a snapshot that nothing ever carries out.',
    advice: 'Deploy the sidecar that is named, or take the offer out of the class or the CSIDriver.',
    phase: 'first',
    catches: ['manifest-lacks-the-resizer'],
    async run(context) {
      const { storageClasses, snapshotClasses, attributeClasses, csiDrivers } = context;
      // A sidecar that we do not know may do any of this.
      const drivers = (await answeringDrivers(context)).filter(
        ({ sidecars, controller }) => controller && !sidecars.has('other'),
      );
      const promises = drivers.flatMap((driver) => {
        const { name, sidecars, controller } = driver;
        const classes = storageClasses.filter(({ provisioner }) => provisioner === name);
        const serves = (
          sidecar: Parameters<typeof sidecars.has>[0],
          capability: ControllerCapability,
        ): string | false =>
          sidecars.has(sidecar)
            ? !controller!.includes(capability) && `the driver lacks ${ControllerCapability[capability]}`
            : `there is no ${sidecar}`;
        const { CREATE_DELETE_VOLUME, CREATE_DELETE_SNAPSHOT, MODIFY_VOLUME, GET_CAPACITY, EXPAND_VOLUME } =
          ControllerCapability;
        const noCapacity =
          !sidecars.get('csi-provisioner')?.isOn('enable-capacity') && 'no provisioner has --enable-capacity';
        return [
          [classes.length > 0, 'a StorageClass', serves('csi-provisioner', CREATE_DELETE_VOLUME)],
          [
            classes.some((one) => one.allowVolumeExpansion),
            'allowVolumeExpansion',
            !canExpand(driver) && serves('csi-resizer', EXPAND_VOLUME),
          ],
          [
            snapshotClasses.some((one) => one.driver === name),
            'a VolumeSnapshotClass',
            serves('csi-snapshotter', CREATE_DELETE_SNAPSHOT),
          ],
          [
            attributeClasses.some((one) => one.driverName === name),
            'a VolumeAttributesClass',
            serves('csi-resizer', MODIFY_VOLUME),
          ],
          [
            csiDrivers.get(name)?.spec.storageCapacity,
            'storageCapacity',
            noCapacity || serves('csi-provisioner', GET_CAPACITY),
          ],
        ].filter(([isMade]) => isMade) as [true, string, string | false][];
      });
      if (promises.length === 0)
        throw notApplicable('the manifests offer nothing that takes a standard sidecar');
      failOnAny(
        promises.flatMap(([, what, lack]) => (lack ? `${what}, although ${lack}` : [])),
        'only offers that are served',
      );
    },
  }),
  forAnyVolume({
    id: GETS_A_VOLUME,
    title: 'A pod with a new volume starts',
    source: persistentVolumes('Lifecycle of a volume and claim'),
    impact: 'outage',
    consequence: 'No workload can use the driver.',
    advice: 'Mend the first step of the timeline that goes wrong.',
    about: 'Where the manifests have no StorageClass, it uses one with no parameters.',
    phase: 'first',
    basic: true,
    after: [PODS_START, ATTACH_AGREES],
    catches: ['mounts-for-no-pod'],
    async run(fixture) {
      await podWithAnyVolume(fixture);
    },
  }),
  forAnyVolume({
    id: 'cluster/deployment/mounts-reach-the-node',
    title: 'What the driver mounts in its container is mounted on the node',
    source: volumes('Mount propagation'),
    ...NOT_MOUNTED,
    about:
      'A link is accepted in place of a mount, and so is an inline volume for which the driver mounts nothing.',
    phase: 'first',
    basic: true,
    after: [PODS_START, GETS_A_VOLUME],
    catches: ['manifest-lacks-mount-propagation'],
    async run(fixture) {
      const pod = await podWithAnyVolume(fixture);
      if (!fixture.subject.storageClass && pod.hasKubeletsFolder && !pod.mountsOnNode[0] && !pod.mounter)
        throw notApplicable('the driver mounts nothing for an inline volume');
      await pod.mustHaveItsVolumes();
    },
  }),
  scenario({
    id: 'cluster/deployment/nothing-is-forbidden',
    title: 'The API server forbids no request of a service account',
    source: kubernetesDocs('Using RBAC Authorization', 'reference/access-authn-authz/rbac/'),
    impact: 'outage',
    consequence: 'What needs that request never happens, and only a log line says why.',
    advice: "Add the verb and the resource to the account's role.",
    about: 'It judges the audit log of the whole run. A stand-in makes the requests of the real sidecar.',
    phase: 'review',
    catches: ['manifest-lacks-a-permission'],
    async run({ deployment: { audit } }) {
      if (!audit) throw notApplicable('RBAC is off');
      await audit.read();
      if (audit.requests === 0) throw notApplicable('no service account made a request');
      failOnAny(
        [...audit.forbidden].map((sentence) => `that ${sentence}`),
        'each request to be allowed',
      );
      return `${audit.requests} requests`;
    },
  }),
];
