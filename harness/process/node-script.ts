import { fileURLToPath } from 'node:url';
import type { MockChoice } from '../model/suite.js';

/** The command that starts one of our own programs. */
export function nodeCommand(script: URL, ...args: string[]): string[] {
  return [process.execPath, fileURLToPath(script), ...args];
}

/** The flags by which every mock is told how to behave. */
export function mockFlags({ defects, variations }: MockChoice): string[] {
  return [...defects.map((name) => `--defect=${name}`), ...variations.map((name) => `--variation=${name}`)];
}
