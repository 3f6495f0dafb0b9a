import type { Finding } from '../../../harness/model/result.js';
import type { Launch } from '../launch/launch.js';

/** Something in a member's settings or files that has to change. */
export interface SettingsFinding extends Finding {
  /** `refused` keeps etcd from starting, and `ignored` is a setting that has no effect. */
  kind: 'refused' | 'ignored' | 'file';
  flag?: string;
}

export interface EtcdSettings {
  launch: Launch;
  /** 6 for etcd 3.6, where the version is known. */
  minor?: number;
  /** A setting whose empty value etcd passes over is left out. */
  values: Map<string, string>;
  configFile?: string;
  findings: SettingsFinding[];
  /** What only some versions of etcd take, where the version is not known. */
  caveats: string[];
  /** The last words of a real etcd that did not start with them. */
  log?: string[];
}
