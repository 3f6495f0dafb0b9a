import { check, notApplicable } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { csiDocs, csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import type { AccessType } from '../fixtures/capability.js';
import { dataTopic, Owner } from '../fixtures/owners.js';
import type { Publication } from '../fixtures/volume.js';
import { advertises, dataPath } from '../needs.js';

const ONLINE = 'csi/expand/while-published';

/** Grows a volume with data in it, as an orchestrator would, and gives its publication. */
async function grown(t: CsiContext, type: AccessType): Promise<Publication> {
  await t.require(t.profile.serves('NodeExpandVolume') ? 'NodeExpandVolume' : 'ControllerExpandVolume');
  const volume = await t.volumes.to('expand', type);
  let publication = await volume.publish();
  await publication.write('original');
  const online = t.profile.has('plugin ONLINE');
  if (!online) await volume.release();
  const { nodeExpansionRequired } = await t.given(ONLINE, () => volume.expand());
  if (!online) publication = await volume.publish();
  if (nodeExpansionRequired && t.profile.serves('NodeExpandVolume')) await publication.expand();
  return publication;
}

async function expandedOnController(t: CsiContext): Promise<Publication> {
  await t.given(Owner.nodeExpand);
  const volume = await t.volumes.to('expand');
  await volume.expand();
  return volume.publish();
}

const controllerRules: CsiScenario[] = [
  scenario({
    id: ONLINE,
    title: 'With ONLINE expansion, a volume that is in use is expanded',
    source: csiSpec('GetPluginCapabilities', 663),
    impact: 'outage',
    consequence: 'A claim that is in use never gets its new size.',
    advice: 'Expand a volume that is in use, or advertise OFFLINE.',
    needs: [advertises('ControllerExpandVolume', 'plugin ONLINE')],
    after: [Owner.expand],
    catches: ['expand-refuses-online'],
    async run(t) {
      const volume = await t.volumes.to('expand');
      await (t.profile.serves('NodePublishVolume') ? volume.publish() : volume.attach());
      await t.csi.expect(
        'ControllerExpandVolume',
        volume.expandRequest(),
        ['OK', 'OUT_OF_RANGE'],
        'for a volume that is in use',
      );
    },
  }),
  scenario({
    id: 'csi/expand/offline-only',
    title: 'With only OFFLINE expansion, expanding an attached volume is FAILED_PRECONDITION',
    source: csiSpec('ControllerExpandVolume', 2280),
    impact: 'misreport',
    consequence: 'A claim in use shows its new size, although the driver says that it cannot grow it then.',
    advice: 'Answer FAILED_PRECONDITION while the volume is attached.',
    needs: [advertises('ControllerExpandVolume', 'plugin OFFLINE', 'ControllerPublishVolume')],
    catches: ['expand-ignores-offline'],
    async run(t) {
      if (t.profile.has('plugin ONLINE')) throw notApplicable('the driver expands online too');
      const volume = await t.volumes.to('expand');
      await volume.attach();
      await t.csi.expect(
        'ControllerExpandVolume',
        volume.expandRequest(),
        ['FAILED_PRECONDITION'],
        'for a volume that is attached',
      );
    },
  }),
  scenario({
    id: 'csi/expand/never-shrinks',
    title: 'A request for less than the volume has leaves its size',
    source: csiSpec('ControllerExpandVolume', 2264),
    impact: 'spec-only',
    consequence: 'Kubernetes never asks for less than a claim has.',
    advice: 'Leave a larger volume as it is, and answer with its size.',
    needs: [advertises('ControllerExpandVolume')],
    after: ['csi/expand/shows-in-lists'],
    catches: ['expand-shrinks'],
    async run({ csi, volumes }) {
      const volume = await volumes.to('expand');
      const small = volume.size;
      await volume.expand();
      const [reply] = (await csi.call('ControllerExpandVolume', volume.expandRequest(small))).messages;
      // A driver that does not know its volumes' sizes can only echo the request.
      const shrunk =
        reply !== undefined && volume.info.capacityBytes > 0n && reply.capacityBytes < volume.size;
      check(!shrunk, `the reply to give the volume's ${volume.size} bytes`, reply?.capacityBytes);
    },
  }),
  scenario({
    id: 'csi/expand/already-larger',
    title: 'A request for less than the volume has is OK',
    level: 'should',
    source: csiSpec('ControllerExpandVolume', 2205),
    impact: 'spec-only',
    consequence: 'Kubernetes never asks for less than a claim has.',
    advice: 'Answer OK if the volume is large enough already.',
    needs: [advertises('ControllerExpandVolume')],
    catches: ['expand-refuses-smaller-size'],
    async run({ csi, volumes }) {
      const volume = await volumes.to('expand');
      const small = volume.size;
      await volume.expand();
      await csi.ok(
        'ControllerExpandVolume',
        volume.expandRequest(small),
        'for a volume that is already larger',
      );
    },
  }),
  scenario({
    id: 'csi/expand/at-most-limit',
    title: 'Expansion does not exceed limit_bytes',
    source: csiSpec('ControllerExpandVolume', 2281),
    impact: 'spec-only',
    consequence: 'The resizer sets no limit.',
    advice: 'Answer OUT_OF_RANGE if the rounded size is above limit_bytes.',
    group: 'ignores limit_bytes',
    needs: [advertises('ControllerExpandVolume')],
    after: [Owner.expand],
    catches: ['expand-ignores-limit'],
    async run(t) {
      const volume = await t.volumes.to('expand');
      const { largerSize: size } = volume;
      const limitBytes = size + 1n;
      const request = (requiredBytes: bigint): object => ({
        ...volume.expandRequest(),
        capacityRange: { requiredBytes, limitBytes },
      });
      const refusals = ['OUT_OF_RANGE', 'INVALID_ARGUMENT'] as const;
      const [reply] = (await t.csi.expect('ControllerExpandVolume', request(limitBytes), ['OK', ...refusals]))
        .messages;
      check(
        !reply || reply.capacityBytes <= limitBytes,
        `OUT_OF_RANGE, or at most ${limitBytes} bytes`,
        `${reply?.capacityBytes} bytes`,
      );
      await t.csi.expect(
        'ControllerExpandVolume',
        request(2n * size),
        refusals,
        'for a limit below the required size',
      );
    },
  }),
  scenario({
    id: 'csi/expand/negative-size',
    title: 'A negative size is refused',
    source: csiSpec('CreateVolume', 1012),
    impact: 'spec-only',
    consequence: 'The API server takes no claim with a negative size.',
    advice: 'Refuse a negative size with INVALID_ARGUMENT.',
    group: 'accepts a negative size',
    needs: [advertises('ControllerExpandVolume')],
    catches: ['expand-accepts-negative-size'],
    async run({ csi, volumes }) {
      await csi.expect(
        'ControllerExpandVolume',
        (await volumes.to('expand')).expandRequest(-(await volumes.defaults()).size),
        ['INVALID_ARGUMENT', 'OUT_OF_RANGE'],
        'for a negative size',
      );
    },
  }),
  scenario({
    id: 'csi/expand/without-capability',
    title: 'The capability may be left out',
    source: csiSpec('ControllerExpandVolume', 2259),
    impact: 'spec-only',
    consequence: 'The resizer always sends the capability.',
    advice: 'Do not require volume_capability.',
    group: 'insists on an optional field',
    needs: [advertises('ControllerExpandVolume')],
    after: [Owner.expand],
    catches: ['expand-needs-capability'],
    async run(t) {
      const request = { ...(await t.volumes.to('expand')).expandRequest(), volumeCapability: undefined };
      await t.csi.expect(
        'ControllerExpandVolume',
        request,
        ['OK', 'OUT_OF_RANGE'],
        'without the optional capability',
      );
    },
  }),
];

const nodeRules: CsiScenario[] = [
  scenario({
    id: 'csi/node-expand/optional-fields',
    title: 'The capacity range, the capability and the staging path may be left out',
    source: csiSpec('NodeExpandVolume', 2885),
    impact: 'spec-only',
    consequence: 'The kubelet always sends these fields.',
    advice: 'Do not require the optional fields.',
    group: 'insists on an optional field',
    needs: [advertises('NodeExpandVolume')],
    catches: ['node-expand-needs-capacity'],
    async run(t) {
      const { volume, path } = await expandedOnController(t);
      await t.csi.expect(
        'NodeExpandVolume',
        { volumeId: volume.id, volumePath: path },
        ['OK', 'FAILED_PRECONDITION'],
        'with only its required fields',
      );
    },
  }),
  scenario({
    id: 'csi/node-expand/at-staging-path',
    title: 'A mount volume can be expanded where it is staged, before it is published',
    source: csiSpec('NodeExpandVolume', 2862),
    impact: 'spec-only',
    consequence: "The kubelet expands at the pod's path, after publishing.",
    advice: 'Accept the staging path as volume_path too.',
    needs: [advertises('NodeExpandVolume', 'NodeStageVolume')],
    after: [Owner.nodeExpand],
    catches: ['node-expand-needs-publication'],
    async run(t) {
      const volume = await t.volumes.to('expand', 'mount');
      await volume.expand();
      await volume.stage();
      const request = {
        ...volume.expandRequest(volume.size),
        volumePath: volume.stagingPath,
        stagingTargetPath: volume.stagingPath,
      };
      await t.csi.expect('NodeExpandVolume', request, ['OK', 'FAILED_PRECONDITION'], 'for the staging path');
    },
  }),
  scenario({
    id: 'csi/node-expand/impossible-range',
    title: 'A limit below the required size is refused',
    source: csiSpec('NodeExpandVolume', 2934),
    impact: 'spec-only',
    consequence: 'The kubelet sets no limit.',
    advice: 'Refuse a range whose limit_bytes is below its required_bytes.',
    group: 'ignores limit_bytes',
    needs: [advertises('NodeExpandVolume')],
    catches: ['node-expand-accepts-any-range'],
    async run(t) {
      const { expandRequest, volume } = await expandedOnController(t);
      const capacityRange = { requiredBytes: volume.size, limitBytes: volume.size / 2n };
      await t.csi.expect(
        'NodeExpandVolume',
        { ...expandRequest, capacityRange },
        ['OUT_OF_RANGE', 'INVALID_ARGUMENT', 'FAILED_PRECONDITION'],
        'for a limit below the required size',
      );
    },
  }),
  scenario({
    id: 'csi/node-expand/already-larger',
    title: 'A request for less than the volume has is OK',
    level: 'should',
    source: csiSpec('NodeExpandVolume', 2856),
    impact: 'spec-only',
    consequence: 'Kubernetes never asks for less than a claim has.',
    advice: 'Answer OK if the volume is large enough already.',
    needs: [advertises('NodeExpandVolume')],
    catches: ['node-expand-refuses-smaller-size'],
    async run(t) {
      const publication = await expandedOnController(t);
      await publication.expand();
      const capacityRange = { requiredBytes: publication.volume.request?.capacityRange?.requiredBytes };
      await t.csi.ok(
        'NodeExpandVolume',
        { ...publication.expandRequest, capacityRange },
        'for a volume that is already larger',
      );
    },
  }),
];

const dataRules = (['mount', 'block'] as const).flatMap((type): CsiScenario[] => {
  const [topic, what] = [dataTopic(type), type === 'mount' ? 'files' : 'device'];
  return [
    scenario({
      id: `${topic}/survives-expansion`,
      title: `An expanded ${type} volume keeps its data`,
      level: 'interop',
      source: csiDocs('Volume expansion', 'volume-expansion'),
      impact: 'data-loss',
      consequence: 'Making a claim larger destroys its data.',
      advice: 'Grow the volume in place, and never format it.',
      needs: [dataPath],
      catches: [`expand-wipes-${what}`],
      async run(t) {
        const publication = await grown(t, type);
        await publication.volume.mustStillHold(publication, 'original', 'after expansion');
      },
    }),
    scenario({
      id: `${topic}/expansion-takes-effect`,
      title: `The ${type === 'mount' ? 'file system' : 'device'} of an expanded volume really has the new size`,
      source: csiSpec('ControllerExpandVolume', 2264),
      impact: 'misreport',
      consequence: 'The claim shows its new size, and the volume is as small as before.',
      advice: 'Grow the device and the file system, and not only the record.',
      needs: [dataPath],
      after: ['csi/expand/node-can-follow'],
      catches: [type === 'mount' ? 'node-expand-does-nothing' : 'expand-leaves-device'],
      async run(t) {
        const publication = await grown(t, type);
        const isGrown = (): Promise<void> =>
          publication.mustHaveSize(publication.volume.size, 'after expansion');
        await t.given('csi/data/has-its-size', () => t.eventually(isGrown));
      },
    }),
  ];
});

const retried: CsiScenario = scenario({
  id: 'csi/expand/retry-asks-for-node',
  title: 'A volume gets its new size even if the reply to the first ControllerExpandVolume is lost',
  source: csiSpec('ControllerExpandVolume', 2267),
  impact: 'misreport',
  consequence: 'After a lost reply, the claim shows its new size and the file system is as small as before.',
  advice: 'Set node_expansion_required even if the volume is large enough already.',
  about:
    'The first reply may be lost. The second may leave out node_expansion_required only if the volume grows without it.',
  needs: [advertises('ControllerExpandVolume', 'NodeExpandVolume'), dataPath],
  catches: ['expand-retry-skips-node'],
  async run(t) {
    const { type } = (await t.volumes.defaults()).usage;
    const volume = await t.volumes.to('expand');
    const request = volume.expandRequest();
    if (!(await volume.expand()).nodeExpansionRequired) throw notApplicable('the node has nothing to do');
    const again = await t.given('csi/expand/repeated', () => t.csi.ok('ControllerExpandVolume', request));
    if (again.nodeExpansionRequired) return;
    const publication = await volume.publish();
    const when = 'after a repeated ControllerExpandVolume said that the node has nothing to do';
    await t.given(`${dataTopic(type)}/expansion-takes-effect`, () =>
      t.eventually(() => publication.mustHaveSize(volume.size, when)),
    );
  },
});

const nodeFollows: CsiScenario = scenario({
  id: 'csi/expand/node-can-follow',
  title: 'The controller asks for expansion on the node only if the node has EXPAND_VOLUME',
  level: 'interop',
  source: csiDocs('Volume expansion', 'volume-expansion'),
  impact: 'outage',
  consequence: 'The kubelet cannot finish the resize, and the claim waits for it for ever.',
  advice: 'Advertise EXPAND_VOLUME on the node, or leave node_expansion_required unset.',
  needs: [advertises('ControllerExpandVolume', 'NodePublishVolume')],
  catches: ['expand-asks-for-absent-node-step'],
  async run({ volumes, profile }) {
    const { nodeExpansionRequired } = await (await volumes.to('expand')).expand();
    check(
      !nodeExpansionRequired || profile.serves('NodeExpandVolume'),
      'no node_expansion_required, since the node lacks EXPAND_VOLUME',
      'that it is set',
    );
  },
});

export const expansionScenarios = [...controllerRules, ...nodeRules, ...dataRules, retried, nodeFollows];
