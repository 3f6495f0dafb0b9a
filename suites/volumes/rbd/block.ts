import { notApplicable } from '../../../harness/model/outcomes.js';
import { scenario, type Scenario } from '../../../harness/model/scenario.js';
import { pollUntil } from '../../../harness/support/wait.js';
import { reported } from '../../../testbed/sources.js';
import { RBD_NEEDS, type Context } from '../context.js';
import { persistentVolumes } from '../sources.js';
import { RbdImage } from './image.js';

const DETACH_MS = 10_000;
const BLOCK = { block: true };
const rawBlockVolumes = persistentVolumes('Raw Block Volume Support');

export const blockScenarios: Scenario<Context>[] = [
  scenario({
    id: 'volumes/rbd/block-mapped',
    title: "A container gets a block volume as the image's device",
    source: rawBlockVolumes,
    impact: 'outage',
    consequence: 'A pod with a raw block volume does not start, or finds no device.',
    advice: "List the mapped RBD device among the container's devices, at its devicePath.",
    needs: RBD_NEEDS,
    catches: ['rbd-block-gets-no-device'],
    async run(context) {
      const image = await RbdImage.create(context);
      await image.deviceIn(await image.addPod(await context.sharedNode(), BLOCK));
    },
  }),
  scenario({
    id: 'volumes/rbd/block-released',
    title: "A block volume's image is unmapped after its pod",
    source: rawBlockVolumes,
    impact: 'leak',
    consequence: "A block volume's image stays mapped, and no other node can take it for writing.",
    advice: "Detach the loop device and run rbd unmap when the volume's last pod is gone.",
    needs: RBD_NEEDS,
    catches: ['rbd-block-never-unmaps'],
    async run(context) {
      const image = await RbdImage.create(context);
      const workload = await image.runningPod(await context.sharedNode(), BLOCK);
      await workload.delete();
      await image.releasedBy(workload);
    },
  }),
  scenario({
    id: 'volumes/rbd/block-released-without-loop-device',
    title: 'A block volume is released although the loop device that held it open has gone',
    source: reported(59034),
    impact: 'leak',
    consequence: 'The image stays mapped for good once its loop device has been detached.',
    advice: 'Treat a missing loop device as already detached, and go on to rbd unmap.',
    needs: RBD_NEEDS,
    catches: ['rbd-block-needs-loop-device'],
    async run(context) {
      const image = await RbdImage.create(context);
      const workload = await image.runningPod(await context.sharedNode(), BLOCK);
      const disk = await image.deviceIn(workload);
      const loops = await disk.loopDevicesOnTop();
      if (loops.length === 0) throw notApplicable('this kubelet puts no loop device on a block volume');
      context.step({ action: `detach the kubelet's loop device ${loops.join(', ')}` });
      await disk.detachLoopDevicesOnTop();
      // The kernel puts that off while any process has the device open, as losetup does to list it.
      const isGone = async (): Promise<boolean> => (await disk.loopDevicesOnTop()).length === 0;
      if (!(await pollUntil(isGone, { timeoutMs: DETACH_MS, signal: context.signal })))
        throw notApplicable("the kubelet's loop device is held open");
      await workload.delete();
      await context.given('volumes/rbd/block-released', () => image.releasedBy(workload));
    },
  }),
  scenario({
    id: 'volumes/rbd/block-device-after-restart',
    title: 'After a restart of the kubelet and the runtime, the new container gets its block volume',
    source: reported(64555),
    impact: 'outage',
    consequence: "After the node's services restart, a container comes back without its block device.",
    advice: 'Rebuild block volumes at start-up, before any container is made again.',
    needs: RBD_NEEDS,
    catches: ['rbd-block-lost-after-restart'],
    async run(context) {
      const image = await RbdImage.create(context);
      const node = await context.ownNode();
      const workload = await image.runningPod(node, BLOCK);
      await node.kubelet.restart(context, () => {
        context.step({ action: 'restart the runtime, which loses its containers' });
        return node.kubelet.cri.restart();
      });
      await image.deviceIn(workload);
    },
  }),
];
