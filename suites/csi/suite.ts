import { statSync } from 'node:fs';
import { parseEndpoint } from '../../harness/grpc/endpoint.js';
import { Skip, UsageError } from '../../harness/model/outcomes.js';
import type { Suite } from '../../harness/model/suite.js';
import { flagName } from '../../harness/options/spec.js';
import { checkPlaceholders } from '../../harness/process/placeholders.js';
import { secretsInCommand, secretsInMountOptions, secretsInParameter } from '../../harness/secrets/parts.js';
import { splitCommand } from '../../harness/support/shell-words.js';
import { deploymentOptions, findClusterPrograms, planDeployment } from '../../testbed/cluster/options.js';
import { planExploration } from './explore/plan.js';
import { checkLabelFilter, ginkgoFlags } from './ginkgo-flags.js';
import type { Inputs } from './input-files.js';
import { givenParameters, options, type CsiOptions } from './options.js';

async function readInputs({
  secrets,
  wrongSecrets,
  parameters,
  mutableParameters,
  snapshotParameters,
  csiDriver,
}: CsiOptions): Promise<Inputs> {
  if (!(secrets ?? wrongSecrets ?? parameters ?? mutableParameters ?? snapshotParameters ?? csiDriver))
    return {};
  const { readClass, readCsiDriver, readSecrets } = await import('./input-files.js');
  const read = <Content>(file: string | undefined, reader: (file: string) => Content): Content | undefined =>
    file === undefined ? undefined : reader(file);
  return {
    secrets: read(secrets, readSecrets),
    wrongSecrets: read(wrongSecrets, readSecrets),
    ...read(parameters, (file) => readClass(file, 'StorageClass')),
    ...(csiDriver !== undefined && { csiDriver: readCsiDriver(csiDriver) }),
    mutableParameters: read(mutableParameters, (file) => readClass(file, 'VolumeAttributesClass').parameters),
    snapshotParameters: read(snapshotParameters, (file) => readClass(file, 'VolumeSnapshotClass').parameters),
  };
}

/** A deployment says itself where the driver is, and how its node is reached. */
function checkDeployment(settings: CsiOptions): void {
  const { manifests, command, endpoint, controllerEndpoint, nodeExec, mountDir, stagingDir } = settings;
  const stray = Object.keys(deploymentOptions).find((key) => settings[key as keyof CsiOptions] !== undefined);
  if (!manifests && stray) throw new UsageError(`--${flagName(stray)} goes only with --manifests`);
  if (!manifests) return;
  if (command[0] ?? endpoint ?? controllerEndpoint ?? nodeExec ?? mountDir ?? stagingDir)
    throw new UsageError(
      '--manifests does not go with a command, an endpoint, --node-exec or folders on the node',
    );
  const programs = findClusterPrograms(settings);
  if (programs instanceof Skip) throw new UsageError(programs.message);
}

function checkUsage(settings: CsiOptions): void {
  const { command, endpoint, controllerEndpoint, size, expandSize, nodeExec, manifests, upgradeFrom } =
    settings;
  checkDeployment(settings);
  if (command.length === 0 && !endpoint && !controllerEndpoint && !manifests) {
    throw new UsageError('name a driver: --endpoint ADDR for a running one, or -- COMMAND… to launch one');
  }
  for (const address of [endpoint, controllerEndpoint]) if (address) parseEndpoint(address);
  const earlier = splitCommand(upgradeFrom ?? '');
  if (upgradeFrom !== undefined && (command.length === 0 || earlier.length === 0))
    throw new UsageError(
      '--upgrade-from needs a command, and a driver that kubeproof launches (-- COMMAND…)',
    );
  checkPlaceholders([...command, ...earlier], ['endpoint', 'socket', 'controller-endpoint', 'dir']);
  if (size && expandSize && expandSize <= size) throw new UsageError('--expand-size must be above --size');
  if (nodeExec !== undefined && splitCommand(nodeExec).length === 0)
    throw new UsageError('--node-exec is empty');
}

function checkEvents({
  command,
  noSandbox,
  nodeExec,
  freshRoot,
  keep = [],
  breakBackend,
  mendBackend,
}: CsiOptions): void {
  if (freshRoot && (command.length === 0 || noSandbox || nodeExec !== undefined))
    throw new UsageError('--fresh-root needs a driver that kubeproof launches in its sandbox');
  if (keep.length > 0 && !freshRoot) throw new UsageError('--keep goes only with --fresh-root');
  for (const folder of keep)
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      throw new UsageError(`--keep: ${folder} is no folder`);
  if (!breakBackend?.trim() !== !mendBackend?.trim())
    throw new UsageError('give both --break-backend and --mend-backend');
}

export const suite: Suite<typeof options> = {
  name: 'csi',
  summary: 'test a CSI driver, running or launched',
  options,
  ...ginkgoFlags,
  takes: {
    command:
      'a driver to launch. It gets CSI_ENDPOINT, and {endpoint}, {socket}, {dir} and {controller-endpoint} are replaced',
  },
  module: new URL('./modes.js', import.meta.url),
  async plan(settings) {
    checkUsage(settings);
    checkEvents(settings);
    checkLabelFilter(settings.sanityLabelFilter);
    const inputs = await readInputs(settings);
    const deployment = settings.manifests && (await planDeployment(settings));
    const exploration = await planExploration(settings);
    const { command, noSandbox, nodeExec, cleanUp } = settings;
    if (cleanUp && exploration) throw new UsageError('--clean-up does not go with --explore or --replay');
    // The flags of the run that is to be cleaned up may all be given again.
    const { profile, sanityFocus, sanitySkip }: Partial<CsiOptions> = cleanUp ? {} : settings;
    // A node that is reached by a command may be a process of the host, which a sandbox would hide.
    const sandboxed = command.length > 0 && !noSandbox && nodeExec === undefined;
    return {
      mode: cleanUp ? 'clean-up' : exploration ? 'explore' : 'driver',
      sandbox: sandboxed ? { network: 'host', required: settings.freshRoot === true } : deployment?.sandbox,
      profile,
      selectsAll: cleanUp,
      strictImpacts: settings.profile === 'kubernetes' ? ['data-loss', 'exposure', 'leak'] : [],

      ...((sanityFocus ?? sanitySkip) &&
        (await import('./sanity-specs.js')).selectBySpecs(sanityFocus, sanitySkip)),
      secrets: [
        ...[inputs.secrets, inputs.wrongSecrets].flatMap((byCall) =>
          Object.values(byCall ?? {}).flatMap((map) => Object.values(map)),
        ),
        ...secretsInMountOptions(inputs.mountFlags),
        ...givenParameters(settings, inputs).flatMap(({ key, value }) => secretsInParameter(key, value)),
        ...secretsInCommand(splitCommand(settings.upgradeFrom ?? '')),
        ...(deployment?.secrets ?? []),
      ],
      settings: { inputs, fsType: settings.fsType ?? inputs.fsType, ...exploration, ...deployment?.settings },
    };
  },
};
