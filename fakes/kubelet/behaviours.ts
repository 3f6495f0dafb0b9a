// Every table of the mock kubelet. Each suite offers only its own.
import { defects, variations } from './defects.js';

export const behaviours = { ...defects, ...variations };

export type BehaviourName = keyof typeof behaviours;
