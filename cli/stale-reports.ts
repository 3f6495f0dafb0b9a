// Finds a command's report files before anything is parsed, so that no mistake leaves an old report in place.
import { dirname, resolve } from 'node:path';
import { readTextFile } from '../harness/input/text-file.js';
import { UsageError } from '../harness/model/outcomes.js';
import { isRecord } from '../harness/support/records.js';
import { suites } from '../library/suites.js';
import { emptyEarlierReports, filesNamedBy, FORMATS, reportIn, statsOfFile } from './earlier-reports.js';
import { splitFlag } from './flag-word.js';
import type { ReportFiles } from './report-files.js';

interface Named {
  reports: ReportFiles;
  /** Every other word. Any of them may name an input. */
  others: string[];
}

function scanWords([name, ...words]: string[]): Named & { config?: string; afterJson?: string } {
  const aliases = suites.find((suite) => suite.name === name)?.aliases ?? {};
  const found: ReturnType<typeof scanWords> = { reports: {}, others: [] };
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const { isLong, name: flag, value: attached } = splitFlag(word);
    const format = FORMATS.find((key) => (isLong && key === flag) || aliases[key]?.includes(flag));
    if (isLong && flag === 'config') found.config = attached ?? words[0];
    if (!format) found.others.push(word);
    else if (attached !== undefined || !words[0]?.startsWith('--')) {
      found.reports[format] = attached ?? words.shift();
      if (format === 'json' && attached === undefined) found.afterJson = words[0] ?? '';
    }
  }
  return found;
}

const textsIn = (value: unknown): string[] =>
  typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(textsIn);

/** If the file has a syntax error, its lines of the form `key: value` are still read. */
async function keysOf(file: string): Promise<unknown> {
  const { readDataFile } = await import('../harness/input/data-file.js');
  try {
    return readDataFile(file, { scalarsAsText: true }).value;
  } catch {
    const lines = readTextFile(file).matchAll(/^(?:[ \t]*"(\w+)"|(\w+)): +["']?([^"'#,\n]+)/gm);
    return Object.fromEntries([...lines].map(([, quoted, key, value]) => [quoted ?? key, value!.trim()]));
  }
}

/** A pipe can be read only once, and that is left to the command. */
async function scanConfig(file?: string): Promise<Named> {
  const found: Named = { reports: {}, others: [] };
  if (file === undefined || file === '-' || !statsOfFile(file)) return found;
  const keys = await keysOf(file).catch(() => undefined);
  for (const [key, value] of Object.entries(isRecord(keys) ? keys : {})) {
    const format = FORMATS.find((candidate) => candidate === key);
    const paths = textsIn(value).map((text) => (text === '-' ? text : resolve(dirname(file), text)));
    if (format) found.reports[format] = paths[0];
    else found.others.push(...paths);
  }
  return found;
}

/** `words` start with the command's name, and `launched` is what follows `--`. */
export async function clearStaleReports(words: string[], launched: string[]): Promise<void> {
  const { reports, others, config, afterJson } = scanWords(words);
  const configured = await scanConfig(config);
  const { json = '' } = reports;
  // `--json *.json` puts the first of the saved runs where the output belongs.
  const followedByInputs = afterJson && reportIn(afterJson, 'json');
  const isAlone = afterJson === '' && words[0] === 'report' && others.length === 0;
  const isSavedRun = (followedByInputs || isAlone) && reportIn(json, 'json') === 'run';
  const inputs = filesNamedBy([...others, ...launched, ...configured.others, ...(isSavedRun ? [json] : [])]);
  emptyEarlierReports({ ...configured.reports, ...reports }, inputs);
  if (isSavedRun) {
    throw new UsageError(
      `--json: ${json} holds a saved run, and looks like the first of the inputs. To replace it, put --json FILE after them`,
    );
  }
}
