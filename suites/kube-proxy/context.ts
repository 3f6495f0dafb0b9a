import type { Defect } from '../../fakes/kube-proxy/defects.js';
import type { Need, Scenario, ScenarioTools } from '../../harness/model/scenario.js';
import type { ProxyMode } from './rig/kernel-rules.js';
import { whyNot } from './rig/proxy-modes.js';
import type { Rig } from './rig/rig.js';

export interface Context extends ScenarioTools {
  rig: Rig;
  /** For scenarios that need no particular mode. */
  usualMode: ProxyMode;
}

export type Catches = readonly [Defect, ...Defect[]];

export interface ProxyScenario extends Scenario<Context> {
  catches: Catches;
}

export const inMode =
  (mode: ProxyMode): Need<Context> =>
  ({ rig }) =>
    whyNot(rig, mode);
