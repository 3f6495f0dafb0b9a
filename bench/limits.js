// Timings that have a limit. Past one, the benchmark goes on, and exits 1.
import { resolve } from 'node:path';
import { COMMAND, kubeproof, measureInTurn, print } from './measure.js';

/** Two runs of one build differ by this much. */
const MOST_RATIO = 1.1;

function hold(isWithin, limit) {
  if (isWithin) return;
  console.log(`  MISSED: the limit is ${limit}`);
  process.exitCode = 1;
}

/** Times `kubeproof ARGS`, whose verdict has to match. `against` is the folder of another build to keep up with. */
export async function timeCommand(
  label,
  args,
  { verdict = /^conformant/m, seconds, against, runs = 5 } = {},
) {
  const commands = [COMMAND, ...(against ? [resolve(against, 'dist/cli/main.js')] : [])];
  const works = commands.map((command) => async () => {
    const output = await kubeproof(args, command);
    if (!verdict.test(output)) throw new Error(`${label} has another verdict:\n${output}`);
  });
  const [ours, theirs] = await measureInTurn(works, Number(process.env.RUNS ?? runs));
  print(label, ours);
  if (seconds) hold(ours.medianMs <= seconds * 1000, `${seconds} s`);
  if (theirs) {
    print(`  ${(ours.medianMs / theirs.medianMs).toFixed(2)} times the other build's`, theirs);
    hold(ours.medianMs <= theirs.medianMs * MOST_RATIO, `${MOST_RATIO} times that`);
  }
  return ours;
}
