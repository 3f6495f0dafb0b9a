import { check, notApplicable } from '../../../harness/model/outcomes.js';
import type { Cost } from '../../../harness/model/result.js';
import { runTool } from '../../../harness/process/run-command.js';
import { accessModes, csiSpec } from '../../../testbed/sources.js';
import { Claim } from '../claim.js';
import type { Fixture } from '../fixture.js';
import { forEachClass } from '../for-each.js';
import { persistentVolumes, volumes } from '../sources.js';
import {
  blockOptions,
  filledVolume,
  mustFindData,
  podWithClaim,
  restingVolume,
  type Filled,
} from '../steps.js';
import { TestPod } from '../test-pod.js';

export const LOSES_DATA: Cost = {
  impact: 'data-loss',
  consequence: 'A workload loses its data when its pod is replaced.',
  advice: "Keep a volume's data through unpublish, unstage and detach, and format only a volume that is new.",
};

export const UNUSABLE: Cost = {
  impact: 'outage',
  consequence: 'A workload cannot keep its data on the volume.',
  advice: 'Publish the volume for writing, with room for as much as its claim asks for.',
};

const SHARES_DATA: Cost = {
  impact: 'exposure',
  consequence: "A workload can read or overwrite another one's data.",
  advice: 'Give each volume storage of its own, and empty storage before it is used again.',
};

const NOT_RELEASED: Cost = {
  impact: 'outage',
  consequence: 'The pod stays Terminating, or its volume stays on the node, so its successor cannot start.',
  advice: 'Unmount, unstage and detach when asked to, and answer OK where that is done already.',
};

const lifecycle = persistentVolumes('Lifecycle of a volume and claim');
const rawBlock = persistentVolumes('Raw Block Volume Support');

export function needPersistence(fixture: Fixture): void {
  fixture.need('persistence', true, 'persistence');
}

/** Another node than the pod's on which its volume can be used. */
export function otherNodeFor(fixture: Fixture, { claim, pod }: Filled): string {
  if (fixture.stated('singleNodeVolume')) throw notApplicable('testdriver.yaml states singleNodeVolume');
  const other = claim.nodes.find((name) => name !== pod.node.name);
  if (!other) throw notApplicable(`the volume can be used only on ${pod.node.name}`);
  return other;
}

