import type { Rule } from './breach.js';
import { Generator, type Stream } from './generate.js';
import { Investigator } from './investigate.js';
import type { Laboratory } from './laboratory.js';

/** How long past its time an exploration may go on, if it has failures to shrink. */
const LEAST_OVERTIME_MS = 30_000;
const OVERTIME_SHARE = 1 / 4;
/** A driver on which so many sequences in a row cannot be finished needs something from the user. */
const MOST_SKIPS = 20;

/** Runs sequences for `durationMs`, or until each of the `awaited` rules is broken. */
export async function explore(lab: Laboratory, durationMs: number, awaited: Rule[] = []): Promise<void> {
  const start = performance.now();
  const overtimeMs = Math.max(LEAST_OVERTIME_MS, durationMs * OVERTIME_SHARE);
  const investigator = new Investigator(lab, start + durationMs + overtimeMs);
  const names: Stream[] = lab.abilities.launched ? ['calls', 'kills'] : ['calls'];
  const { seed } = lab.t.shared.run;
  const streams = names.map((name) => ({ generator: new Generator(lab.abilities, name, seed), spentMs: 0 }));
  const isDone = (): boolean =>
    awaited.length > 0 && awaited.every((rule) => lab.failures.some(({ breach }) => breach.rule === rule));
  let shrinkingMs = 0;
  // Half of the overtime makes up for shrinking on the way, and the other half is for the last failure.
  const deadline = (): number => start + durationMs + Math.min(shrinkingMs, overtimeMs / 2);
  for (let skips = 0; performance.now() < deadline() && !lab.mustStop && !isDone() && skips < MOST_SKIPS;) {
    // Each stream gets half of the time, however long the driver takes to restart.
    const stream = streams.reduce((least, other) => (other.spentMs < least.spentMs ? other : least));
    const begun = performance.now();
    const { sightings, skip } = await lab.run(stream.generator.next(), { deadline: deadline() });
    const ended = performance.now();
    stream.spentMs += ended - begun;
    skips = skip ? skips + 1 : 0;
    const isBehind = shrinkingMs > (ended - start) / 3;
    for (const sighting of sightings) if (!isDone()) await investigator.lookInto(sighting, isBehind);
    shrinkingMs += performance.now() - ended;
  }
}
