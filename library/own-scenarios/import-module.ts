import { isUtf8 } from 'node:buffer';
import { realpathSync, statSync } from 'node:fs';
import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { decodeText, entryLines, readUserFile } from '../../harness/input/text-file.js';
import { messageOf, UsageError } from '../../harness/model/outcomes.js';
import { nodeCommand } from '../../harness/process/node-script.js';
import { runCommand } from '../../harness/process/run-command.js';
import { orUndefined } from '../../harness/support/or-undefined.js';
import { isRecord } from '../../harness/support/records.js';

const COMMENT = /^\s*(\/\/|\/?\*).*|\s\/\/\s.*/;

let hasHooks = false;

/** Node gives a module's syntax error no line, unless the error ends the program. */
async function lineOf(error: unknown, url: string, text: string): Promise<string | undefined> {
  if (!(error instanceof Error)) return undefined;
  const line = /^:\d+/.exec(error.stack?.split(url)[1] ?? '')?.[0];
  if (line ?? !(error instanceof SyntaxError)) return line;
  const check = nodeCommand(new URL('./check-syntax.js', import.meta.url));
  const { stderr } = await runCommand(check, { input: text });
  return stderr.includes(error.message) ? /^data:.*(:\d+)$/m.exec(stderr)?.[1] : undefined;
}

/** What a user's module exports as its default, as a list. `what` names one of its items. */
export async function importList(file: string, what: string): Promise<unknown[]> {
  if (orUndefined(() => statSync(file))?.isFIFO())
    throw new UsageError(`cannot load ${file}: a module has to be a file, since each worker loads it again`);
  const bytes = readUserFile(file);
  const text = decodeText(bytes, file);
  // Node reads every module as UTF-8, and would silently spoil a text in any other encoding.
  if (!isUtf8(bytes)) entryLines(String(bytes), file, COMMENT);
  if (!hasHooks) register(new URL('./import-hooks.js', import.meta.url));
  hasHooks = true;
  const mark = file.endsWith('.js') && /^\s*export\s*(default|\{)/m.test(text) ? '?es-module' : '';
  const url = pathToFileURL(realpathSync(file)).href + mark;
  const loaded = (await import(url).catch(async (error: unknown) => {
    const line = (await lineOf(error, url, text)) ?? '';
    throw new UsageError(`cannot load ${file}${line}: ${messageOf(error)}`, { cause: error });
  })) as { default?: unknown };
  // TypeScript's CommonJS output has its default one level down.
  const exported =
    isRecord(loaded.default) && loaded.default.__esModule ? loaded.default.default : loaded.default;
  const items = [exported ?? []].flat();
  // A CommonJS module that exports nothing has an empty object.
  if (items.length === 0 || (isRecord(exported) && Object.keys(exported).length === 0))
    throw new UsageError(`${file} must export a ${what}, or a list of them, as its default`);
  return items;
}
