import { readFileSync } from 'node:fs';

/** The installed package's folder: this file runs from `dist/harness/support/`. */
export const packageRoot = new URL('../../../', import.meta.url);

export function kubeproofVersion(): string {
  return (JSON.parse(readFileSync(new URL('package.json', packageRoot), 'utf8')) as { version: string })
    .version;
}
