// Makes of a body what Go's types make of it: the known fields, each of its type, the defaults, and no empty values.
import type { DataPath } from '../../harness/input/document.js';
import { isRecord } from '../../harness/support/records.js';
import { conform } from './custom-resources.js';
import { applyDefaults } from './defaults.js';
import { fieldsOf, typeOf, type Field } from './fields.js';
import type { ApiObject, Fields } from './objects.js';
import type { Resource } from './resources.js';
import { ApiError } from './status.js';

export const nameOfField = (path: DataPath): string =>
  path.map((key, index) => (typeof key === 'number' ? `[${key}]` : index ? `.${key}` : key)).join('');

/** It never quotes the value, which may be a secret. */
export class WrongType extends ApiError {
  constructor(
    readonly path: DataPath,
    expected: string,
  ) {
    super(400, 'BadRequest', `'${nameOfField(path)}' must be ${expected}`);
  }
}

interface Scalar {
  expected: string;
  /** What an unset field holds. */
  zero: unknown;
  /** Gives `undefined` for a value of another type. */
  read(value: unknown): unknown;
}

const scalar = (expected: string, zero: unknown, fits: (value: unknown) => boolean): Scalar => ({
  expected,
  zero,
  read: (value) => (fits(value) ? value : undefined),
});

const time = (digits: number): Scalar => ({
  expected: 'a time such as 2025-01-31T12:00:00Z',
  zero: null,
  read(value) {
    const form = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/;
    const [, whole, fraction = '', zone] = (typeof value === 'string' && form.exec(value)) || [];
    const rest = digits ? `.${fraction.padEnd(digits, '0').slice(0, digits)}` : '';
    return (new Date(`${whole}${zone}`).toJSON() as string | null)?.replace('.000', rest);
  },
});

const QUANTITY = /^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;
const isText = (value: unknown): value is string => typeof value === 'string';

const SCALARS: Record<string, Scalar> = {
  string: scalar('text', '', isText),
  bytes: scalar('base64', '', (value) => isText(value) && isBase64(value.replace(/[\r\n]/g, ''))),
  bool: scalar('true or false', false, (value) => typeof value === 'boolean'),
  int: scalar('a whole number', 0, Number.isInteger),
  float: scalar('a number', 0, Number.isFinite),
  IntOrString: scalar('a whole number or text', 0, (value) => Number.isInteger(value) || isText(value)),
  Quantity: {
    expected: 'a quantity such as 500m or 1Gi',
    zero: '0',
    read: (value) => QUANTITY.exec(isText(value) ? value.trim() : JSON.stringify(value))?.[0],
  },
  Time: time(0),
  MicroTime: time(6),
};

const isBase64 = (text: string): boolean => text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text);

/** Go leaves these out when they are empty. It writes an empty structure, such as a time, all the same. */
const PLAIN = ['string', 'bytes', 'bool', 'int', 'float'];

function decodeValue(type: string, value: unknown, path: DataPath, unknown: DataPath[]): unknown {
  const kind = SCALARS[type];
  if (kind) {
    const read = value === null ? kind.zero : kind.read(value);
    if (read === undefined) throw new WrongType(path, kind.expected);
    return read;
  }
  const fields = fieldsOf(type);
  // Any JSON.
  if (!fields) return value;
  const given = value ?? {};
  if (!isRecord(given)) throw new WrongType(path, 'a mapping of keys to values');
  for (const key of Object.keys(given))
    if (!fields.some(({ name }) => name === key)) unknown.push([...path, key]);
  const decoded: Fields = {};
  for (const field of fields) {
    const part = decodeField(field, given[field.name] ?? null, path, unknown);
    if (part !== undefined) decoded[field.name] = part;
  }
  applyDefaults(type, decoded);
  return decoded;
}

function decodeField(field: Field, value: unknown, parent: DataPath, unknown: DataPath[]): unknown {
  const { name, type, shape, isAlwaysWritten } = field;
  const path = [...parent, name];
  if (shape && value === null) return isAlwaysWritten ? null : undefined;
  if (shape === '' || shape === '*') {
    const decoded = decodeValue(type, value, path, unknown);
    return decoded || shape || isAlwaysWritten || !PLAIN.includes(type) ? decoded : undefined;
  }
  if (shape === '[]' ? !Array.isArray(value) : !isRecord(value))
    throw new WrongType(path, shape === '[]' ? 'a list' : 'a mapping of keys to values');
  const entries = Object.entries(value as object).map(([key, item]): [string, unknown] => [
    key,
    decodeValue(type, item, [...path, shape === '[]' ? Number(key) : key], unknown),
  ]);
  if (entries.length === 0 && !isAlwaysWritten) return undefined;
  return shape === '[]' ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** Why a server would refuse these fields of a type, or drop one of them. They stand at `path`. */
export function mistakeInFields(type: string, fields: unknown, path: DataPath): string | undefined {
  const unknown: DataPath[] = [];
  try {
    decodeValue(type, fields, path, unknown);
  } catch (error) {
    if (error instanceof WrongType) return error.message;
    throw error;
  }
  return unknown[0] && `'${nameOfField(unknown[0])}' is no field that the API server knows`;
}

/** Throws `WrongType`. It adds the path of each field that it drops to `unknown`. */
export function decode(
  resource: Pick<Resource, 'apiVersion' | 'kind' | 'custom'>,
  { apiVersion: _apiVersion, kind: _kind, ...body }: Fields,
  unknown: DataPath[] = [],
): ApiObject {
  const { apiVersion, kind, custom } = resource;
  const { metadata, ...rest } = body;
  const typed = decodeValue(typeOf(resource), custom ? { metadata } : body, [], unknown) as Fields;
  const own = custom && (conform(custom.schema, rest, [], unknown) as Fields);
  return { apiVersion, kind, ...typed, ...own } as ApiObject;
}
