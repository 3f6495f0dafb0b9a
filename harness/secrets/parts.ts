// A secret may be a whole file, of which a program prints one line or one field.

export interface Part {
  value: string;
  /** The field that holds it, if it has one. */
  name?: string;
  /** It has no parts of its own. */
  isLeaf: boolean;
}

const DEEPEST_NESTING = 16;
const SETTING = /^\s*(?:export |- )?"?([\w.-]+)"?\s*(?:=(?!=*$)|:\s)\s*["']?(.*?)["']?,?\s{0,8}$/;
const URL_PASSWORD = /:\/\/[^\s:/@]*:([^\s/]+)@/;

function fieldsOf(text: string): [string, string][] | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  const fields: [string, string][] = [];
  try {
    JSON.parse(text, (name, value: unknown) => {
      if (typeof value === 'string' || typeof value === 'number') fields.push([name, String(value)]);
      return value;
    });
    return fields;
  } catch {
    return undefined;
  }
}

/** The secret itself, and its JSON fields, lines, settings and the passwords of its URLs. */
export function partsOf(value: string, name?: string, depth = 0): Part[] {
  if (depth > DEEPEST_NESTING) return [{ value, name, isLeaf: true }];
  const within = (text: string, field?: string): Part[] => partsOf(text, field, depth + 1);
  const lines = value.trim().split(/\r?\n/);
  const inner =
    fieldsOf(value)?.flatMap(([field, text]) => within(text, field)) ??
    (lines.length > 1 ? lines.flatMap((line) => within(line)) : undefined);
  if (inner) return [{ value, name, isLeaf: false }, ...inner];
  // A password may well hold an equals sign, so only a line of a file is taken for a setting.
  const [, field, setting] = (depth > 0 && name === undefined && SETTING.exec(value)) || [];
  if (setting) return [{ value, isLeaf: false }, ...within(setting, field)];
  const [, password] = URL_PASSWORD.exec(value) ?? [];
  if (password) return [{ value, name, isLeaf: false }, ...within(password, 'password')];
  return [{ value, name, isLeaf: true }];
}

/** The values of flags and variables such as `--password=…` or `API_TOKEN=…`, unless they name a file. */
export function secretsInCommand(words: readonly string[]): string[] {
  const name = '(?:password|passwd|passphrase|secret|token|(?:api|access|secret)[-_]?key)';
  const [flag, assignment] = [
    new RegExp(`^--?[\\w-]*${name}$`, 'i'),
    new RegExp(`^[\\w-]*${name}=(.+)`, 'is'),
  ];
  return words
    .flatMap((word, index) => (flag.test(words[index - 1] ?? '') ? word : (assignment.exec(word)?.[1] ?? [])))
    .filter((value) => !/^(?:\.{0,2}\/|-|\{[a-z-]+\}|(?:true|false)$)/.test(value));
}

/** A mount option may hold a password, as those of CIFS and CephFS do. */
export const secretsInMountOptions = (options: readonly string[] = []): string[] =>
  options.flatMap((list) =>
    Array.from(list.matchAll(/(?:^|,)(?:pass|password2?|secret|key)=([^,]+)/g), ([, value]) => value!),
  );

const SECRET_KEY =
  /pass(?:word|wd|phrase|$)|secret|token|credential|(?:access|api|private|encryption)[-_.]?key/i;
/** As in `secretName`, which only says where a secret is. */
const NAMES_A_SECRET = /(?:name|namespace|ref|path|file|dir|type|ur[il])$/i;

/** What is secret in a parameter of a class: all of it by its key, or else a password inside it. */
export function secretsInParameter(key: string, value: string): string[] {
  if (SECRET_KEY.test(key) && !NAMES_A_SECRET.test(key) && !/^(?:true|false|)$/i.test(value)) return [value];
  return [...(URL_PASSWORD.exec(value)?.slice(1) ?? []), ...secretsInMountOptions([value])];
}
