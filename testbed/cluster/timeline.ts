// All that happens in a cluster, in one order: events, CSI calls, refused requests and log lines.
import type { Step } from '../../harness/model/result.js';

export interface Entry extends Omit<Step, 'atMs'> {
  /** By `performance.now()`. */
  at: number;
  kind: 'event' | 'call' | 'log' | 'cluster';
  /** The names and IDs by which a scenario finds it. Without them, it concerns all. */
  about?: string;
  /** It tells of something that went wrong. */
  isTrouble?: boolean;
}

const KEPT_ENTRIES = 40_000;
const SHOWN_STEPS = 60;
const LONGEST_LINE = 500;

/** The marks of an error in the usual formats of logs. */
const ERROR_LINE =
  /^[EWF]\d{4} |\b(error|fail(ed|ure)?|fatal|panic|warn(ing)?|exception)\b(?!"?[:=] ?(<nil>|null|""))/i;

/** A write that has lost a race, and is made again. */
const ROUTINE_LINE = /Error updating node status|the object has been modified/;

export class Timeline {
  #entries: Entry[] = [];
  #added = 0;

  add(entry: Omit<Entry, 'at'> & { at?: number }): void {
    this.#added++;
    if (this.#entries.push({ at: performance.now(), ...entry }) > KEPT_ENTRIES)
      this.#entries.splice(0, KEPT_ENTRIES / 4);
  }

  /** Keeps the line if it tells of an error. */
  addLine(source: string, line: string): void {
    if (!ERROR_LINE.test(line) || ROUTINE_LINE.test(line)) return;
    // The kubelet says at length when it will try again, before it says what went wrong.
    const text = line.replace(/^E.*? No retries permitted until .*? Error: /, '');
    this.add({
      kind: 'log',
      action: `log of ${source}: ${text.slice(0, LONGEST_LINE)}`,
      about: line,
      isTrouble: text !== line,
    });
  }

  /** Those since `start` that mention one of the names, or that concern all. */
  about(names: Iterable<string>, start = 0): Entry[] {
    return this.follow(new Set(names), start)();
  }

  /** As `about`, for a wait that asks often: each entry is searched once, unless `names` has grown. */
  follow(names: ReadonlySet<string>, start: number): () => Entry[] {
    let [found, searched, wanted] = [[] as Entry[], 0, [...names]];
    return () => {
      if (wanted.length !== names.size) [found, searched, wanted] = [[], 0, [...names]];
      if (searched === this.#added) return found;
      const fresh = this.#entries
        .slice(searched - this.#added)
        .filter(
          ({ at, about }) =>
            at >= start && (about === undefined || wanted.some((name) => about.includes(name))),
        );
      searched = this.#added;
      return (found = [...found, ...fresh]);
    };
  }
}

export const describeEntry = ({ action, outcome }: Entry): string =>
  outcome ? `${action}: ${outcome}` : action;

/** The last steps, timed from `start`. One that is repeated, as a retry is, stands once, at its last time. */
export function stepsOf(entries: readonly Entry[], start: number): Step[] {
  const repeats = new Map<string, { entry: Entry; count: number }>();
  for (const entry of entries.toSorted((a, b) => a.at - b.at)) {
    const key =
      entry.kind === 'log'
        ? entry.action.replace(/\d+(\.\d+)?m?s?/g, '')
        : JSON.stringify([entry.action, entry.input, entry.outcome]);
    const count = (repeats.get(key)?.count ?? 0) + 1;
    repeats.delete(key);
    repeats.set(key, { entry, count });
  }
  return [...repeats.values()]
    .slice(-SHOWN_STEPS)
    .map(({ entry: { at, action, input, outcome, output, durationMs }, count }) => ({
      atMs: Math.max(Math.round(at - start), 0),
      action: count > 1 ? `${action} (${count} times)` : action,
      input,
      outcome,
      output,
      durationMs,
    }));
}
