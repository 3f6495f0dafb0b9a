import { join } from 'node:path';
import { startCeph } from '../../../dist/fakes/rbd/cluster.js';
import { startRbd } from '../../../dist/fakes/rbd/rbd.js';
import { runCommand } from '../../../dist/harness/process/run-command.js';
import { createWorkspace, releaseWorkspace } from '../../../dist/harness/sandbox/workspace.js';
import { splitCommand } from '../../../dist/harness/support/shell-words.js';
import { UndoStack } from '../../../dist/harness/support/undo-stack.js';
import { KEY } from '../../../dist/suites/volumes/rbd/cluster.js';

export { KEY };
export const MONITOR = '127.0.0.1:6789';
export const CLUSTER = { monitors: [MONITOR], pools: ['rbd', 'kube'], users: { kube: KEY } };
export const LOGIN = `--id kube -m ${MONITOR} --key=${KEY}`;

/** A fake cluster for one test. `addNode` gives a node whose `run` takes a line of arguments. */
export function fakeCluster(t, options = {}) {
  const undo = new UndoStack();
  t.after(async () => {
    const [error] = await undo.unwind();
    if (error) throw error;
  });
  const workspace = createWorkspace();
  undo.defer(() => releaseWorkspace(workspace));
  const ceph = startCeph({ ...CLUSTER, parent: workspace, ...options });
  undo.defer(() => ceph.close());
  async function addNode(nodeOptions) {
    const rbd = await startRbd(ceph, nodeOptions);
    undo.defer(() => rbd.close());
    const run = (line) => runCommand([join(rbd.bin, 'rbd'), ...splitCommand(line)], { cwd: workspace });
    return { ...rbd, run };
  }
  return { ceph, workspace, addNode, defer: undo.defer };
}
