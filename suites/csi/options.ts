import type { Settings } from '../../harness/model/suite.js';
import {
  choice,
  duration,
  flag,
  integer,
  pairs,
  path,
  repeatable,
  size,
  text,
  under,
  type OptionSpec,
} from '../../harness/options/spec.js';
import type { MountEntry } from '../../harness/sandbox/mount-table.js';
import { deploymentOptions, type DeploymentSettings } from '../../testbed/cluster/options.js';
import type { Inputs } from './input-files.js';

export const SPEC_VERSIONS = [
  '1.0',
  '1.1',
  '1.2',
  '1.3',
  '1.4',
  '1.5',
  '1.6',
  '1.7',
  '1.8',
  '1.9',
  '1.10',
  '1.11',
  '1.12',
  '1.13',
] as const;
export type SpecVersion = (typeof SPEC_VERSIONS)[number];

export const DEFAULT_MAX_VOLUMES = 20;

/** Also answers to csi-sanity's `--csi.NAME`. */
function sanity<Value, Kind>(
  name: string,
  spec: OptionSpec<Value> & { kind: Kind },
): OptionSpec<Value> & { kind: Kind } {
  // To csi-sanity an empty value, such as an unset variable of a CI script, is no value.
  const parse = (value: string, earlier: Value | undefined): Value =>
    value === '' || (spec.kind === 'size' && value === '0') ? (earlier as Value) : spec.parse(value, earlier);
  return { ...spec, parse, aliases: [`csi.${name}`], help: `${spec.help} [--csi.${name}]` };
}

const version = choice(
  SPEC_VERSIONS,
  'hold the driver only to the rules of this version of the specification',
);

const accessType = choice(['mount', 'block'], 'test only this access type');

