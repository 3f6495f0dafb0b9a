import type { Suite } from '../harness/model/suite.js';

export const suites: Suite[] = [];
