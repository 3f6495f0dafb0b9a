import { check, needsOption, notApplicable } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { AccessMode } from '../../../harness/protocol/csi.js';
import { csiSpec } from '../../../testbed/sources.js';
import { wrongCode } from '../client/caller.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { asKubernetes } from '../fixtures/kubernetes.js';
import { listVolumes } from '../fixtures/listing.js';
import { madeUpId } from '../fixtures/names.js';
import { Owner } from '../fixtures/owners.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises, dataPath } from '../needs.js';
import { DEFAULT_MAX_VOLUMES } from '../options.js';

/** A launched driver's slots are filled unasked only up to this number. */
const FEW_SLOTS = 32;

/** The ID of another node, in the form of this one's. */
const likeNode = (nodeId: string): string => nodeId.replace(/.$/, (last) => (last === '0' ? '1' : '0'));

function otherNode({ settings }: CsiContext): string {
  if (settings.otherNodeId === undefined)
    throw notApplicable('only one node is known: --other-node-id names a second');
  return settings.otherNodeId;
}

async function attached(t: CsiContext, volume?: TestVolume): Promise<TestVolume> {
  const chosen = volume ?? (await t.volumes.shared());
  await chosen.attach();
  return chosen;
}

/** Whether the driver still takes the volume for attached to the node, as far as anything shows that. */
async function seemsAttached(t: CsiContext, volume: TestVolume): Promise<boolean> {
  const { code } = await t.csi.call('DeleteVolume', { volumeId: volume.id });
  return code === 'FAILED_PRECONDITION';
}

