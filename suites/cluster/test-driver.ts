// The testdriver.yaml of Kubernetes' external storage e2e.
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { readDataFile } from '../../harness/input/data-file.js';
import { checked, zod } from '../../harness/input/schema.js';
import { UsageError } from '../../harness/model/outcomes.js';
import { parseDuration, parseSize } from '../../harness/options/units.js';

/** Plain JSON. What the file leaves out is found out. */
export interface TestDriver {
  name: string;
  /** By their names in lower case. */
  capabilities: Record<string, boolean | undefined>;
  /** With classes that go with the manifests. */
  classFiles: string[];
  /** The only StorageClass to test. */
  className?: string;
  inline?: { attributes?: Record<string, string>; readOnly?: boolean; shared?: boolean };
  leastBytes?: number;
  mostBytes?: number;
  mountOptions: string[];
  /** Of each claim, for a driver that takes no ReadWriteOnce. */
  accessModes?: string[];
  /** The longest of its timeouts. */
  timeoutMs?: number;
}

/** The e2e reads it with Go's JSON, which takes a key in any case. */
function withLowerKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => withLowerKeys(item));
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  const isFreeForm = (key: string): boolean => /^(attributes|supportedmountoption)$/i.test(key);
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      key.toLowerCase(),
      isFreeForm(key) ? (item ?? undefined) : withLowerKeys(item),
    ]),
  );
}

export function readTestDriver(file: string): TestDriver {
  const z = zod();
  const source = z
    .object({ fromfile: z.string().optional(), fromexistingclassname: z.string().optional() })
    .optional();
  const amount = z.union([z.string(), z.number()]).transform(String).optional();
  const inline = z.object({
    attributes: z.record(z.string(), z.string()).optional(),
    readonly: z.boolean().optional(),
    shared: z.boolean().optional(),
  });
  const schema = z.object({
    storageclass: source,
    snapshotclass: source,
    volumeattributesclass: source,
    inlinevolumes: z.array(inline).optional(),
    timeouts: z.record(z.string(), z.string()).optional(),
    driverinfo: z.object({
      name: z.string(),
      capabilities: z.record(z.string(), z.boolean()).optional(),
      supportedsizerange: z.object({ min: amount, max: amount }).optional(),
      supportedmountoption: z.record(z.string(), z.unknown()).optional(),
      requiredaccessmodes: z.array(z.string()).optional(),
    }),
  });
  const document = readDataFile(file, { wordsAsBooleans: true });
  const {
    driverinfo: info,
    inlinevolumes: [first] = [],
    timeouts = {},
    ...classes
  } = checked(schema, { ...document, value: withLowerKeys(document.value) });
  const parsed = (text: string | undefined, parse: (text: string) => number): number | undefined => {
    try {
      return text === undefined ? undefined : parse(text);
    } catch (error) {
      throw error instanceof UsageError ? new UsageError(`${file}: ${error.message}`) : error;
    }
  };
  const nearby = (name: string): string =>
    existsSync(resolve(dirname(file), name)) ? resolve(dirname(file), name) : name;
  return {
    name: info.name,
    capabilities: info.capabilities ?? {},
    classFiles: Object.values(classes).flatMap((one) => (one?.fromfile ? nearby(one.fromfile) : [])),
    className: classes.storageclass?.fromexistingclassname,
    inline: first && { attributes: first.attributes, readOnly: first.readonly, shared: first.shared },
    leastBytes: parsed(info.supportedsizerange?.min, parseSize),
    mostBytes: parsed(info.supportedsizerange?.max, parseSize),
    accessModes: info.requiredaccessmodes?.length ? info.requiredaccessmodes : undefined,
    mountOptions: Object.keys(info.supportedmountoption ?? {}),
    timeoutMs:
      Math.max(0, ...Object.values(timeouts).map((text) => parsed(text, parseDuration)!)) || undefined,
  };
}
