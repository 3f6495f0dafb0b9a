import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { MockChoice } from '../../harness/model/suite.js';

/** Whether a mock was given this defect or variation. */
export const chosen =
  ({ defects, variations }: MockChoice) =>
  (name: string): boolean =>
    defects.includes(name) || variations.includes(name);

/** Writes a file into `folder`, and returns its path. */
export function put(folder: string, name: string, content: string | Buffer): string {
  writeFileSync(join(folder, name), content, { mode: 0o600 });
  return join(folder, name);
}