export const attachScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/attach/conflicting-readonly',
    title: 'Attaching again with the other readonly flag is ALREADY_EXISTS',
    source: csiSpec('ControllerPublishVolume', 1387),
    impact: 'spec-only',
    consequence: 'A PersistentVolume keeps its readOnly flag.',
    advice: 'Answer ALREADY_EXISTS if the attachment has the other flag.',
    group: 'accepts a request that conflicts with an earlier one',
    needs: [advertises('ControllerPublishVolume', 'controller PUBLISH_READONLY')],
    catches: ['attach-ignores-readonly-conflict'],
    async run(t) {
      const volume = await attached(t, await t.volumes.any());
      await t.csi.expect(
        'ControllerPublishVolume',
        { ...(await volume.attachRequest()), readonly: true },
        ['ALREADY_EXISTS'],
        'for a volume that is attached for writing',
      );
    },
  }),
  scenario({
    id: 'csi/attach/read-only-refuses-writes',
    title: 'A volume attached read-only refuses writes, whatever the node is asked for',
    source: csiSpec('ControllerPublishVolume', 1341),
    impact: 'data-loss',
    consequence: 'A pod can overwrite a PersistentVolume that is marked readOnly.',
    advice: 'Attach read-only if the request says so, or stop advertising PUBLISH_READONLY.',
    needs: [advertises('ControllerPublishVolume', 'controller PUBLISH_READONLY'), dataPath],
    after: ['csi/publish/read-only-refuses-writes'],
    catches: ['attach-ignores-readonly'],
    async run(t) {
      const volume = await t.volumes.shared();
      await volume.fill('original');
      await volume.attach({ readonly: true });
      const staging = t.profile.serves('NodeStageVolume')
        ? await t.csi.call('NodeStageVolume', await volume.stageRequest())
        : undefined;
      const request = await volume.publishRequest();
      if (
        (staging && staging.code !== 'OK') ||
        (await t.csi.call('NodePublishVolume', request)).code !== 'OK'
      )
        return 'the node refuses to publish it for writing';
      const publication = volume.publishedBy(request);
      return publication.mustRefuseWrites('on a volume that is attached read-only');
    },
  }),
  scenario({
    id: 'csi/attach/second-node-refused',
    title: 'A single-node volume that is attached elsewhere is FAILED_PRECONDITION',
    source: csiSpec('ControllerPublishVolume', 1388),
    impact: 'data-loss',
    consequence: 'After a forced detach has failed, two nodes can write to one file system.',
    advice: 'Answer FAILED_PRECONDITION while another node has the volume.',
    needs: [advertises('ControllerPublishVolume')],
    catches: ['attach-allows-second-node'],
    async run(t) {
      const nodeId = otherNode(t);
      const volume = await attached(t, await t.volumes.supporting({ mode: AccessMode.SINGLE_NODE_WRITER }));
      await t.csi.expect(
        'ControllerPublishVolume',
        { ...(await volume.attachRequest()), nodeId },
        ['FAILED_PRECONDITION'],
        'for a volume that is attached to another node',
      );
    },
  }),
  scenario({
    id: 'csi/attach/readers-on-two-nodes',
    title: 'A MULTI_NODE_READER_ONLY volume attaches to two nodes',
    source: csiSpec('ControllerPublishVolume', 1323),
    impact: 'outage',
    consequence: 'Pods with a ReadOnlyMany claim start on only one node.',
    advice: 'Attach such a volume to several nodes, or refuse its mode in CreateVolume.',
    needs: [advertises('ControllerPublishVolume')],
    catches: ['attach-locks-out-readers'],
    async run(t) {
      const nodeId = otherNode(t);
      const volume = await attached(
        t,
        await t.volumes.supporting({ mode: AccessMode.MULTI_NODE_READER_ONLY }),
      );
      await t.csi.ok(
        'ControllerPublishVolume',
        { ...(await volume.attachRequest()), nodeId },
        'for a second reader',
      );
    },
  }),
  scenario({
    id: 'csi/attach/limit',
    title: 'One volume more than max_volumes_per_node is RESOURCE_EXHAUSTED, until one is detached',
    source: csiSpec('ControllerPublishVolume', 1389),
    impact: 'spec-only',
    consequence: "The scheduler keeps to the node's limit by itself.",
    advice: 'Answer RESOURCE_EXHAUSTED when the node is full.',
    about:
      'Other volumes may take slots, so the refusal may come sooner. A running driver, or one with more than 32 slots, needs --test-attach-limit.',
    needs: [advertises('ControllerPublishVolume')],
    after: [Owner.detach],
    phase: 'alone',
    catches: ['attach-ignores-limit'],
    async run(t) {
      const slots = Number((await t.nodeInfo()).maxVolumesPerNode);
      if (slots <= 0) throw notApplicable('the node has no limit');
      if (!t.settings.testAttachLimit && (slots > FEW_SLOTS || t.settings.command.length === 0))
        throw needsOption(`--test-attach-limit, to fill all ${slots} slots of the node`);
      // Whoever has asked for this, and set no limit, has asked for that many volumes.
      const { room } = t.shared;
      const extra =
        t.settings.maxVolumes === undefined && !room.hasStuck
          ? Math.max(0, slots + 1 - DEFAULT_MAX_VOLUMES)
          : 0;
      room.allowance += extra;
      t.defer(() => (room.allowance -= extra));
      const holders = [await attached(t)];
      for (;;) {
        const volume = await t.volumes.shared();
        const [request, full] = [await volume.attachRequest(), holders.length === slots];
        const answer = await t.csi.expect(
          'ControllerPublishVolume',
          request,
          full ? ['RESOURCE_EXHAUSTED'] : ['OK', 'RESOURCE_EXHAUSTED'],
          `for volume ${holders.length + 1} on a node with ${slots} slots`,
        );
        if (answer.code === 'OK') {
          holders.push(volume);
          continue;
        }
        await holders[0]!.detach();
        await t.csi.ok('ControllerPublishVolume', request, 'after another volume was detached');
        return;
      }
    },
  }),
  scenario({
    id: 'csi/attach/shows-in-lists',
    title: 'published_node_ids names the node of an attached volume',
    source: csiSpec('ListVolumes', 1560),
    impact: 'misreport',
    consequence: 'The attacher thinks that the volume is detached, and attaches it again every minute.',
    advice: 'Fill in published_node_ids, or stop advertising LIST_VOLUMES_PUBLISHED_NODES.',
    needs: [advertises('ControllerPublishVolume', 'controller LIST_VOLUMES_PUBLISHED_NODES')],
    catches: ['lists-omit-published-nodes'],
    async run(t) {
      const volume = await attached(t, await t.volumes.any());
      const { nodeId = '' } = await volume.attachRequest();
      const mustName = (rpc: string, ids: string[] = []): void =>
        check(ids.includes(nodeId), `${nodeId} in published_node_ids of ${rpc}`, `[${ids.join(', ')}]`);
      await t.eventually(async () => {
        if (t.profile.serves('ListVolumes')) {
          const entries = await t.given('csi/list-volumes/lists', () => listVolumes(t));
          const entry = entries.find((candidate) => candidate.volume?.volumeId === volume.id);
          await t.given('csi/list-volumes/lists', async () =>
            check(entry, `${volume.id} in ListVolumes`, 'that it is missing'),
          );
          mustName('ListVolumes', entry?.status?.publishedNodeIds);
        }
        if (!t.profile.serves('ControllerGetVolume')) return;
        const { status } = await t.given('csi/get-volume/agrees', () =>
          t.csi.ok('ControllerGetVolume', { volumeId: volume.id }),
        );
        if (status) mustName('ControllerGetVolume', status.publishedNodeIds);
      });
    },
  }),

  scenario({
    id: 'csi/detach/not-attached',
    title: 'Detaching a volume that was never attached is OK',
    source: csiSpec('ControllerUnpublishVolume', 1402),
    impact: 'outage',
    consequence:
      'After an attach that failed, the VolumeAttachment is never removed and the pod cannot move.',
    advice: 'Answer OK if the volume is not attached to that node.',
    needs: [advertises('ControllerUnpublishVolume')],
    after: [Owner.detach, 'csi/detach/repeated'],
    catches: ['detach-needs-attachment'],
    async run(t) {
      const request = await (await t.volumes.create()).detachRequest();
      await t.csi.ok('ControllerUnpublishVolume', request, 'for a volume that is not attached');
    },
  }),
  scenario({
    id: 'csi/detach/all-nodes',
    title: 'Without a node ID, the volume is detached from all nodes',
    source: csiSpec('ControllerUnpublishVolume', 1414),
    impact: 'spec-only',
    consequence: 'The attacher always names the node.',
    advice: 'Detach from all nodes if node_id is empty.',
    needs: [advertises('ControllerUnpublishVolume', 'DeleteVolume')],
    after: [Owner.detached, Owner.detach, Owner.delete],
    catches: ['detach-ignores-empty-node'],
    async run(t) {
      const volume = await attached(t, await t.volumes.to('delete'));
      await t.csi.ok('ControllerUnpublishVolume', { volumeId: volume.id }, 'without a node_id');
      const isFree = async (): Promise<void> =>
        check(
          !(await seemsAttached(t, volume)),
          'DeleteVolume to take a volume that was detached from all nodes',
          'FAILED_PRECONDITION',
        );
      await t.eventually(isFree);
    },
  }),
  scenario({
    id: 'csi/detach/vanished-node',
    title: 'Detaching from a node that no longer exists is OK',
    level: 'should',
    source: csiSpec('ControllerUnpublishVolume', 1403),
    impact: 'outage',
    consequence:
      'After a machine is deleted, the attacher retries for ever, and its pods cannot start elsewhere.',
    advice: 'Answer OK if the backend no longer knows the node.',
    about:
      "The specification allows NOT_FOUND too, but Kubernetes takes every error for a failure. The ID is --missing-node-id, or this node's with another last character.",
    needs: [advertises('ControllerUnpublishVolume')],
    after: [Owner.detach, 'csi/detach/repeated', 'csi/detach/not-attached'],
    catches: ['detach-misses-vanished-node'],
    async run(t) {
      const { volumeId, nodeId = '' } = await (await t.volumes.shared()).detachRequest();
      const request = { volumeId, nodeId: t.settings.missingNodeId ?? likeNode(nodeId) };
      const answer = await t.csi.call('ControllerUnpublishVolume', request, ['OK']);
      if (answer.code === 'INVALID_ARGUMENT' && t.settings.missingNodeId === undefined)
        throw needsOption("the ID of no node, in the driver's form (--missing-node-id)");
      if (answer.code !== 'OK')
        throw wrongCode('ControllerUnpublishVolume', ['OK'], answer, 'for a node that has vanished');
    },
  }),
  scenario({
    id: 'csi/detach/other-node',
    title: 'Detaching from another node leaves the volume attached to this one',
    source: csiSpec('ControllerUnpublishVolume', 1413),
    impact: 'outage',
    consequence: 'A late detach from the old node fails for good, or takes the volume from its new one.',
    advice: 'Detach only from the node that the request names, and answer OK if it is not there.',
    needs: [advertises('ControllerUnpublishVolume', 'DeleteVolume')],
    after: [Owner.detach, Owner.delete],
    catches: ['detach-ignores-node-id'],
    async run(t) {
      const { otherNodeId, missingNodeId } = t.settings;
      const volume = await attached(t, await t.volumes.to('delete'));
      const { nodeId = '' } = await volume.attachRequest();
      // Kubernetes names a node that once was, and so one with an ID of the driver's form.
      const stranger = asKubernetes(t.settings) ? likeNode(nodeId) : madeUpId();
      const request = { volumeId: volume.id, nodeId: otherNodeId ?? missingNodeId ?? stranger };
      const elsewhere = (): Promise<unknown> =>
        t.csi.expect(
          'ControllerUnpublishVolume',
          request,
          otherNodeId ? ['OK'] : ['OK', 'NOT_FOUND', 'INVALID_ARGUMENT'],
          'for a node that the volume is not attached to',
        );
      await t.given('csi/detach/not-attached', elsewhere);
      // Only a driver that refuses to delete an attached volume shows the difference.
      if (!(await seemsAttached(t, await attached(t, await t.volumes.to('delete'))))) return;
      check(
        await seemsAttached(t, volume),
        'the volume to stay attached',
        'that DeleteVolume takes it for free',
      );
    },
  }),
];
