import type { CommonTools } from './common.js';

export interface ClusterClaim {
  name: string;
}

export interface ClusterPod {
  name: string;
  node: string;
  /** Runs one line of shell in the pod. The output has both of its streams. */
  exec(line: string): Promise<{ code: number; output: string }>;
  /** Waits until the pod and its mounts are gone. */
  delete(): Promise<void>;
}

/** What a scenario can do with one StorageClass. All that it makes is removed afterwards. */
export interface ClassTools {
  className: string;
  createClaim(
    this: void,
    options?: { block?: boolean; bytes?: number; accessMode?: string },
  ): Promise<ClusterClaim>;
  /** Waits until it runs. `mounts` has the claims by the name of their path below `/`. */
  startPod(this: void, options: { mounts: Record<string, ClusterClaim>; node?: string }): Promise<ClusterPod>;
}

export interface ClusterTools extends CommonTools {
  /** Runs `use` for each StorageClass of the driver. */
  forEachClass(this: void, use: (tools: ClassTools) => Promise<void>): Promise<void>;
}
