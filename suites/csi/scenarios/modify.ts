// The parameters of a VolumeAttributesClass.
import { check } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiScenario } from '../context.js';
import { Owner } from '../fixtures/owners.js';
import { advertises } from '../needs.js';

const NO_SUCH_PARAMETER = { 'kubeproof-no-such-parameter': 'true' };

export const modifyScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/create-volume/with-mutable-parameters',
    title:
      'A driver with MODIFY_VOLUME takes mutable parameters at creation, and the volume can still be modified',
    source: csiSpec('CreateVolume', 781),
    impact: 'outage',
    consequence: 'A claim with a VolumeAttributesClass stays Pending.',
    advice: 'Accept mutable_parameters in CreateVolume too.',
    needs: [advertises('CreateVolume', 'ControllerModifyVolume')],
    catches: ['create-refuses-mutable-parameters'],
    async run({ volumes, given }) {
      await volumes.requirePossible('modify');
      const { mutableParameters } = volumes.imagined('').modifyRequest();
      const volume = await volumes.create({ mutableParameters });
      await given('csi/create-volume/repeated', async () => {
        const { id } = await volumes.create(volume.request);
        check(id === volume.id, `the volume ${volume.id} again`, id);
      });
      await volume.modify();
    },
  }),
  scenario({
    id: 'csi/create-volume/invalid-mutable-parameter',
    title: 'An unknown mutable parameter at creation is INVALID_ARGUMENT',
    source: csiSpec('Error Scheme', 507),
    impact: 'misreport',
    consequence: 'A claim shows a VolumeAttributesClass whose parameters its volume does not have.',
    advice: 'Refuse a mutable parameter that you do not know with INVALID_ARGUMENT.',
    group: 'accepts a mutable parameter that it does not know',
    needs: [advertises('CreateVolume', 'ControllerModifyVolume')],
    catches: ['create-accepts-any-mutable-parameter'],
    async run({ csi, volumes }) {
      await csi.expect(
        'CreateVolume',
        await volumes.request({ mutableParameters: NO_SUCH_PARAMETER }),
        ['INVALID_ARGUMENT'],
        'for an unknown mutable parameter',
      );
    },
  }),
  scenario({
    id: 'csi/modify/invalid-parameter',
    title: 'An unknown parameter is INVALID_ARGUMENT',
    source: csiSpec('ControllerModifyVolume', 1710),
    impact: 'misreport',
    consequence: 'A claim shows a VolumeAttributesClass whose parameters its volume does not have.',
    advice: 'Refuse a mutable parameter that you do not know with INVALID_ARGUMENT.',
    group: 'accepts a mutable parameter that it does not know',
    needs: [advertises('ControllerModifyVolume')],
    after: [Owner.modify],
    catches: ['modify-accepts-any-parameter'],
    async run(t) {
      const { id } = await t.volumes.to('modify');
      await t.csi.expect(
        'ControllerModifyVolume',
        { volumeId: id, mutableParameters: NO_SUCH_PARAMETER },
        ['INVALID_ARGUMENT'],
        'for an unknown parameter',
      );
    },
  }),
  scenario({
    id: 'csi/modify/changes-nothing-else',
    title: 'A modified volume keeps its size and its context',
    source: csiSpec('ControllerModifyVolume', 1695),
    impact: 'misreport',
    consequence: 'After a change of its class, the volume no longer has the size that its claim says.',
    advice: 'Change only what the request names.',
    needs: [advertises('ControllerModifyVolume', 'ControllerGetVolume')],
    catches: ['modify-resets-size'],
    async run(t) {
      const volume = await t.volumes.to('modify');
      const sizeOf = async (): Promise<bigint | undefined> =>
        (
          await t.given('csi/get-volume/agrees', () =>
            t.csi.ok('ControllerGetVolume', { volumeId: volume.id }),
          )
        ).volume?.capacityBytes;
      const before = await sizeOf();
      await volume.modify();
      const after = await sizeOf();
      check(after === before, `a capacity of ${before} bytes, as before`, after);
    },
  }),
];
