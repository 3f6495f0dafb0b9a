import type { Source } from '../../harness/model/result.js';

const DOCUMENT = 'https://github.com/container-storage-interface/spec/blob';

/** A section of the CSI specification, by its heading. */
export function csiSpec(heading: string, version: '1.12' | '1.13' = '1.12'): Source {
  const anchor = heading.toLowerCase().replaceAll(' ', '-');
  return { title: `CSI ${version}, ${heading}`, url: `${DOCUMENT}/v${version}.0/spec.md#${anchor}` };
}