export const options = {
  ...under("The driver (a name in brackets is csi-sanity's spelling, which works too)", {
    endpoint: sanity('endpoint', text('ADDR', 'a running driver: unix:///PATH or tcp://HOST:PORT')),
    controllerEndpoint: sanity(
      'controllerendpoint',
      text('ADDR', 'where the controller listens, if not at --endpoint'),
    ),
    profile: choice(
      ['kubernetes', 'sanity'],
      "run only what matters on Kubernetes, with its requests; or only what csi-sanity's specs are about",
    ),
    csiDriver: path('FILE', 'the CSIDriver object (default: one in the file of --parameters)'),
    extraCreateMetadata: flag("add the claim's names to the parameters, as the provisioner's flag does"),
    spec: {
      ...version,
      placeholder: 'VERSION',
      pattern: String.raw`^v?(${SPEC_VERSIONS.join('|').replaceAll('.', '\\.')})(\.\d+)?$`,
      parse: (value: string) => version.parse(value.replace(/^v?(\d+\.\d+)(\.\d+)?$/, '$1'), undefined),
    },
    startupTimeout: duration('how long the driver may take to listen and be ready'),
    noSandbox: flag("launch the driver in the host's own namespaces"),
  }),
  ...under("Events of a node's life", {
    freshRoot: flag('give each start of the driver fresh copy-on-write files, as a new container has'),
    keep: repeatable(path('DIR', 'with --fresh-root, a folder that lasts, as a hostPath does')),
    upgradeFrom: text(
      'COMMAND',
      'launches an earlier release of the driver, whose volumes this one has to take over',
    ),
    breakBackend: text('COMMAND', 'a shell command that makes the backend unreachable or unreadable'),
    mendBackend: text('COMMAND', 'a shell command that ends that outage'),
  }),
  ...under('Exploration', {
    explore: duration(
      'in place of the fixed scenarios, try generated sequences of calls and faults for this long',
    ),
    replayDir: path('DIR', 'where --explore saves its failures (default: kubeproof-replays)'),
    replay: repeatable(path('FILE', 'run a sequence that --explore saved')),
    replayRuns: integer(
      'how often to run each (default: once, or at least 10 times where timing matters)',
      1,
      100_000,
    ),
  }),
  ...under('What requests carry', {
    secrets: sanity('secrets', path('FILE', "secrets for all calls, or for each as in csi-sanity's file")),
    wrongSecrets: path('FILE', 'secrets that the backend must turn down'),
    publicKey: repeatable(text('KEY', 'a key of the secrets whose value may show in logs and replies')),
    parameter: pairs('a parameter of new volumes'),
    parameters: sanity('testvolumeparameters', path('FILE', 'parameters of new volumes, or a StorageClass')),
    otherParameter: pairs('a valid parameter that makes a volume incompatible with the usual one'),
    mutableParameter: pairs('a valid mutable parameter'),
    mutableParameters: sanity('testvolumemutableparameters', path('FILE', 'valid mutable parameters')),
    snapshotParameter: pairs('a parameter of new snapshots'),
    snapshotParameters: sanity('testsnapshotparameters', path('FILE', 'parameters of new snapshots')),
    size: sanity(
      'testvolumesize',
      size('the size of new volumes (default: the least of 32Mi, 1Gi, 10Gi… that works)'),
    ),
    expandSize: sanity('testvolumeexpandsize', size('the size to expand to (default: double)')),
    accessType: sanity('testvolumeaccesstype', {
      ...accessType,
      parse: (value: string) => accessType.parse(value.trim().toLowerCase(), undefined),
    }),
    fsType: text('TYPE', 'the file system to ask for'),
  }),
  ...under('The backend', {
    volumeId: repeatable(text('ID', 'a volume that exists beforehand; it is never deleted or resized')),
    volumeContext: pairs('the context of those volumes, or the attributes of an inline one'),
    disposableBackend: flag(
      'the backend holds nothing that you need: also send what could make a careless driver delete it all',
    ),
    maxVolumes: integer(`how many volumes may exist at once (default: ${DEFAULT_MAX_VOLUMES})`, 1, 100_000),
    journal: path('FILE', 'where to write down all that the run makes (default: in your state folder)'),
    cleanUp: flag('in place of a run, undo what earlier runs against this target have left'),
    missingVolumeId: text('ID', 'a well-formed volume ID that does not exist'),
    missingSnapshotId: text('ID', 'a well-formed snapshot ID that does not exist'),
    missingNodeId: text('ID', 'a well-formed node ID that does not exist'),
    nodeId: text('ID', 'the node to attach to, where there is no node service to ask'),
    otherNodeId: text('ID', 'a second node to attach to'),
    otherTopology: pairs('a segment of a second topology that has storage'),
    testAttachLimit: sanity('testnodevolumeattachlimit', flag("fill all of the node's attachment slots")),
  }),
  ...under("A driver that starts from its manifests, in a cluster of kubeproof's own", deploymentOptions),
  ...under("Reaching the node's mounts", {
    noDataPath: flag('never look at mounts or data'),
    nodeExec: text('PREFIX', "runs a command in the driver's mount namespace, such as 'docker exec NAME'"),
    mountDir: sanity('mountdir', text('DIR', 'where on the node to publish')),
    stagingDir: sanity('stagingdir', text('DIR', 'where on the node to stage')),
    createMountPathCmd: sanity(
      'createmountpathcmd',
      text('PROGRAM', 'makes a folder to publish in, and prints its path'),
    ),
    createStagingPathCmd: sanity(
      'createstagingpathcmd',
      text('PROGRAM', 'makes a folder to stage at, and prints its path'),
    ),
    removeMountPathCmd: sanity('removemountpathcmd', text('PROGRAM', 'removes a folder to publish in')),
    removeStagingPathCmd: sanity('removestagingpathcmd', text('PROGRAM', 'removes a folder to stage at')),
    checkPathCmd: sanity(
      'checkpathcmd',
      text('PROGRAM', 'prints file, directory, not_found or other for a path'),
    ),
    createPathCmdTimeout: sanity('createpathcmdtimeout', duration('for the programs that make folders')),
    removePathCmdTimeout: sanity('removepathcmdtimeout', duration('for the programs that remove folders')),
    checkPathCmdTimeout: sanity('checkpathcmdtimeout', duration('for the program that checks a path')),
  }),
  ...under("Selecting by csi-sanity's specs", {
    sanityFocus: {
      ...repeatable(text('REGEXP', "run only what csi-sanity's matching specs check [--ginkgo.focus]")),
      aliases: ['ginkgo.focus'],
    },
    sanitySkip: {
      ...repeatable(text('REGEXP', "leave out what csi-sanity's matching specs check [--ginkgo.skip]")),
      aliases: ['ginkgo.skip'],
    },
    sanityLabelFilter: {
      ...text('FILTER', "must select csi-sanity's specs, which have no labels [--ginkgo.label-filter]"),
      aliases: ['ginkgo.label-filter'],
    },
  }),
};

export type CsiOptions = Settings<typeof options>;
export type CsiSettings = CsiOptions &
  DeploymentSettings & {
    inputs: Inputs;
    /** With `--manifests`: the mounts of the driver's container. */
    innerMounts?(): MountEntry[];
  };

/** Whether a launched driver keeps its state in `{dir}`, so that we can look at it or give it an empty one. */
export const hasStateFolder = ({ command }: CsiOptions): boolean =>
  command.some((word) => word.includes('{dir}'));

/** Each pair that the user gave for requests, by the option that can give it. A flag comes after its file. */
export function givenParameters(
  settings: CsiOptions,
  inputs: Inputs,
): { option: string; key: string; value: string }[] {
  return Object.entries({
    parameter: [inputs.parameters, settings.parameter],
    'snapshot-parameter': [inputs.snapshotParameters, settings.snapshotParameter],
    'mutable-parameter': [inputs.mutableParameters, settings.mutableParameter],
    'other-parameter': [settings.otherParameter],
    'volume-context': [settings.volumeContext],
  }).flatMap(([option, maps]) =>
    maps.flatMap((map) => Object.entries(map ?? {})).map(([key, value]) => ({ option, key, value })),
  );
}
