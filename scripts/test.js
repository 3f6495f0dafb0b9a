// Runs test/**/*.test.js, or those whose path contains one of the arguments, and ends with the totals.
import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { run } from 'node:test';
import { spec } from 'node:test/reporters';
import { fileURLToPath } from 'node:url';

const folder = fileURLToPath(new URL('../test', import.meta.url));
const filters = process.argv.slice(2);
const files = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.test.js'))
  .filter((file) => filters.length === 0 || filters.some((filter) => join('test', file).includes(filter)))
  .toSorted()
  .map((file) => join(folder, file));

const totals = { passed: 0, failed: 0, skipped: 0 };
const tests = run({ files, concurrency: Math.min(availableParallelism(), 4) });
tests.on('test:pass', ({ skip, details }) => {
  if (skip !== undefined) totals.skipped++;
  else if (details.type !== 'suite') totals.passed++;
});
tests.on('test:fail', () => totals.failed++);
const printed = tests.compose(spec);
printed.pipe(process.stdout);
await finished(printed);

console.log(
  `${totals.passed} passed, ${totals.failed} failed${totals.skipped ? `, ${totals.skipped} skipped` : ''}`,
);
process.exitCode = totals.failed > 0 || totals.passed === 0 ? 1 : 0;
