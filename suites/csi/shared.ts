import type { Skip, Violation } from '../../harness/model/outcomes.js';
import type { RunTools } from '../../harness/model/suite.js';
import type { LoopDevice } from '../../harness/sandbox/loop-devices.js';
import type { MountEntry } from '../../harness/sandbox/mount-table.js';
import type { Audit } from './audit/audit.js';
import type { EmptyRequests } from './client/empty-requests.js';
import type { Ledger } from './client/ledger.js';
import type { Ownership } from './client/ownership.js';
import type { Privileges } from './client/privileges.js';
import type { Room } from './client/room.js';
import type { RequestSecrets } from './client/secrets.js';
import type { Spare, Spares } from './client/spares.js';
import type { Supervisor } from './client/supervisor.js';
import type { Throttle } from './client/throttle.js';
import type { Defaults } from './fixtures/capability.js';
import type { Journal } from './journal/journal.js';
import type { Area } from './node/area.js';
import type { NodeView } from './node/view.js';
import type { CsiSettings } from './options.js';

/** What lasts for the whole run. */
export interface Shared extends NodeView {
  settings: CsiSettings;
  run: RunTools;
  supervisor: Supervisor;
  ownership: Ownership;
  emptyRequests: EmptyRequests;
  keyring: RequestSecrets;
  privileges: Privileges;
  journal: Journal;
  ledger: Ledger;
  room: Room;
  spares: Spares;
  throttle: Throttle;
  audit: Audit;

  areas: Record<'targets' | 'staging', Area>;
  /** The sandbox has a real /var/lib/kubelet. */
  hasKubeletFolder: boolean;
  /** The mounts that a launched driver has when it starts, and the loop devices of others. */
  atBoot: { mounts: MountEntry[]; devices: LoopDevice[] };
  /** The scenarios under way. */
  running: Set<string>;
  /** The calls that have answered "not now" up to a deadline, each with its code. */
  stalled: Set<string>;
  defaults?: { by: string; found: Promise<Defaults> };
  learnt: {
    lentVolumesAreReadOnly?: true;
    volumesInterfere?: true;
    /** Whether the driver's file system did not fit into the size that the run began with. */
    neededMoreRoom?: Promise<boolean>;
    /** The request for a copy, and the reply, for a scenario that only reads those. And the quickest copy's time. */
    copies?: Partial<Record<'restore' | 'clone', Pick<Spare, 'request' | 'info'> & { takesMs: number }>>;
    /** The changes that a volume has taken. */
    possible?: { expand?: true; modify?: true };
    /** A snapshot was not ready within `--timeout`. */
    slowSnapshots?: Skip;
    /** The longest that the backend took to show a change which it did show. */
    lagMs?: number;
    /** The longest that it refused a deletion for a use that had ended. */
    inUseMs?: number;

    /** The first crash or hang in exploration. */
    incident?: Violation;
  };
  /** The scenarios that have begun, in that order. */
  begun: string[];
}
