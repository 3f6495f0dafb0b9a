// node bench/explore.js [PART [ARGUMENT…]], as root. With no part, all of them, which takes about half an hour.
//   speed [SECONDS]        calls a second and memory, on a driver that does no I/O
//   sound [SECONDS]        alarms and memory, on the sound mock
//   variations [SECONDS]   alarms on the legal variations, which share the time
//   defects [SEED…]        how soon each sequence defect is found and shrunk
//   fixed                  whether the fixed scenarios catch those defects
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { flagName } from '../dist/harness/options/spec.js';
import { modes } from '../dist/suites/csi/modes.js';
import { serveIdleDriver } from './idle-driver.js';
import { kubeproof } from './measure.js';

const SAMPLES = 10;
const folder = mkdtempSync(join(tmpdir(), 'kp-bench-'));
const defects = Object.keys(modes.explore.mock.defects);

const say = (label, text) => console.log(`${label}: ${text} (load ${loadavg()[0].toFixed(1)})`);

/** The options that a user of the mock would give, and its command. */
async function mockArguments(choice) {
  const { command, ...settings } = await modes.driver.mock.settings(
    { defects: [], variations: [], ...choice },
    folder,
  );
  const texts = (value) =>
    typeof value === 'object' && !Array.isArray(value)
      ? Object.entries(value).map((pair) => pair.join('='))
      : [value ?? []].flat();
  const flags = Object.entries(settings).flatMap(([key, value]) =>
    texts(value).map((text) => `--${flagName(key)}=${text}`),
  );
  return [...flags, '--', ...command];
}

async function reportOf([command, ...args]) {
  const report = JSON.parse(await kubeproof([command, '--json=-', '--strict', ...args]));
  return { ...report, alarms: report.results.filter(({ status }) => status === 'fail') };
}

async function explore(label, seconds, args) {
  const { targets, alarms } = await reportOf(['csi', `--explore=${seconds}s`, ...args]);
  const { seed, sequences, calls, 'calls a second': rate } = targets[0].facts;
  say(
    label,
    `${alarms.length} alarms in ${sequences} sequences, ${calls} calls, ${rate} a second, seed ${seed}`,
  );
  for (const { id, message } of alarms) console.log(`  ${id}: ${message}`);
  if (alarms.length > 0) process.exitCode = 1;
}

/** Samples each of kubeproof's processes: its resident memory, and its heap after a collection. */
async function withMemory(seconds, work) {
  const log = join(mkdtempSync(join(folder, 'memory-')), 'log');
  const sampler = `import { appendFileSync } from 'node:fs';
    setInterval(() => {
      const rss = process.memoryUsage.rss();
      gc();
      const sample = [process.argv[1], rss, process.memoryUsage().heapUsed];
      appendFileSync(${JSON.stringify(log)}, JSON.stringify(sample) + '\\n');
    }, ${(seconds * 990) / SAMPLES}).unref();`;
  process.env.NODE_OPTIONS = `--expose-gc --import=data:text/javascript,${encodeURIComponent(sampler)}`;
  await work().finally(() => delete process.env.NODE_OPTIONS);
  const samples = readFileSync(log, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  for (const [name, script] of Object.entries({ worker: /worker[^/]*$/, command: /cli\/main\.js$/ })) {
    const row = (column) =>
      samples
        .flatMap((sample) => (script.test(sample[0]) ? (sample[column] / 1e6).toFixed(1) : []))
        .join(' ');
    console.log(`  the ${name}, in MB at each tenth: resident ${row(1)}; heap ${row(2)}`);
  }
}

const PARTS = {
  async speed(seconds = 60) {
    const socket = join(folder, 'csi.sock');
    const driver = await serveIdleDriver(socket);
    await withMemory(seconds, () =>
      explore('a driver without I/O', seconds, [`--endpoint=${socket}`, '--no-data-path']),
    ).finally(() => driver.close());
  },
  sound: (seconds = 600) =>
    withMemory(seconds, async () => explore('the sound mock', seconds, await mockArguments({}))),
  async variations(seconds = 600) {
    // These get no verdict: one has no persistent volumes, and the other's snapshots never become ready.
    const leftOut = ['inline-only', 'slow-snapshots'];
    const names = Object.keys(modes.explore.mock.variations).filter((name) => !leftOut.includes(name));
    for (const name of names)
      await explore(name, Math.ceil(seconds / names.length), await mockArguments({ variations: [name] }));
  },
  /** The built-in mock's run ends when its defect is shrunk. It gets the deadline that a user has. */
  async defects(...seeds) {
    for (const seed of seeds.length > 0 ? seeds : [1, 2, 3])
      for (const name of defects) {
        const args = ['run', 'csi:explore', `--defect=${name}`, `--seed=${seed}`, '--timeout=30s'];
        const { alarms, durationMs } = await reportOf(args);
        const { id } = modes.explore.scenarios.find(({ catches }) => catches.includes(name));
        const alarm = alarms.find((one) => one.id === id);
        const outcome = alarm
          ? `${/Found after [^,]*?s\b/.exec(alarm.message)[0]}; ${alarm.steps.length} steps`
          : 'missed';
        say(`${name}, seed ${seed}`, `${outcome} after ${(durationMs / 1000).toFixed(1)} s`);
      }
  },
  async fixed() {
    for (const name of defects) {
      const { alarms, summary } = await reportOf(['csi', ...(await mockArguments({ defects: [name] }))]);
      say(
        name,
        `${summary.pass} fixed scenarios pass, and ${alarms.map(({ id }) => id).join(', ') || 'none'} fails`,
      );
    }
  },
};

const [part, ...numbers] = process.argv.slice(2);
try {
  if (part !== undefined && !Object.hasOwn(PARTS, part))
    throw new Error(`the parts are ${Object.keys(PARTS).join(', ')}`);
  for (const name of part ? [part] : Object.keys(PARTS)) await PARTS[name](...numbers.map(Number));
} finally {
  rmSync(folder, { recursive: true, force: true });
}
