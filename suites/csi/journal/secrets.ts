// A request may hold a secret outside its `secrets`. The journal names the option that it came from in its place.
import { CannotRun } from '../../../harness/model/outcomes.js';
import type { Json } from '../../../harness/model/result.js';
import { secretsInMountOptions, secretsInParameter } from '../../../harness/secrets/parts.js';
import { givenParameters, type CsiSettings } from '../options.js';

/** A shorter value would be found in any ID. */
const SHORTEST = 4;

function secretsOf(settings: CsiSettings): Map<string, string> {
  const { inputs } = settings;
  const all = [
    ...Object.entries(inputs.secrets ?? {}).flatMap(([rpc, map]) =>
      Object.entries(map).map(([key, value]) => [`secrets ${rpc} ${key}`, value]),
    ),
    ...givenParameters(settings, inputs)
      .filter(({ key, value }) => secretsInParameter(key, value).length > 0)
      .map(({ option, key, value }) => [`${option} ${key}`, value]),
    ...secretsInMountOptions(inputs.mountFlags).map((value, index) => [
      `parameters mountOptions ${index + 1}`,
      value,
    ]),
  ] as [string, string][];
  return new Map(
    [...new Map(all)]
      .filter(([, value]) => value.length >= SHORTEST)
      .sort(([, a], [, b]) => b.length - a.length),
  );
}

const mapText = (json: Json, change: (text: string) => string): Json =>
  JSON.parse(JSON.stringify(json), (_, value: unknown) =>
    typeof value === 'string' ? change(value) : value,
  ) as Json;

export class JournalSecrets {
  readonly #values: Map<string, string>;

  constructor(settings: CsiSettings) {
    this.#values = secretsOf(settings);
  }

  hide(request: Json): Json {
    if (this.#values.size === 0) return request;
    const hide = (text: string, [first, ...rest]: [string, string][]): string =>
      first
        ? text
            .split(first[1])
            .map((part) => hide(part, rest))
            .join(`{{--${first[0]}}}`)
        : text;
    return mapText(request, (text) => hide(text, [...this.#values]));
  }

  reveal(request: Json): Json {
    return mapText(request, (text) =>
      text.replace(/\{\{--(.+?)\}\}/g, (_, name: string) => {
        const value = this.#values.get(name);
        if (value !== undefined) return value;
        throw new CannotRun(`the journal holds no secret, so give the run's own option again: --${name}`);
      }),
    );
  }
}
