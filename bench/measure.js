// What the benchmarks share.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

const COMMAND = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));

/** Runs `work` several times, one after another, and gives the wall times in milliseconds. */
export async function measure(work, runs = 5) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  times.sort((a, b) => a - b);
  return { runs, medianMs: times[runs >> 1], leastMs: times[0], mostMs: times.at(-1) };
}

export function print(label, { runs, medianMs, leastMs, mostMs }) {
  const [median, least, most] = [medianMs, leastMs, mostMs].map((ms) => (ms / 1000).toFixed(2));
  console.log(`${label}: ${median} s (median of ${runs}, from ${least} to ${most})`);
}

/** Runs the built command, and gives its output. A run that gave no verdict is not worth timing, and throws. */
export async function kubeproof(args) {
  const child = spawn(process.execPath, [COMMAND, ...args], { stdio: ['ignore', 'pipe', 'inherit'] });
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (text) => (output += text));
  const [code] = await once(child, 'close');
  if (code !== 0 && code !== 1) throw new Error(`kubeproof ${args.join(' ')} exited with ${code}\n${output}`);
  return output;
}
