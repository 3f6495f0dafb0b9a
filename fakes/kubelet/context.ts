import type { ApiClient } from '../api-server/client.js';
import type { Behaviour } from '../behaviour.js';
import type { BehaviourName } from './behaviours.js';

/** What every part of the mock kubelet is given. */
export interface Kubelet {
  nodeName: string;
  /** `--root-dir` */
  root: string;
  api: ApiClient;
  /** The deadline of each gRPC call. */
  callTimeoutMs: number;
  has: Behaviour<BehaviourName>;
  log(line: string): void;
}
