import type { MockChoice } from '../../harness/model/suite.js';

/** Whether a mock was given this defect or variation. */
export const chosen =
  ({ defects, variations }: MockChoice) =>
  (name: string): boolean =>
    defects.includes(name) || variations.includes(name);