export const volumeScenarios = [
  forEachClass({
    id: 'cluster/volumes/stores-files',
    title: 'A pod reads back files of 1 byte to 20 MiB',
    source: lifecycle,
    ...UNUSABLE,
    catches: ['volumes-are-tiny'],
    async run(fixture) {
      const { pod } = await podWithClaim(fixture);
      for (const bytes of [1, 4097, 2 ** 20, 20 * 2 ** 20].filter(
        (size) => size <= fixture.context.volumeBytes / 4,
      ))
        await pod.mustHave(
          `/data/${bytes}`,
          await pod.write(`/data/${bytes}`, bytes),
          'what was just written',
        );
    },
  }),
  forEachClass({
    id: 'cluster/volumes/has-its-size',
    title: "A volume's file system has most of the size that its claim asks for",
    source: persistentVolumes('Capacity'),
    ...UNUSABLE,
    about: 'A third may go to the file system itself. One that reports no size is accepted.',
    catches: ['volumes-are-tiny'],
    async run(fixture) {
      const [{ pod }, { volumeBytes }] = [await podWithClaim(fixture), fixture.context];
      const bytes = await pod.bytesAt('/data');
      if (bytes === 0) throw notApplicable('the file system reports no size');
      check(bytes >= (volumeBytes * 2) / 3, `about ${volumeBytes} bytes at /data`, bytes);
    },
  }),
  forEachClass({
    id: 'cluster/volumes/runs-a-file',
    title: 'A pod can run a file of its volume',
    source: persistentVolumes('Mount Options'),
    level: 'should',
    impact: 'outage',
    consequence: 'A workload that keeps programs or plugins on its volume cannot start them.',
    advice: 'Mount with noexec only where the class asks for it, and keep the modes of files.',
    catches: ['mounts-with-noexec'],
    async run(fixture) {
      fixture.need(
        'files that can be run, since the class has noexec',
        !fixture.storageClass.mountOptions?.includes('noexec'),
        'exec',
      );
      const { pod } = await podWithClaim(fixture);
      await pod.run(
        `echo '#!/bin/sh' > /data/program && chmod +x /data/program && /data/program`,
        'a script on the volume to run',
      );
    },
  }),
  forEachClass({
    id: 'cluster/volumes/new-ones-are-separate',
    title: "Of two new volumes in one pod, neither has the other's file",
    source: csiSpec('CreateVolume'),
    ...SHARES_DATA,
    catches: ['volumes-share-a-folder'],
    async run(fixture) {
      const first = await filledVolume(fixture);
      await first.pod.delete();
      const mounts = { data: first.claim, other: await Claim.create(fixture) };
      const pod = await TestPod.start(fixture, { mounts, node: first.pod.node.name });
      await pod.run('! ls /other/file', "a new volume without the first one's file");
      await pod.write('/other/file');
      await pod.mustHave(first.path, first.data, `what ${first.pod.name} wrote`);
    },
  }),
  forEachClass({
    id: 'cluster/volumes/keeps-data',
    title: 'The next pod finds the data, after the volume was unstaged and detached',
    source: lifecycle,
    ...LOSES_DATA,
    catches: ['formats-at-each-publish'],
    async run(fixture) {
      needPersistence(fixture);
      await mustFindData(fixture, await restingVolume(fixture));
    },
  }),
  forEachClass({
    id: 'cluster/volumes/moves-to-another-node',
    title: 'A pod on another node finds the data',
    source: persistentVolumes('Node Affinity'),
    ...LOSES_DATA,
    advice: 'Give a volume that only one node can reach the topology of that node.',
    catches: ['formats-at-each-publish'],
    async run(fixture) {
      needPersistence(fixture);
      const filled = await filledVolume(fixture);
      const other = otherNodeFor(fixture, filled);
      await filled.pod.delete();
      await mustFindData(fixture, filled, filled.claim, other);
    },
  }),
  forEachClass({
    id: 'cluster/volumes/read-only',
    title: 'A pod that mounts a claim read-only reads its data, and cannot write',
    source: volumes('Read-only mounts'),
    ...LOSES_DATA,
    catches: ['formats-at-each-publish'],
    async run(fixture) {
      needPersistence(fixture);
      const { claim, path, data } = await restingVolume(fixture);
      const reader = await TestPod.start(fixture, { mounts: { data: { source: claim, readOnly: true } } });
      await reader.mustHave(path, data, 'what the first pod wrote');
      await reader.mustRefuseWrites('/data');
    },
  }),
  forEachClass({
    id: 'cluster/volumes/is-released',
    title: 'A deleted pod goes, and its volume is unmounted, unstaged and detached',
    source: persistentVolumes('Using'),
    ...NOT_RELEASED,
    catches: ['never-unpublishes'],
    async run(fixture) {
      await restingVolume(fixture);
    },
  }),
  forEachClass({
    id: 'cluster/volumes/unmounted-behind-its-back',
    title: 'A pod whose volume someone has unmounted can still be deleted',
    source: csiSpec('NodeUnpublishVolume'),
    ...NOT_RELEASED,
    catches: ['unpublish-needs-the-mount'],
    async run(fixture) {
      const { claim, pod } = await podWithClaim(fixture);
      const [mount] = pod.mountsOnNode;
      if (!mount) throw notApplicable('the driver publishes with no mount');
      fixture.step(`unmount ${mount.target} on ${pod.node.name}`);
      await runTool(pod.node.machine.enter(['umount', '--lazy', mount.target]));
      await pod.delete();
      await claim.released();
    },
  }),
  forEachClass({
    id: 'cluster/access/two-pods-on-one-node',
    title: "Two pods on one node share a ReadWriteOnce volume, and see each other's writes",
    source: accessModes,
    ...LOSES_DATA,
    consequence: 'A rolling update on one node never ends, or its second pod harms the data.',
    advice: 'Publish one volume at several paths of a node.',
    catches: ['formats-at-each-publish'],
    async run(fixture) {
      fixture.need('several pods', true, 'multipods');
      const filled = await filledVolume(fixture);
      const second = await mustFindData(fixture, filled);
      await filled.pod.mustHave(
        '/data/second',
        await second.write('/data/second'),
        `what ${second.name} wrote`,
      );
      await filled.pod.delete();
      await second.mustHave(filled.path, filled.data, 'its data after the first pod has gone');
    },
  }),
  forEachClass({
    id: 'cluster/access/read-write-many',
    title: 'Pods on two nodes share a ReadWriteMany volume',
    source: accessModes,
    ...LOSES_DATA,
    consequence: 'Replicas on different nodes see different data, or one of them never starts.',
    advice: 'Refuse MULTI_NODE_MULTI_WRITER in CreateVolume, unless several nodes can write to one volume.',
    catches: ['formats-at-each-publish'],
    async run(fixture) {
      const trying = { what: 'ReadWriteMany', capability: 'RWX' };
      const filled = await filledVolume(fixture, { accessModes: ['ReadWriteMany'], trying });
      const second = await mustFindData(fixture, filled, filled.claim, otherNodeFor(fixture, filled));
      const data = await second.write('/data/second');
      // A network file system may show a new file late.
      await fixture.poll(
        async () => (await filled.pod.try('test -s /data/second || ! sleep 1')).status === 0,
      );
      await filled.pod.mustHave('/data/second', data, `what ${second.name} wrote`);
    },
  }),
  forEachClass({
    id: 'cluster/access/read-write-once-pod',
    title: 'A second pod gets a ReadWriteOncePod volume only after the first has gone',
    source: accessModes,
    ...LOSES_DATA,
    catches: ['formats-at-each-publish'],
    async run(fixture) {
      const trying = { what: 'ReadWriteOncePod', capability: 'readWriteOncePod' };
      const { claim, pod, path, data } = await filledVolume(fixture, {
        accessModes: ['ReadWriteOncePod'],
        trying,
      });
      const second = await TestPod.create(fixture, { mounts: { data: claim }, node: pod.node.name });
      await fixture.until(`the pod ${second.name} to be held back`, () => second.isUnschedulable);
      await pod.delete();
      await (await second.running()).mustHave(path, data, 'what the first pod wrote');
    },
  }),
  forEachClass({
    id: 'cluster/block/keeps-data',
    title: 'A block volume is a device of its size, and the next pod finds its data',
    source: rawBlock,
    ...LOSES_DATA,
    catches: ['formats-at-each-publish'],
    async run(fixture) {
      const filled = await restingVolume(fixture, await blockOptions(fixture));
      const pod = await mustFindData(fixture, filled);
      await pod.run('test -b /data', 'a block device in the pod');
      const [bytes, least] = [
        await pod.bytesAt('/data'),
        filled.claim.options.bytes ?? fixture.context.volumeBytes,
      ];
      check(bytes >= least, `a device of at least ${least} bytes`, bytes);
    },
  }),
  forEachClass({
    id: 'cluster/block/wrong-mode-does-no-harm',
    title: 'A pod that takes a block volume for a file system never starts, and the data stays',
    source: persistentVolumes('Volume Mode'),
    ...LOSES_DATA,
    catches: ['formats-at-each-publish'],
    async run(fixture) {
      const filled = await filledVolume(fixture, await blockOptions(fixture));
      await filled.pod.delete();
      const wrong = await TestPod.create(fixture, {
        mounts: { data: { source: filled.claim, inWrongMode: true } },
      });

      await fixture.until(`the pod ${wrong.name} to be refused its volume`, () =>
        fixture.findEvent(/^FailedMount/, wrong.uid),
      );
      await wrong.delete();
      await mustFindData(fixture, filled);
    },
  }),
];
