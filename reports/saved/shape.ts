// Checks of a JSON value's shape. Each throws at the first misfit, and lets unknown fields be.
import { UsageError } from '../../harness/model/outcomes.js';
import { isRecord } from '../../harness/support/records.js';

export type Shape = (value: unknown, path: string) => void;

export function fitting(wanted: string, fits: (value: unknown) => boolean): Shape {
  return (value, path) => {
    if (fits(value)) return;
    const found = value === undefined ? 'is missing' : `is ${JSON.stringify(value).slice(0, 60)}`;
    throw new UsageError(`${path} must be ${wanted}, but ${found}`);
  };
}

export const text = fitting('text', (value) => typeof value === 'string');
export const number = fitting('a number', Number.isFinite);

export const oneOf = (choices: readonly unknown[]): Shape =>
  fitting(`one of ${choices.join(', ')}`, (value) => choices.includes(value));

export function optional(shape: Shape): Shape {
  return (value, path) => (value === undefined ? undefined : shape(value, path));
}

export function listOf(item: Shape): Shape {
  return (value, path) => {
    fitting('a list', Array.isArray)(value, path);
    (value as unknown[]).forEach((each, index) => item(each, `${path}[${index}]`));
  };
}

export function record(fields: Record<string, Shape>): Shape {
  return (value, path) => {
    fitting('an object', isRecord)(value, path);
    for (const [key, shape] of Object.entries(fields))
      shape((value as Record<string, unknown>)[key], path ? `${path}.${key}` : key);
  };
}
