/** What the mock kubelet can do wrong with RBD and local volumes. A number is the pull request that mended it. */
export const volumeDefects = {
  'rbd-container-gets-empty-folder': "maps and mounts an image, and leaves the pod's folder empty",
  'rbd-never-unmaps': 'leaves an image mapped after its last pod',
  'rbd-monitors-one-by-one': 'gives rbd one monitor at a time (kubernetes#57512)',
  'rbd-name-has-monitors': "puts the monitors in a volume's name, where its pool belongs (kubernetes#56925)",
  'rbd-rebuilt-without-name':
    'rebuilds a volume with no pool and no image after a restart (kubernetes#57823)',
  'rbd-read-only-many-waits-for-watchers':
    'refuses a ReadOnlyMany volume that another node reads (kubernetes#63424)',
  'rbd-inline-reader-waits-for-watchers':
    'refuses an inline read-only volume that another node reads, as kubelet 1.30 does (kubernetes#64271)',
  'rbd-reader-can-write': 'gives a container a read-only volume as writable',
  'rbd-ignores-watchers': 'maps an image for writing while another node has it',
  'rbd-counts-mounts': 'keeps a device while the mount table lists it more than once (kubernetes#63579)',
  'rbd-block-gets-no-device': 'starts a container without its block volume',
  'rbd-block-never-unmaps': 'leaves a block volume open and its image mapped after its last pod',
  'rbd-block-needs-loop-device': 'cannot release a block volume whose loop device is gone (kubernetes#59034)',
  'rbd-block-lost-after-restart':
    'gives new containers no device for a block volume of its earlier life (kubernetes#64555)',
  'rbd-lock-failure-hidden': 'logs a lock that it cannot remove as mere information (kubernetes#60189)',
  'rbd-locker-keeps-padding': "passes a lock's holder with the padding of its column, as kubelet 1.30 does",

  'local-container-gets-nothing': 'gives a container an empty folder, or no device',
  'local-link-not-followed': 'refuses a path that is a symbolic link',
  'local-never-unmounts': 'leaves a volume mounted after its pod',
  'local-deletes-through-mount': "deletes a pod's folder while the volume is still mounted in it",
  'local-ignores-fs-group': 'does not apply fsGroup',
  'local-any-mount-is-reference': "takes the administrator's own bind mount for another pod's",
  'local-block-gets-fs-group': 'applies fsGroup to the device of a block volume',
  'local-ignores-references': 'applies fsGroup to a volume that another pod uses',
  'local-references-by-source': 'tells file systems apart by their source (kubernetes#62102)',
  'local-references-ignore-root':
    'takes every folder of a file system for the same volume (kubernetes#62102)',
  'local-references-of-link': 'looks for the mounts of a path without resolving it (kubernetes#62903)',
  'local-blind-in-container': 'finds no other mounts from its own mount namespace (kubernetes#62903)',
  'local-block-one-link': 'gives all pods one link to a device, and removes it with the first',
  'local-falls-back': 'makes an empty folder for a path that it cannot resolve (kubernetes#62903)',
  'ignores-node-affinity': "mounts a volume outside its topology: a node's part of kubernetes#63193",
} as const;

export const volumeVariations = {
  'no-rbd-plugin': 'has no RBD plugin, as kubelets since 1.31',
  'unusual-rbd-calls':
    'reverses the monitors, maps readers with --read-only, and holds block volumes with no loop device',
} as const;
