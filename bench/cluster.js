// Usage: node bench/cluster.js [PODS] FLAGS…, as root, with the flags of `kubeproof cluster` that name a driver. For host-path:
//   --manifests deploy/kubernetes-1.34/hostpath --image hostpathplugin=PATH --no-rbac --kubernetes DIR
// It times the whole run, and then PODS pods (default: 100) against a tenth of that.
import { readdirSync, readFileSync } from 'node:fs';
import { kubeproof } from './measure.js';

const flags = process.argv.slice(2);
const many = /^\d+$/.test(flags[0]) ? Number(flags.shift()) : 100;
const few = Math.ceil(many / 10);
const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;
const run = async (...more) => JSON.parse(await kubeproof(['cluster', ...flags, ...more, '--json', '-']));

function read(file) {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}

/** Of all processes below this one. A page that several share counts once. */
function megabytes() {
  const pids = readdirSync('/proc').filter(Number);
  const parents = new Map(pids.map((pid) => [pid, /\) \S (\d+)/.exec(read(`/proc/${pid}/stat`))?.[1]]));
  const isOurs = (pid) =>
    parents.has(pid) && (parents.get(pid) === `${process.pid}` || isOurs(parents.get(pid)));
  const kibibytes = pids
    .filter(isOurs)
    .map((pid) => Number(/^Pss: +(\d+)/m.exec(read(`/proc/${pid}/smaps_rollup`))?.[1] ?? 0));
  return Math.round(kibibytes.reduce((sum, size) => sum + size, 0) * 1.024e-3);
}

let peak = 0;
const sampling = setInterval(() => (peak = Math.max(peak, megabytes())), 3000);
const { target, durationMs, summary } = await run();
clearInterval(sampling);
console.log(`the cluster is ready: ${seconds(target.facts['cluster ready after (ms)'])}`);
console.log(`the driver is ready: ${seconds(target.facts['driver ready after (ms)'])}`);
console.log(`the whole run: ${seconds(durationMs)} and at most ${peak} MB, with ${JSON.stringify(summary)}`);

const times = [];
for (const pods of [few, many]) {
  const { results } = await run('--only', 'cluster/scale/many-pods', '--pods', `${pods}`);
  const result = results.find(({ id }) => id === 'cluster/scale/many-pods');
  console.log(
    `${pods} pods with a volume each: ${seconds(result.durationMs)} (${result.status}: ${result.message})`,
  );
  times.push(result.durationMs);
}
console.log(`${many} pods take ${(times[1] / times[0]).toFixed(1)} times as long as ${few}`);
