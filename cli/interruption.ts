import type { Interruption } from '../harness/runner/start-worker.js';

/** `npm run` and `npx` pass on a signal that the terminal has already sent to us. */
const ECHO_MS = 500;

/** The first signal asks for clean-up. A later one gives up on it. Either way the reports are written. */
export function watchSignals({ quietly = false } = {}): Interruption {
  const soft = new AbortController();
  const hard = new AbortController();
  let firstAt: number | undefined;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      if (firstAt === undefined) {
        firstAt = performance.now();
        if (!quietly) console.error('\nkubeproof: cleaning up. Press Ctrl-C again to stop at once.');
        soft.abort(signal);
      } else if (performance.now() - firstAt > ECHO_MS) {
        hard.abort(signal);
      }
    });
  }
  return { soft: soft.signal, hard: hard.signal };
}
