import type { ObjectOf } from '../../fakes/api-server/kinds.js';
import type { ScenarioTools } from '../../harness/model/scenario.js';
import type { Deployment } from '../../testbed/cluster/deployment.js';
import type { Driver } from '../../testbed/cluster/drivers.js';
import type { Ledger } from './ledger.js';
import type { TestDriver } from './test-driver.js';

/** One way to get a volume: a StorageClass, or without one a driver's inline volumes. */
export interface Subject {
  /** Such as `class fast`. */
  label: string;
  driver: Driver;
  storageClass?: ObjectOf<'StorageClass'>;
  /** The scenario which found that no pod can use such a volume. */
  brokenBy?: string;
  /** What a claim for a block volume has to ask for, once a scenario has found out. */
  blockOptions?: Promise<{ block?: boolean; bytes?: number }>;
  /** The name of its class, or of a copy, that has WaitForFirstConsumer. */
  waitingClass?: Promise<string>;
}

/** What all scenarios of a run share. */
export interface Shared {
  deployment: Deployment;
  ledger: Ledger;
  drivers: Map<string, Driver>;
  csiDrivers: Map<string, ObjectOf<'CSIDriver'>>;
  /** All of the manifests', whatever their driver. */
  storageClasses: ObjectOf<'StorageClass'>[];
  snapshotClasses: ObjectOf<'VolumeSnapshotClass'>[];
  attributeClasses: ObjectOf<'VolumeAttributesClass'>[];
  subjects: Record<'classes' | 'inline', Subject[]>;
  stated?: TestDriver;
  volumeBytes: number;
  isSizeGiven: boolean;
  manyPods: number;
  timeoutMs: number;
  /** How long the driver may repeat one wrong answer, unless the user has left that to the deadlines. */
  patienceMs?: number;
  isMock: boolean;
  /** The times at which containers end for our sake: the start, and each disruption. */
  expectedOutages: { from: number; to: number }[];
  /** For each driver's name, the nodes on which it has been seen registered. */
  driverNodes: Map<string, string[]>;
}

export type Context = Shared & ScenarioTools;
