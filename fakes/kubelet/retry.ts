import { setTimeout as pause } from 'node:timers/promises';

const FIRST_GAP_MS = 20;
const LONGEST_GAP_MS = 1000;

/** Tries until it succeeds, ever more slowly. It rejects only when the signal aborts. */
export async function retry<T>(
  attempt: () => Promise<T>,
  onError: (error: unknown) => unknown,
  signal?: AbortSignal,
): Promise<T> {
  for (let gapMs = FIRST_GAP_MS; ; gapMs = Math.min(gapMs * 2, LONGEST_GAP_MS)) {
    signal?.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      await onError(error);
    }
    await pause(gapMs, undefined, { signal });
  }
}

/** For a defect that gives up: whoever awaits this waits for ever. */
export const never = (): Promise<never> => new Promise(() => {});

/** Runs tasks one after another, in the order in which they were given. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();

  run<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#last.then(task);
    this.#last = result.catch(() => {});
    return result;
  }
}
