import type { ObjectOf } from '../../fakes/api-server/kinds.js';
import { CannotRun, UsageError } from '../../harness/model/outcomes.js';
import type { RunTools, Session } from '../../harness/model/suite.js';
import { ControllerCapability } from '../../harness/protocol/csi.js';
import { startDeployment, type Deployment } from '../../testbed/cluster/deployment.js';
import { askDrivers, canExpand, type Driver } from '../../testbed/cluster/drivers.js';
import { registrations, requireImages, untilReady } from '../../testbed/cluster/readiness.js';
import type { Context, Shared, Subject } from './context.js';
import { describeObject, Ledger } from './ledger.js';
import type { ClusterSettings } from './suite.js';

/** Scenarios mostly wait for Kubernetes. Each has one pod at a time for each class. */
const PODS_AT_ONCE = 20;
/** What a failed scenario has left may never go. */
const LAST_CHANCE_MS = 10_000;

/** The manifests' classes of a driver, or else one with no parameters. */
async function classesOf(
  driver: Driver,
  all: ObjectOf<'StorageClass'>[],
  { cluster }: Deployment,
): Promise<ObjectOf<'StorageClass'>[]> {
  const own = all.filter(({ provisioner }) => provisioner === driver.name);
  const provisions =
    driver.controller?.includes(ControllerCapability.CREATE_DELETE_VOLUME) &&
    driver.sidecars.has('csi-provisioner');
  if (own.length > 0 || !provisions) return own;
  const isNodeLocal = driver.sidecars.get('csi-provisioner')!.isOn('node-deployment');
  const made: ObjectOf<'StorageClass'> = await cluster.create({
    kind: 'StorageClass',
    metadata: { name: `kubeproof.${driver.name.toLowerCase()}` },
    provisioner: driver.name,
    volumeBindingMode: isNodeLocal ? 'WaitForFirstConsumer' : 'Immediate',
    allowVolumeExpansion: canExpand(driver),
  });
  return [made];
}

export async function openSession(settings: ClusterSettings, run: RunTools): Promise<Session<Context>> {
  const { stated, patience: patienceMs, isMock = false } = settings;
  const timeoutMs = Math.max(run.timeoutMs, (run.isDefaultTimeout && stated?.timeoutMs) || 0);
  const deadline = { timeoutMs, signal: run.signal };
  const start = performance.now();
  const deployment = await startDeployment(settings, run);
  const { cluster } = deployment;
  const clusterMs = performance.now() - start;
  if ((await untilReady(deployment, deadline, patienceMs)) === 'late' && isMock)
    throw new CannotRun("the mock's pods did not become ready in time");
  requireImages(deployment);
  const readyMs = performance.now() - start;

  const drivers = await askDrivers(deployment, deadline);
  const registered = [...drivers.values()].filter(({ name }) => registrations(deployment).has(name));
  const tested = registered.filter(({ name }) => name === (stated?.name ?? name));
  if (tested.length === 0 && registered.length > 0)
    throw new UsageError(
      `${settings.testdriver} is for the driver ${stated!.name}, but the manifests have ${registered.map(({ name }) => name).join(', ')}`,
    );
  const csiDrivers = new Map(
    (await cluster.list('CSIDriver')).map((object) => [object.metadata.name, object]),
  );
  const storageClasses = await cluster.list('StorageClass');
  if (stated?.className && !storageClasses.some(({ metadata }) => metadata.name === stated.className))
    throw new UsageError(
      `${settings.testdriver} names the StorageClass ${stated.className}, which is not among the manifests`,
    );
  const classes: Subject[] = [];
  for (const driver of tested)
    for (const storageClass of await classesOf(driver, storageClasses, deployment))
      if (storageClass.metadata.name === (stated?.className ?? storageClass.metadata.name))
        classes.push({ label: `class ${storageClass.metadata.name}`, driver, storageClass });
  const inline = tested
    .filter(({ name }) => csiDrivers.get(name)?.spec.volumeLifecycleModes?.includes('Ephemeral'))
    .map((driver) => ({ label: `inline volumes of ${driver.name}`, driver }));

  const ledger = await Ledger.open(deployment);
  const shared: Shared = {
    deployment,
    ledger,
    drivers,
    csiDrivers,
    storageClasses,
    snapshotClasses: await cluster.list('VolumeSnapshotClass'),
    attributeClasses:
      Number(deployment.controlPlane.version.split('.')[1]) >= 34
        ? await cluster.list('VolumeAttributesClass')
        : [],
    subjects: { classes, inline },
    stated,
    volumeBytes:
      settings.volumeSize ??
      Math.min(Math.max(2 ** 30, stated?.leastBytes ?? 0), stated?.mostBytes ?? Infinity),
    isSizeGiven: settings.volumeSize !== undefined,
    manyPods: settings.pods ?? 10,
    timeoutMs,
    patienceMs,
    isMock,
    expectedOutages: [{ from: 0, to: performance.now() }],
    driverNodes: new Map(),
  };
  run.describe({
    name: tested.map(({ name }) => name).join(', ') || undefined,
    version: tested[0]?.version,
    facts: {
      classes: classes.map(({ storageClass }) => storageClass!.metadata.name),
      'cluster ready after (ms)': Math.round(clusterMs),
      'driver ready after (ms)': Math.round(readyMs),
    },
    tables: [deployment.parts()],
  });
  // With no signal: after Ctrl-C too, the volumes have to leave the backend.
  run.defer(async () => {
    await ledger.awaitQuiet({ timeoutMs });
    // The mock's backend goes with the cluster.
    const left = await ledger.settle({ timeoutMs: isMock ? 0 : Math.min(timeoutMs, LAST_CHANCE_MS) });
    const inBackend = left.filter(
      ({ kind }) => kind === 'PersistentVolume' || kind === 'VolumeSnapshotContent',
    );
    run.describe({ tables: [deployment.parts()], leftovers: inBackend.map(describeObject) });
    requireImages(deployment);
  });
  return {
    jobs: Math.ceil(PODS_AT_ONCE / Math.max(classes.length, 1)),
    context: (tools) => ({ ...shared, ...tools }),
  };
}
