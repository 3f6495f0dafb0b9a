import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { timeLimit } from '../../../dist/cli/time-limit.js';
import { checkLabelFilter } from '../../../dist/suites/csi/ginkgo-flags.js';
import { options } from '../../../dist/suites/csi/options.js';
import { kubeproof, reportOf, scratch } from '../../support/cli.js';
import { launchedMock, only, runningMock, scripted } from './drivers.js';

test("a script's Ginkgo flags work in each of Go's spellings", async (t) => {
  const folder = scratch(t);
  const flags = `-ginkgo.timeout 48h --test.timeout=0 --ginkgo.label-filter !slow -ginkgo.flake-attempts 3
    --ginkgo.poll-progress-after=1m -ginkgo.silence-skips --test.short=true -test.count 1 -ginkgo.dry-run=false
    --ginkgo.json-report out.json -csi.testvolumeaccesstype=Mount --ginkgo.junit-report= -ginkgo.v`;
  const { code, stdout, stderr } = await kubeproof(
    ['csi', ...flags.split(/\s+/), ...only('create-volume/creates'), ...launchedMock()],
    { cwd: folder },
  );
  assert.equal(code, 0, stderr);
  assert.match(stderr, /--ginkgo.flake-attempts has no effect/);
  assert.match(stdout, /create-volume\/creates/);
  assert.equal(JSON.parse(readFileSync(join(folder, 'out.json'), 'utf8')).summary.pass, 1);
  assert.equal(options.accessType.parse(' BLOCK '), 'block');
});

test('a dry run lists what is selected, and starts and writes nothing', async (t) => {
  const folder = scratch(t);
  const flags = [
    '-ginkgo.focus',
    'Identity',
    '--ginkgo.skip=Probe',
    '--skip=*/name-format',
    '--junit=out.xml',
  ];
  const { code, stdout } = await kubeproof(['csi', '-ginkgo.dry-run', ...flags, '--', 'touch', 'started'], {
    cwd: folder,
  });
  assert.deepEqual(
    [code, stdout.match(/^\S+/gm).toSorted(), readdirSync(folder)],
    [0, ['csi/identity/plugin-capabilities', 'csi/identity/plugin-info'], []],
  );
});

test('the time limit ends the run, which still writes its report', async (t) => {
  const hangs = `({ rpc }, next) => rpc === 'GetPluginInfo' ? new Promise(() => {}) : next()`;
  const driver = await runningMock(t, [], { program: scripted(hangs) });
  const { code, stderr, report } = await reportOf([
    'csi',
    `--endpoint=${driver.path}`,
    '--timeout=1h',
    '--ginkgo.timeout=1s',
    '--test.timeout=1h0m0s',
  ]);
  assert.deepEqual([code, report.verdict], [2, 'partial']);
  assert.match(stderr, /time limit of 1 s is reached/);
  for (const value of ['', 'soon', '-1s']) assert.throws(() => timeLimit.parse(value), /not a duration/);
});

test('`kubeproof run` has the time limit too', async () => {
  const { code, stderr } = await reportOf(['run', 'csi', '--time-limit=1ms']);
  assert.equal(code, 2);
  assert.match(stderr, /time limit of 1 ms is reached/);
});

test('a label filter is read as for specs with no label', () => {
  const all = ['', '!slow', '!(a || b) && !/c,(d)/', 'a, !b', '!a || b && (c || d)', 'a && b || !c'];
  for (const filter of [...all, 'os: isEmpty', 'os: isSubsetOf {a, b}', '!(os: containsAny {a, b})'])
    assert.doesNotThrow(() => checkLabelFilter(filter), filter);
  for (const filter of ['slow', '1', 'two words', '/.*/', '!a && b', '!!a', 'a && (b || !c)', '!(a, !b)'])
    assert.throws(() => checkLabelFilter(filter), /selects nothing/, filter);
  for (const filter of ['(a', 'a & b', '!', 'a ||'])
    assert.throws(() => checkLabelFilter(filter), /is no label filter/, filter);
});

test('a flag that cannot be honoured, or lacks its value, is refused', async () => {
  for (const flag of [
    '--ginkgo.skip-file=node.go',
    '--ginkgo.flake-attempts',
    '--ginkgo.label-filter=slow',
  ]) {
    const { code, stderr } = await kubeproof(['csi', flag, ...launchedMock()]);
    assert.equal(code, 2);
    assert.match(stderr, /skip-file|needs a value|selects nothing/);
  }
});
