// Runs test/**/*.test.js, or those whose path contains one of the arguments, and ends with the totals.
// The files of test/library are written for tap, and all others for node:test.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { run } from 'node:test';
import { spec } from 'node:test/reporters';
import { fileURLToPath } from 'node:url';
import { Parser } from 'tap-parser';

const folder = fileURLToPath(new URL('../test', import.meta.url));
const filters = process.argv.slice(2);
const files = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.test.js'))
  .filter((file) => filters.length === 0 || filters.some((filter) => join('test', file).includes(filter)))
  .toSorted()
  .map((file) => join(folder, file));
const isForTap = (file) => file.startsWith(join(folder, 'library/'));

// A test that fails in mid-run would leave a journal in the user's state folder.
const state = mkdtempSync(join(tmpdir(), 'kp-state-'));
process.env.XDG_STATE_HOME = state;
process.on('exit', () => rmSync(state, { recursive: true, force: true }));

// Node reads these certificates at each of the tests' thousands of starts, and no test leaves this machine.
delete process.env.NODE_EXTRA_CA_CERTS;

const totals = { passed: 0, failed: 0, skipped: 0 };

async function runWithNodeTest(files) {
  // One more than there are cores, since the tests of real components mostly wait.
  const tests = run({ files, concurrency: Math.min(availableParallelism() + 1, 4) });
  tests.on('test:pass', ({ skip, details }) => {
    if (skip !== undefined) totals.skipped++;
    else if (details.type !== 'suite') totals.passed++;
  });
  tests.on('test:fail', () => totals.failed++);
  const printed = tests.compose(spec);
  printed.pipe(process.stdout);
  await finished(printed);
}

/** A tap file is a program. Started by plain Node, it gets neither tap's TypeScript loader nor its coverage. */
async function runWithTap(file) {
  const env = { ...process.env, TAP_TIMEOUT: '600' };
  const child = spawn(process.execPath, [file], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  const parser = new Parser();
  let hasFailedTest = false;
  parser.on('assert', ({ ok, skip }) => {
    totals[skip ? 'skipped' : ok ? 'passed' : 'failed']++;
    hasFailedTest ||= !skip && !ok;
  });
  let output = '';
  child.stdout
    .setEncoding('utf8')
    .on('data', (text) => (output += text))
    .pipe(parser);
  const [[code], [{ ok }]] = await Promise.all([once(child, 'close'), once(parser, 'complete')]);
  process.stdout.write(output);
  // A file that crashes between its tests has no failed test to show for it.
  if ((code !== 0 || !ok) && !hasFailedTest) totals.failed++;
}

// The longest file starts first and keeps the cores busy while the suites' tests wait. Short ones fill the end.
const isLongest = (file) => file.endsWith('suites/csi/selftest.test.js');
const forNodeTest = files
  .filter((file) => !isForTap(file))
  .toReversed()
  .toSorted((a, b) => isLongest(b) - isLongest(a));
const running = forNodeTest.length > 0 && runWithNodeTest(forNodeTest);
for (const file of files.filter(isForTap)) await runWithTap(file);
await running;

if (totals.skipped > 0) console.log(`${totals.skipped} skipped`);
console.log(`${totals.passed} passed, ${totals.failed} failed`);
process.exitCode = totals.failed > 0 || totals.passed === 0 ? 1 : 0;
