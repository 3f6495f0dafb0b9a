// What a shell offers at Tab. It comes from the commands' own declarations, as --help does.
import { flagName, type OptionSpec } from '../harness/options/spec.js';
import { behavioursOf, loadCatalogue } from '../library/catalogue.js';
import { suites } from '../library/suites.js';
import type { Choice, CliCommand, CommandEntry } from './command.js';
import { splitFlag } from './flag-word.js';

/** `files` leaves it to the shell. */
type Offer = Choice[] | 'files';

/** The suites that these words name, as a suite, a mode or the beginning of an ID. Each takes a while to load. */
const suitesIn = (words: string[]): string[] =>
  suites.map(({ name }) => name).filter((name) => words.some((word) => word.split(/[:/]/)[0] === name));

/** The suites, and the modes of one once its colon is typed. */
export async function suiteChoices(word: string): Promise<Choice[]> {
  const [suite] = suitesIn([word]);
  if (!suite || !word.includes(':')) return suites.map(({ name, summary }) => ({ name, help: summary }));
  return (await loadCatalogue([suite])).map(({ label }) => ({ name: label }));
}

/** Until a suite is known, it offers only the first part of the IDs. */
export async function scenarioChoices(word: string, earlier: string[]): Promise<Choice[]> {
  const named = suitesIn(word.includes('/') ? [word] : earlier);
  if (named.length === 0) return suites.map(({ name, summary }) => ({ name: `${name}/`, help: summary }));
  return (await loadCatalogue(named))
    .flatMap(({ mode }) => mode.scenarios)
    .map(({ id, title }) => ({ name: id, help: title }));
}

async function behaviourChoices(kind: string, command: CliCommand, earlier: string[]): Promise<Choice[]> {
  const mocks = command.behaviours
    ? [await command.behaviours()]
    : (await loadCatalogue(suitesIn(earlier))).map(({ mode }) => mode.mock);
  return mocks
    .flatMap((mock) => behavioursOf(mock))
    .filter((behaviour) => behaviour.kind === kind)
    .map(({ name, description }) => ({ name, help: description }));
}

async function valuesOf(
  [key, { kind, choices, placeholder = '' }]: [string, OptionSpec],
  command: CliCommand,
  earlier: string[],
  word: string,
): Promise<Offer> {
  if (choices) return choices.map((name) => ({ name }));
  if (kind === 'path' || /PATH|DIR|PROGRAM/.test(placeholder)) return 'files';
  if (placeholder === 'GLOB') return scenarioChoices(word, earlier);
  if (placeholder === 'SUITE') return suiteChoices(word);
  return key === 'defect' || key === 'variation' ? behaviourChoices(key, command, earlier) : [];
}

async function offerOf(command: CliCommand, earlier: string[], word: string): Promise<Offer> {
  const options = Object.entries(command.options);
  const withValue = (flag?: string): [string, OptionSpec] | undefined =>
    options.find(([key, { kind }]) => kind !== 'flag' && flag === `--${flagName(key)}`);

  const awaited = withValue(earlier.at(-1));
  if (awaited) return valuesOf(awaited, command, earlier, word);
  const { name, value } = splitFlag(word);
  const attached = withValue(`--${name}`);
  if (attached && value !== undefined) {
    const offer = await valuesOf(attached, command, earlier, value);
    return offer === 'files'
      ? offer
      : offer.map((choice) => ({ ...choice, name: `--${name}=${choice.name}` }));
  }

  const flags = [
    ...options.map(([key, { help }]) => ({ name: `--${flagName(key)}`, help })),
    { name: '--help' },
  ];
  const place = earlier.filter(
    (own, index) => index > 0 && !own.startsWith('-') && !withValue(earlier[index - 1]),
  ).length;
  const all = command.arguments ?? [];
  const argument = all[place] ?? all.find(({ syntax }) => syntax.includes('...'));
  if (word.startsWith('-') || !argument) return flags;
  const choices = (await argument.choices?.(word, earlier)) ?? [];
  return argument.syntax.includes('FILE') && !choices.some(({ name }) => name.startsWith(word))
    ? 'files'
    : choices;
}

/** `words` are those after `kubeproof`, and the last is the one under the cursor. */
export async function complete(table: CommandEntry[], words: string[]): Promise<Offer> {
  const [earlier, word = ''] = [words.slice(0, -1), words.at(-1)];
  if (earlier.includes('--')) return 'files';
  const [name, ...typed] = earlier;
  const entry = table.find((candidate) => candidate.name === name);
  let offer: Offer = [];
  if (entry) offer = await offerOf(await (entry.outline ?? entry.load)(typed), earlier, word);
  else if (word.startsWith('-')) offer = [{ name: '--help' }, { name: '--version' }];
  else if (name === undefined || name === 'help')
    offer = table.map(({ name, summary }) => ({ name, help: summary }));
  return offer === 'files' ? offer : offer.filter((choice) => choice.name.startsWith(word));
}
