import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Names, renamed } from '../../../../dist/suites/csi/explore/sequence.js';
import { dependsOnTiming } from '../../../../dist/suites/csi/explore/steps.js';
import { modes } from '../../../../dist/suites/csi/modes.js';
import { reportOf, scratch, withoutRoot } from '../../../support/cli.js';
import { testDefectsAreNamed } from '../../../support/selftest.js';
import { launchedMock } from '../drivers.js';
import { replayText, SEQUENCES } from './sequences.js';

// `selftest` would search for each defect, which takes minutes. The replays below show the same in seconds.
testDefectsAreNamed('csi:explore');

function replay(t, steps, options, ...mockFlags) {
  const cwd = scratch(t, { 'steps.json': replayText(steps) });
  const args = ['--replay=steps.json', '--strict', '--size=4Mi', ...options];
  return reportOf(['csi', ...args, ...launchedMock(...mockFlags)], { cwd });
}

for (const name of Object.keys(modes.explore.mock.defects)) {
  const { id } = modes.explore.scenarios.find(({ catches }) => catches.includes(name));
  test(`${name} fails ${id}`, { skip: withoutRoot }, async (t) => {
    const steps = SEQUENCES[name];
    const attempt = (...options) => replay(t, steps, ['--timeout=6s', ...options], `--defect=${name}`);
    let run = await attempt('--replay-runs=1');
    if (run.code === 0 && dependsOnTiming(steps)) run = await attempt();
    assert.deepEqual([run.code, run.ids('fail')], [1, [id]], run.stderr);
  });
}

test('the sound mock passes the sequence of each defect', { skip: withoutRoot }, async (t) => {
  const names = new Names();
  const steps = Object.values(SEQUENCES).flatMap((sequence, index) => {
    const own = renamed(sequence, (name) => `${name}${index}`);
    for (const step of own) names.follow(step);
    // So that the node's slots last.
    const detached = own.filter(({ do: action, volume }) => action === 'create' && names.volumes.has(volume));
    return [...own, ...detached.map(({ volume }) => ({ do: 'detach', volume }))];
  });
  const { ids, report } = await replay(t, steps, ['--replay-runs=1']);
  assert.equal(ids('pass').length, modes.explore.scenarios.length, JSON.stringify(report.results));
  const refusals = report.target.tables[0].rows.filter(([, , refused]) => refused !== '0');
  assert.deepEqual(refusals, []);
});
