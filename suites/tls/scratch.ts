import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Writes a file into `folder`, and returns its path. */
export function put(folder: string, name: string, content: string | Buffer): string {
  writeFileSync(join(folder, name), content, { mode: 0o600 });
  return join(folder, name);
}
