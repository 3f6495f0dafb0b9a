// Looks into a parsed manifest or kubeconfig, whatever its shape.
import { isRecord, listOf } from '../../harness/support/records.js';

export const recordsIn = (value: unknown): Record<string, unknown>[] => listOf(value).filter(isRecord);
export const textOf = (value: unknown): string => (typeof value === 'string' ? value : '');

/** What is at this path of keys, if anything. */
export const valueAt = (value: unknown, ...keys: string[]): unknown =>
  keys.reduce((inner, key) => (isRecord(inner) ? inner[key] : undefined), value);
