// What a run has made, written down before each call, so that `--clean-up` can undo it after any end.
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { create, fromJson, toJson, type DescMessage, type JsonValue } from '@bufbuild/protobuf';
import { describeFileError } from '../../../harness/input/text-file.js';
import { CannotRun, messageOf, UsageError } from '../../../harness/model/outcomes.js';
import type { RunTools } from '../../../harness/model/suite.js';
import { commandName } from '../../../harness/process/node-script.js';
import { CSI_METHODS } from '../../../harness/protocol/csi.js';
import { isInUse } from '../../../harness/sandbox/workspace.js';
import { orUndefined } from '../../../harness/support/or-undefined.js';
import { quoteCommand } from '../../../harness/support/shell-words.js';
import type { Undo } from '../client/undo.js';
import type { CsiSettings } from '../options.js';
import { FORMAT, journalFolder, readJournal, targetOf, type Item, type SavedJournal } from './file.js';
import { JournalSecrets } from './secrets.js';

/** After so many lines, the file is written anew with only what is open. */
const MOST_LINES = 20_000;

const lineOf = (value: object): string => `${JSON.stringify(value)}\n`;

function namedJournal({ journal: file = '', cleanUp }: CsiSettings, target: string): SavedJournal[] {
  if (file === '-' || orUndefined(() => statSync(file).isFile()) === false)
    throw new UsageError(`--journal: ${file} is no plain file`);
  const saved = cleanUp || existsSync(file) ? readJournal(file) : undefined;
  if (saved && isInUse(saved.workspace))
    throw new UsageError(`--journal: ${file} is in use by the run whose folder is ${saved.workspace}`);
  if (saved && saved.items.length > 0 && saved.target !== target)
    throw new UsageError(
      `--journal: ${file} is unfinished, and is of another target. Give that run's endpoint or command`,
    );
  return saved ? [saved] : [];
}

/** In the state folder each run has a file of its own, since shards may run side by side. */
function usualJournals({ cleanUp }: CsiSettings, target: string): SavedJournal[] {
  const folder = journalFolder();
  return (orUndefined(() => readdirSync(folder)) ?? [])
    .filter((name) => name.startsWith(target) && name.endsWith('.jsonl'))
    .map((name) => join(folder, name))
    .flatMap((file) => (cleanUp ? readJournal(file) : orUndefined(() => readJournal(file))) ?? [])
    .filter(({ workspace }) => !isInUse(workspace));
}

export class Journal {
  readonly #file: string;
  readonly #target: string;
  readonly #secrets: JournalSecrets;
  readonly #open = new Map<number, Item>();
  #descriptor?: number;
  #count = 0;
  #lines = 0;
  /** There is no state folder to write to. */
  #isOff = false;

  constructor(
    private readonly settings: CsiSettings,
    private readonly run: Pick<RunTools, 'workspace' | 'describe' | 'defer'>,
  ) {
    const { journal: named, cleanUp } = settings;
    this.#target = targetOf(settings);
    this.#secrets = new JournalSecrets(settings);
    this.#file =
      named === undefined
        ? join(journalFolder(), `${this.#target}-${basename(run.workspace)}.jsonl`)
        : (orUndefined(() => realpathSync(named)) ?? named);
    const earlier = (named === undefined ? usualJournals : namedJournal)(settings, this.#target);
    const items = earlier.flatMap((saved) => saved.items);
    if (items.length > 0 && !cleanUp)
      run.describe({
        notes: [`An earlier run against this target did not finish its clean-up. ${this.#advice}`],
      });
    if (named !== undefined || cleanUp) {
      for (const item of items) this.#open.set(++this.#count, item);
      if (named !== undefined || items.length > 0) this.#rewrite();
      if (named === undefined && !this.#isOff) for (const { file } of earlier) rmSync(file, { force: true });
    }
    const inherited = cleanUp ? 0 : this.#count;
    run.defer(() => this.#close(inherited));
  }

  get #advice(): string {
    const where = this.settings.journal === undefined ? '' : ' and --journal';
    return `Run ${quoteCommand([commandName])} csi --clean-up with the same target${where} to undo what is left.`;
  }

  /** What is still to be undone, by its number. */
  *items(): Generator<[number, Undo | { folder: string }]> {
    for (const [number, item] of this.#open) {
      if ('folder' in item) yield [number, item];
      else
        yield [
          number,
          { rpc: item.call, request: this.#requestOf(item), name: item.name, isUnsure: item.unsure },
        ];
    }
  }

  #requestOf({ call, request }: Exclude<Item, { folder: string }>): object {
    const json = this.#secrets.reveal(request) as JsonValue;
    try {
      return fromJson(CSI_METHODS[call].input, json);
    } catch (error) {
      throw new CannotRun(`${this.#file} has a damaged request for ${call}: ${messageOf(error)}`);
    }
  }

  /** Adds an item, or replaces the one that has this number. */
  put(what: Undo | { folder: string }, number = ++this.#count): number {
    const item = 'folder' in what ? what : this.#itemOf(what);
    this.#open.set(number, item);
    this.#append({ entry: number, ...item });
    return number;
  }

  drop(number: number): void {
    this.#open.delete(number);
    this.#append({ done: number });
  }

  #itemOf({ rpc, request, name, isUnsure }: Undo): Item {
    const schema: DescMessage = CSI_METHODS[rpc].input;
    const json = toJson(schema, create(schema, request), { useProtoFieldName: true });
    return { call: rpc, request: this.#secrets.hide(json), name, unsure: isUnsure || undefined };
  }

  #append(value: object): void {
    if (this.#isOff) return;
    if (this.#descriptor === undefined || ++this.#lines > MOST_LINES) this.#rewrite();
    else this.#writing(() => writeFileSync(this.#descriptor!, lineOf(value)));
  }

  /** A kill leaves the old file or the new one. */
  #rewrite(): void {
    const header = { ...FORMAT, target: this.#target, workspace: this.run.workspace };
    const lines = [header, ...Array.from(this.#open, ([entry, item]) => ({ entry, ...item }))].map(lineOf);
    this.#writing(() => {
      if (this.settings.journal === undefined) mkdirSync(journalFolder(), { recursive: true, mode: 0o700 });
      if (this.#descriptor !== undefined) closeSync(this.#descriptor);
      const draft = `${this.#file}.${basename(this.run.workspace)}`;
      this.#descriptor = openSync(draft, 'w', 0o600);
      writeFileSync(this.#descriptor, lines.join(''));
      renameSync(draft, this.#file);
      this.#lines = 0;
    });
  }

  /** A container may have no home to write to, and that must not keep a driver from being tested. */
  #writing(write: () => void): void {
    try {
      write();
    } catch (error) {
      const problem = `cannot write the journal ${this.#file}: ${describeFileError(error)}`;
      if (this.settings.journal !== undefined && this.#descriptor === undefined) throw new CannotRun(problem);
      this.#isOff = true;
      this.run.describe({
        notes: [`kubeproof ${problem}. After a kill, nothing would tell what is left: give --journal.`],
      });
    }
  }

  #close(inherited: number): void {
    if (this.#descriptor === undefined || this.#isOff) return;
    if (this.#open.size > inherited && !this.settings.cleanUp)
      this.run.describe({ notes: [`What is left is in the journal ${this.#file}. ${this.#advice}`] });
    if (this.#open.size === 0 && this.settings.journal === undefined) rmSync(this.#file, { force: true });
  }
}
