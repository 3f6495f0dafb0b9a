// Reads reproductions from a module, a replay file, or a folder of both.
import { readdirSync, statSync } from 'node:fs';
import { basename, extname, join, resolve } from 'node:path';
import { readDataDocuments } from '../../harness/input/data-file.js';
import { checked, documentOf, zod } from '../../harness/input/schema.js';
import { describeFileError } from '../../harness/input/text-file.js';
import { UsageError } from '../../harness/model/outcomes.js';
import { didYouMean } from '../../harness/support/nearest.js';
import { orUndefined } from '../../harness/support/or-undefined.js';
import { isRecord } from '../../harness/support/records.js';
import { readReplayFile } from '../../suites/csi/explore/replay-file.js';
import { loadCatalogue, scenarioIds } from '../catalogue.js';
import { importList } from '../own-scenarios/import-module.js';
import { checkRule, kindOf, ruleFields } from '../own-scenarios/load.js';
import { idOf, nameOf, sourceOf, type Bug } from './bugs.js';
import { settingsOf } from './targets.js';

const MODULE = /\.[cm]?[jt]s$/;
const DATA = /\.(json|ya?ml)$/;
const DEEPEST_FOLDER = 16;

function nameFor({ name, url = '' }: Partial<Bug>, file: string, where: string): string {
  if (url !== '' && !/^https?:\/\/\S+$/.test(url))
    throw new UsageError(`${where}: 'url' must be the address of the report, with its https://`);
  if (name !== undefined && !/^[a-z\d][a-z\d._-]*$/.test(name))
    throw new UsageError(`${where}: 'name' must be lower-case letters, digits, dots and dashes`);
  return (
    name ?? (nameOf(url) ?? basename(file, extname(file))).toLowerCase().replace(/[^\p{L}\d._-]+/gu, '-')
  );
}

/** Refuses now what would otherwise show only as a bug that is never there. */
async function validated(bug: Bug, where: string): Promise<Bug> {
  const entries = await loadCatalogue([bug.suite]);
  const ids = scenarioIds(entries);
  const unknown = [...(bug.own ? [] : bug.scenarios), ...(bug.controls ?? [])].find(
    (id) => !ids.includes(id),
  );
  if (unknown !== undefined)
    throw new UsageError(`${where}: ${bug.suite} has no scenario '${unknown}'.${didYouMean(unknown, ids)}`);
  const mocks = entries.filter(({ key }) => key === (bug.own?.mode ?? key));
  const defects = mocks.flatMap(({ mode }) => Object.keys(mode.mock.defects));
  if (bug.defect !== undefined && !defects.includes(bug.defect))
    throw new UsageError(
      `${where}: the mock has no defect '${bug.defect}'.${didYouMean(bug.defect, defects)}`,
    );
  try {
    settingsOf(bug);
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`${where}: in 'settings', ${error.message}`) : error;
  }
  return bug;
}

async function fromModule(file: string): Promise<Bug[]> {
  const z = zod();
  const [text, ids] = [z.string().optional(), z.array(z.string())];
  const schema = z.strictObject({
    url: text,
    name: text,
    suite: z.string(),
    ...ruleFields(),
    cause: text,
    settings: z.record(z.string(), z.unknown()).optional(),
    run: z.function().optional(),
    scenarios: ids.min(1).optional(),
    controls: ids.optional(),
    defect: text,
  });
  const items = await importList(file, 'reproduction');
  const bugs: Bug[] = [];
  for (const [index, item] of items.entries()) {
    const where = items.length > 1 ? `${file}: reproduction ${index + 1}` : file;
    const given = checked(schema, documentOf(item, where));
    const { url, name: _, suite: label, cause, settings, run, scenarios, controls, defect, ...rule } = given;
    if (!run === !scenarios) throw new UsageError(`${where}: it must have either 'run' or 'scenarios'`);
    const { title, ...ofRun } = rule;
    const [stray] = run ? [] : Object.keys(ofRun);
    if (stray) throw new UsageError(`${where}: '${stray}' goes with 'run', and not with 'scenarios'`);
    const { suite, mode } = await kindOf(label, where);
    checkRule(rule, suite, where);
    const name = nameFor(given, file, where);
    const source = sourceOf({ name, url, file });
    const own = run && {
      ...rule,
      id: idOf({ suite, name }),
      suite,
      mode,
      source,
      after: controls,
      file: resolve(file),
      index,
    };
    const bug = { name, url, suite, title, cause, settings, controls, defect, file, own };
    bugs.push(await validated({ ...bug, scenarios: scenarios ?? [own!.id] }, where));
  }
  return bugs;
}

async function fromReplayFile(file: string): Promise<Bug> {
  const { about, settings, script } = readReplayFile(file);
  const { broke, title = 'A sequence of CSI calls', ...facts } = about;
  const rules = scenarioIds(await loadCatalogue(['csi:explore']));
  // The steps with an `expect` are judged by whichever rule they break.
  const scenarios = !script && broke !== undefined && rules.includes(broke) ? [broke] : rules;
  const controls = rules.filter((id) => !scenarios.includes(id));
  const name = nameFor(about, file, file);
  const all = { ...settings, replay: resolve(file) };
  return validated({ ...facts, name, title, suite: 'csi', scenarios, controls, settings: all, file }, file);
}

/** A folder may hold other data too: manifests, a config file, reports. One that cannot be read is refused. */
const isReplayFile = (file: string): boolean =>
  readDataDocuments(file).some(
    ({ value }) => isRecord(value) && ('steps' in value || value.kind === 'csi-sequence'),
  );

function filesIn(folder: string, depth = 0): string[] {
  if (depth > DEEPEST_FOLDER) throw new UsageError(`${folder} is more than ${DEEPEST_FOLDER} folders deep`);
  let names: string[];
  try {
    names = readdirSync(folder).toSorted();
  } catch (error) {
    throw new UsageError(`cannot read ${folder}: ${describeFileError(error)}`);
  }
  return names
    .filter((name) => !/^[._]|^node_modules$|\.d\.ts$/.test(name))
    .map((name) => join(folder, name))
    .flatMap((path) => {
      if (isFolder(path)) return filesIn(path, depth + 1);
      return MODULE.test(path) || (DATA.test(path) && isReplayFile(path)) ? path : [];
    });
}

export const isFolder = (path: string): boolean => orUndefined(() => statSync(path).isDirectory()) ?? false;

export async function loadReproductions(path: string): Promise<[Bug, ...Bug[]]> {
  const bugs: Bug[] = [];
  for (const file of isFolder(path) ? filesIn(path) : [path]) {
    const found = MODULE.test(file) ? await fromModule(file) : [await fromReplayFile(file)];
    for (const bug of found) {
      const twin = bugs.find(({ name }) => name === bug.name);
      if (twin)
        throw new UsageError(`${twin.file} and ${file} both have the name ${bug.name}. Give one a 'name'`);
      bugs.push(bug);
    }
  }
  if (bugs.length === 0) throw new UsageError(`${path} holds no reproduction: no module, and no replay file`);
  return bugs as [Bug, ...Bug[]];
}
