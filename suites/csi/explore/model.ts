// What must be true of the driver's volumes and snapshots, going by what it has acknowledged.
import type { Request } from '../../../harness/protocol/csi.js';
import type { Usage } from '../fixtures/capability.js';
import type { TestVolume } from '../fixtures/volume.js';

/** The number of the write that each place of the data last got. */
export type Content = ReadonlyMap<string, number>;

/** What a copy takes over from a volume or a snapshot. */
export interface Original {
  id: string;
  usage: Usage;
  content: Content;
  size: bigint;
  /** Whether the driver has told a size. */
  sized: boolean;
  /** Whether a workload must find `size` in it. A file system that awaits expansion on the node need not have it. */
  fillsSize: boolean;
  /** Shared by all that descends from one volume. A driver may refuse to delete one while another needs it. */
  family: object;
}

export interface Target {
  path: string;
  readonly: boolean;
  /** How often the driver had been restarted when it was first asked for this publication. */
  restarts: number;
  /** The size that a workload must find here, if that is in question. */
  size?: bigint;
  /** The size that it was last seen to have. */
  measured?: bigint;
}

export interface Volume extends Original {
  name: string;
  /** Builds the requests. */
  handle: TestVolume;
  shared: boolean;
  /** Unique in the sequence, while a name may be used again. */
  serial: number;
  /** It is larger than the usual volume, so that its size is worth a look. */
  grown: boolean;
  /** What NodeExpandVolume is to ask for, if that call is due or may be repeated. */
  nodeSize?: bigint;
  /** For a copy that has not yet been read: what it was made from. */
  unreadCopyOf?: string;
  /** It was once set up for writing, so it has a file system that can be mounted read-only. */
  formatted: boolean;
  awaitsNodeExpansion: boolean;
  attachment?: { nodeId: string; readonly: boolean };
  stagedAt?: string;
  /** By the number of the path. */
  targets: Map<number, Target>;
  /** The paths that it has had, by their number. */
  formerTargets: Map<number, string>;
  stagingPaths: Map<number, string>;
  /** What a repeated teardown names. */
  lastNodeId?: string;
  lastStagingPath?: string;
}

export interface Member extends Original {
  /** Not its ID, which a driver may give to a later volume. */
  source: Volume;
}

/** One snapshot, or the members of a group. */
export interface Snapshot {
  name: string;
  groupId?: string;
  members: Member[];
  request: Request<'CreateSnapshot'> | Request<'CreateVolumeGroupSnapshot'>;
  ready: boolean;
}

export class Model {
  readonly volumes = new Map<string, Volume>();
  readonly snapshots = new Map<string, Snapshot>();
  readonly deletedVolumes: Volume[] = [];
  readonly deletedSnapshots: Snapshot[] = [];
  /** The names of volumes and snapshots. */
  readonly inOrderOfMaking: string[] = [];
  /** The volume of each write, from 0. */
  readonly writes: Volume[] = [];
  /** The volumes whose read-only publication has not refused a write. */
  readonly wronglyWritten = new Set<Volume>();
  /** A creation that was cut short was refused in the end, so nobody knows what it made. */
  mayHaveOrphans = false;

  get members(): Member[] {
    return [...this.snapshots.values()].flatMap(({ members }) => members);
  }

  volumeWithId(id: string): Volume | undefined {
    return [...this.volumes.values()].find((volume) => volume.id === id);
  }

  /** The one that has the name, or else the last that had it. */
  volumeNamed(name: string): Volume | undefined {
    return this.volumes.get(name) ?? this.deletedVolumes.findLast((former) => former.name === name);
  }

  snapshotNamed(name: string): Snapshot | undefined {
    return this.snapshots.get(name) ?? this.deletedSnapshots.findLast((former) => former.name === name);
  }

  isAlive(volume: Volume): boolean {
    return this.volumes.get(volume.name) === volume;
  }

  hasRelatives(own: Original[]): boolean {
    return [...this.volumes.values(), ...this.members].some(
      (other) => !own.includes(other) && own.some(({ family }) => family === other.family),
    );
  }
}

export const isInUse = (volume: Volume): boolean =>
  volume.attachment !== undefined || volume.stagedAt !== undefined || volume.targets.size > 0;
