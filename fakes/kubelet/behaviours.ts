// Every table of the mock kubelet. Each suite offers only its own.
import { defects, variations } from './defects.js';
import { volumeDefects, volumeVariations } from './volumes/defects.js';

export const behaviours = { ...defects, ...variations, ...volumeDefects, ...volumeVariations };

export type BehaviourName = keyof typeof behaviours;
