// The rules for plugins that have no scenario, by their section of the specification, each with the reason.
const OPAQUE = 'Parameters are opaque, and no call reads their effect back.';
const FULL = 'It would take filling the backend, which others may share.';
const ONE_MACHINE = 'A run has one node. Separate controller and node endpoints test the rest.';
const NO_FAULTS = 'A failure of the backend cannot be brought about from outside.';
const TABLES = 'The scenarios rest on the field comments of 1.13. Its error tables were not at hand.';

export const UNTESTED = {
  'Error Scheme': [
    ['An error message is readable by a human', 'Only that it is there can be judged.'],
    [
      'A call that cannot complete gives an error',
      `${NO_FAULTS} The data scenarios catch an OK with no effect.`,
    ],
  ],
  'Secrets Requirements': [
    ['Secrets are documented, and their keys are unique across calls', 'It is about the documentation.'],
    ['Mount flags are not leaked', 'A flag that could be recognised is one that the kernel refuses.'],
  ],
  Probe: [
    ['An unhealthy plugin answers FAILED_PRECONDITION', `${NO_FAULTS} The code is accepted when it comes.`],
  ],
  GetPluginInfo: [['The name includes the company (SHOULD)', 'kubeproof cannot know it.']],
  CreateVolume: [
    ['`mutable_parameters` take precedence over `parameters`', OPAQUE],
    [
      'A volume is accessible from as many requisite topologies as it can be',
      'That number is an opaque parameter.',
    ],
    ['A repeat provisions no second piece of storage (SHOULD)', 'Storage that has no ID does not show.'],
    [
      'A reader-only mode stops writes without `readonly`',
      'Orchestrators set `readonly`, and the text binds only that.',
    ],
    ['An unknown `fs_type` is refused', 'A driver without a file system of its own may ignore the field.'],
  ],
  DeleteVolume: [
    ['It answers OK when only the artifacts are gone', NO_FAULTS],
    [
      'Volumes are independent of their snapshots (SHOULD)',
      'The next sentences allow the opposite, so both are accepted.',
    ],
  ],
  ControllerPublishVolume: [['It does not assume that it runs on the node', ONE_MACHINE]],
  ControllerUnpublishVolume: [['It does not assume that it runs on the node', ONE_MACHINE]],
  ControllerModifyVolume: [
    ['A key that is absent changes nothing', `${OPAQUE} Size and context are checked.`],
  ],
  GetCapacity: [
    ['The capacity takes `parameters` into account', OPAQUE],
    [
      'A largest and a smallest size are given if there are any (SHOULD)',
      'Only the driver knows whether there are.',
    ],
  ],
  CreateSnapshot: [
    ['Not enough space is RESOURCE_EXHAUSTED', FULL],
    [
      'The same name with other `parameters` is ALREADY_EXISTS',
      'Only the driver knows which parameters are incompatible.',
    ],
  ],
  ListSnapshots: [
    ['It lists snapshots that were made outside CSI', 'kubeproof makes none that way.'],
    [
      'It lists no snapshot that is not cut yet',
      'The moment of the cut does not show while CreateSnapshot runs.',
    ],
  ],
  NodePublishVolume: [
    [
      'Without SINGLE_NODE_MULTI_WRITER, a second path of a single-node volume is refused (SHOULD)',
      'Kubernetes needs the opposite for ReadWriteOnce volumes.',
    ],
  ],
  NodeGetVolumeStats: [
    [
      'The node and the controller report conditions from different perspectives',
      'It has no observable form.',
    ],
  ],
  NodeGetInfo: [['The node ID is unique among nodes', ONE_MACHINE]],
  NodeExpandVolume: [
    [
      'A file system that cannot grow in use gives FAILED_PRECONDITION',
      'Only the driver knows. The code is accepted.',
    ],
  ],
  CreateVolumeGroupSnapshot: [
    ['Not enough space is RESOURCE_EXHAUSTED', FULL],
    [
      'Volumes that cannot be cut together give FAILED_PRECONDITION',
      'Only the driver knows which. The code is accepted.',
    ],
  ],
  GetMetadataAllocated: [
    ['It stops sending when the caller cancels, or the backend fails', 'Nothing shows after a cancellation.'],
  ],
  GetMetadataDelta: [
    ['Without change tracking it gives FAILED_PRECONDITION', 'Only the driver knows. The code is accepted.'],
  ],
  ControllerGetVolumeHealth: [
    ['An entry stays until its condition is over', NO_FAULTS],
    ['Error codes of its own, for all four health calls', TABLES],
  ],
  'Supervised Lifecycle Management': [
    [
      'Packaging, environment variables, documentation, and logging only to standard output and error',
      'They do not show at the socket.',
    ],
  ],
};
