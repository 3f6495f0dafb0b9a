import type { Explorer } from './explorer.js';
import { Generator, type Stream } from './generate.js';
import { ShrinkQueue } from './shrink-queue.js';
import type { Rule } from './violation.js';

/** How long past its time an exploration may go on, if it has failures to shrink. */
const LEAST_OVERTIME_MS = 30_000;
const OVERTIME_SHARE = 1 / 2;
/** Until then, shrinking gets no more than this, so that the first failure does not hide the rest. */
const SHRINKING_SHARE = 1 / 3;
/** A driver on which so many sequences in a row cannot be finished needs something from the user. */
const MOST_SKIPS = 20;

export type Goal = { broken: Rule[] } | { tested: Rule[] };

/** Runs sequences for `durationMs`, or until it has reached the `goal`. */
export async function explore(explorer: Explorer, durationMs: number, goal?: Goal): Promise<void> {
  const start = performance.now();
  const deadline = start + durationMs;
  const overtimeMs = Math.max(LEAST_OVERTIME_MS, durationMs * OVERTIME_SHARE);
  const shrinkQueue = new ShrinkQueue(explorer, deadline + overtimeMs);
  const names: Stream[] = explorer.abilities.restartable ? ['calls', 'kills'] : ['calls'];
  const { seed } = explorer.t.shared.run;
  const streams = names.map((name) => ({
    generator: new Generator(explorer.abilities, name, seed),
    spentMs: 0,
  }));
  const isDone = (): boolean =>
    goal !== undefined &&
    ('broken' in goal
      ? goal.broken.every((rule) => explorer.failures.some(({ violation }) => violation.rule === rule))
      : goal.tested.every((rule) => explorer.tally.checked.has(rule)));
  const shrinkingShare = goal && 'broken' in goal ? 1 : SHRINKING_SHARE;
  let [shrinkingMs, skips] = [0, 0];
  while (performance.now() < deadline && !explorer.mustStop && !isDone() && !explorer.gaveUp) {
    const begun = performance.now();
    if (shrinkQueue.isBusy && shrinkingMs <= (begun - start) * shrinkingShare) {
      await shrinkQueue.advance();
      shrinkingMs += performance.now() - begun;
      continue;
    }
    // Each stream gets half of the time, however long the driver takes to restart.
    const stream = streams.reduce((least, other) => (other.spentMs < least.spentMs ? other : least));
    const { failedRuns, skip } = await explorer.run(stream.generator.next(), { deadline });
    stream.spentMs += performance.now() - begun;
    if (skip?.reason !== 'interrupted') explorer.tally[skip ? 'unfinished' : 'sequences']++;
    skips = skip ? skips + 1 : 0;
    explorer.gaveUp = skips >= MOST_SKIPS;
    for (const failedRun of failedRuns) shrinkQueue.note(failedRun);
  }
  if (isDone()) shrinkQueue.deadline = 0;
  while (shrinkQueue.isBusy) await shrinkQueue.advance();
}
