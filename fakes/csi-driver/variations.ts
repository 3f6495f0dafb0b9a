/** Unusual but legal ways for a driver to be. */
export const variations = {
  'node-only': 'has no controller service, and serves two volumes that exist beforehand',
  'controller-only': 'has no node service',
  'split-endpoints': 'serves the controller on a socket of its own, and lists at most two entries a page',
  minimal: 'creates, deletes and publishes, and advertises nothing else',
  'no-staging': 'attaches and publishes, with no staging step and no topology',
  'shared-filesystem':
    'is like an NFS driver: no attaching, no block volumes, unknown sizes, any number of publications, and a publish that replaces a dead mount only if that is stale',
  'block-only': 'has no mount volumes, and stages each volume as a file in its staging folder',
  'sized-filesystem': 'gives each volume a file system of its size, rounded up to 24 MiB',
  'slow-backend':
    'is not ready at first, answers ABORTED or UNAVAILABLE before each volume is made, cuts snapshots before they are ready, and lists late',
  'queues-calls': 'makes concurrent calls wait, and refuses a malformed ID as an invalid argument',
  cautious:
    'keeps a volume that has snapshots and a snapshot that has volumes, expands only offline, and restores only at the same size',
  'read-only': 'is node-only, and refuses to publish without the readonly flag',
  particular:
    'insists on a preferred topology and a publish context before all else, and looks up a source whose ID is empty',
  'ids-from-names': 'derives each ID from the name, so that a deleted ID comes back',
  'needs-secrets': 'checks a token in every call that has secrets',
  'from-the-future':
    'has a name that starts with a digit, unknown capabilities, a strict HTTP/2 server, and refuses unknown secrets',
  'inline-only': 'has only inline volumes, which publishing makes and unpublishing deletes',
  'in-a-container':
    "has a mount namespace of its own, from which a remount does not propagate, and wants the kubelet's pods folder to be a mount",
  'private-mounts': 'is minimal, in a mount namespace of its own from which nothing propagates',
  'thin-and-terse':
    "has more available than its total, names a snapshot's group only within that group, and calls no volume unhealthy",
  'set-in-its-ways':
    'is minimal, takes secrets only with a username, needs the volume context to look for a volume, and gives UNIMPLEMENTED no message',
  'large-file-system': 'is minimal, and cannot format a volume of less than 300 MiB',
  'slow-snapshots': 'takes longer than any run to make a snapshot ready',
  'in-new-containers': 'gets fresh files at each start, and keeps only its state folder',
  'busy-backend':
    'has room for 12 volumes, turns away a fifth call at once with RESOURCE_EXHAUSTED, and takes a volume for in use for 50 ms after it was detached',
  'served-by-grpc-js': "is served by the grpc-js library, in place of kubeproof's own HTTP/2 server",
} as const;

export type Variation = keyof typeof variations;

/** The token that the `needs-secrets` variation wants, and the volumes of `node-only`. */
export const MOCK_TOKEN = 'mock-token-4f1c9a77';
export const STATIC_VOLUME_IDS = ['static-1', 'static-2'];

export const NODE_IDS = ['node-1', 'node-2'] as const;
export const ZONE_KEY = 'mock.kubeproof.test/zone';
export const ZONES = ['zone-a', 'zone-b'] as const;
