// node bench/slow-backend.js CSI-SANITY DRIVER…, as root: time and volumes against a driver whose changing calls
// take 200 ms, and then 2 s. The runs mostly wait, so they go side by side, each with a driver of its own.
// It exits 1 if a limit is passed.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { kubeproof } from './measure.js';
import { withSlowDriver } from './slow-driver.js';

const [csiSanity, ...command] = process.argv.slice(2);
if (command.length === 0) throw new Error('usage: node bench/slow-backend.js CSI-SANITY DRIVER…');

const timed = (label, delayMs, run) =>
  withSlowDriver(command, delayMs, async ({ socket, folder, volumes }) => {
    const start = performance.now();
    await run([
      `--csi.endpoint=${socket}`,
      `--csi.mountdir=${folder}/mount`,
      `--csi.stagingdir=${folder}/staging`,
    ]);
    const seconds = (performance.now() - start) / 1000;
    console.log(`${label}, ${delayMs} ms a call: ${seconds.toFixed(1)} s, ${volumes.size} volumes`);
    return { seconds, volumes: volumes.size };
  });
const sanity = (flags) =>
  promisify(execFile)(csiSanity, flags).catch((error) => {
    if (error.code !== 1) throw error;
    console.log(`csi-sanity: ${/\d+ Failed/.exec(error.stdout)?.[0] ?? error.message}`);
  });
const profile = (flags) => kubeproof(['csi', '--profile=kubernetes', ...flags]);

const [theirs, quick, whole, slow] = await Promise.all([
  timed('csi-sanity', 200, sanity),
  timed('--profile kubernetes', 200, profile),
  timed('the whole suite', 200, (flags) => kubeproof(['csi', ...flags])),
  timed('--profile kubernetes', 2000, profile),
]);
const holds =
  quick.seconds <= theirs.seconds &&
  quick.volumes <= 80 &&
  whole.seconds <= 2 * theirs.seconds &&
  slow.seconds <= 10 * quick.seconds;
if (!holds) process.exitCode = 1;
