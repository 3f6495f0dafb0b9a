import type { Ceph } from '../../fakes/rbd/cluster.js';
import type { Skip } from '../../harness/model/outcomes.js';
import type { Scenario, ScenarioTools } from '../../harness/model/scenario.js';
import type { Grid } from './local/grid.js';
import type { Layout, StorageNode } from './storage-node.js';

/** The kubelets that scenarios share. */
export const SHARED_NODES = {
  'node-1': 'plain',
  'node-2': 'plain',
  'node-in-container': 'own-mount-namespace',
} as const satisfies Record<string, Layout>;

export type SharedNode = keyof typeof SHARED_NODES;

export interface Context extends ScenarioTools {
  /** It is part of every name that the scenario makes, and picks its lines from the shared logs. */
  tag: string;
  timeoutMs: number;
  ceph: Ceph;
  grid: Grid;
  /** A user namespace has only one group. */
  hasOneGroup: boolean;
  /** Each is started when it is first asked for. */
  sharedNode(name?: SharedNode): Promise<StorageNode>;
  /** A started kubelet for this scenario alone. */
  ownNode(layout?: Layout): Promise<StorageNode>;
  lacksDisks: Skip | undefined;
  lacksRbdPlugin(): Promise<Skip | undefined>;
}

export type VolumeScenario = Scenario<Context>;

export const disks = ({ lacksDisks }: Context): Skip | undefined => lacksDisks;

/** The plugin comes first: root would be no remedy for a kubelet that has none. */
export const RBD_NEEDS = [(context: Context) => context.lacksRbdPlugin(), disks];
