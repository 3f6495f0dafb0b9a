import { existsSync } from 'node:fs';
import { loadModes, type Mode, type Suite } from '../model/suite.js';

/** A suite's module and the worker for it. Those that the build bundles load several times as fast. */
export function suiteFiles(module: URL | string): { module: string; worker: URL } {
  const source = String(module);
  const bundle = new URL(source.replace(/\.js$/, '.bundle.js'));
  return bundle.href !== source && existsSync(bundle)
    ? { module: bundle.href, worker: new URL(source.replace(/\.js$/, '.worker.js')) }
    : { module: source, worker: new URL('./worker.js', import.meta.url) };
}

export const modesOf = (suite: Suite): Promise<Record<string, Mode>> =>
  loadModes(suiteFiles(suite.module).module);
