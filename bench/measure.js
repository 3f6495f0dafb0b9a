// What the benchmarks share.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const COMMAND = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));

/** Gives the wall times of each work in milliseconds. They take turns, so that a slow spell of the machine hits all. */
export async function measureInTurn(works, runs) {
  const times = works.map(() => []);
  for (let run = 0; run < runs; run++) {
    for (const [index, work] of works.entries()) {
      const start = performance.now();
      await work();
      times[index].push(performance.now() - start);
    }
  }
  return times
    .map((own) => own.toSorted((a, b) => a - b))
    .map((own) => ({ runs, medianMs: own[runs >> 1], leastMs: own[0], mostMs: own.at(-1) }));
}

export const measure = async (work, runs = 5) => (await measureInTurn([work], runs))[0];

export function print(label, { runs, medianMs, leastMs, mostMs }) {
  const [median, least, most] = [medianMs, leastMs, mostMs].map((ms) => (ms / 1000).toFixed(2));
  console.log(`${label}: ${median} s (median of ${runs}, from ${least} to ${most})`);
}

/** Runs the built command, and gives its output. A run that gave no verdict is not worth timing, and throws. */
export async function kubeproof(args, command = COMMAND) {
  const child = spawn(process.execPath, [command, ...args], { stdio: ['ignore', 'pipe', 'inherit'] });
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (text) => (output += text));
  const [code] = await once(child, 'close');
  if (code !== 0 && code !== 1) throw new Error(`kubeproof ${args.join(' ')} exited with ${code}\n${output}`);
  return output;
}

/** The peak memory of the two Node processes that last for a whole run: the worker's, then the command's. */
export async function peakMegabytes(args) {
  const folder = mkdtempSync(join(tmpdir(), 'kp-bench-'));
  const log = join(folder, 'memory');
  const script = `import { appendFileSync } from 'node:fs';
if (/(worker|cli.main).js$/.test(process.argv[1])) process.on('exit', () => appendFileSync(${JSON.stringify(log)}, process.resourceUsage().maxRSS + ' '));`;
  process.env.NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(script)}`;
  try {
    await kubeproof(args);
    const kibibytes = readFileSync(log, 'utf8').trim().split(' ');
    return kibibytes.map((kib) => Math.round(kib * 1.024e-3));
  } finally {
    delete process.env.NODE_OPTIONS;
    rmSync(folder, { recursive: true });
  }
}
