// Imported this way, the library stays unloaded in the worker's bundle until exploration begins.
export const fc = await import('fast-check');
export type { Arbitrary, Stream, Value } from 'fast-check';
