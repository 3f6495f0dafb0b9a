import assert from 'node:assert/strict';
import { mkdtempSync, readdirSync, realpathSync } from 'node:fs';
import { mockKubeletCommand } from '../../../dist/fakes/kubelet/command.js';
import { releaseWorkspace } from '../../../dist/harness/sandbox/workspace.js';
import { hostState } from '../../support/host-state.js';
import { trackLoopDevices } from '../../support/loop-devices.js';

export const onMock = (...defects) => ['--', ...mockKubeletCommand({ defects, variations: [] })];

/**
 * A folder for the workspaces of this test's runs alone: give them `env`. No other test's run sweeps it,
 * and the loop devices in it are ours.
 */
export function watchHost(t) {
  // Not under TMPDIR: kubeproof passes over one whose path is long.
  const folder = realpathSync(mkdtempSync('/tmp/kp-test-'));
  t.after(() => releaseWorkspace(folder));
  const loops = trackLoopDevices(t, folder);
  const before = hostState();
  return {
    folder,
    env: { TMPDIR: folder },
    loops,
    async assertUnchanged() {
      assert.deepEqual(await loops.leftInTheEnd(), []);
      assert.deepEqual(readdirSync(folder), []);
      assert.deepEqual(hostState(), before);
    },
  };
}
