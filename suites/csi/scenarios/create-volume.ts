import { check, needsOption, notApplicable } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { AccessMode } from '../../../harness/protocol/csi.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { capabilityOf, UNDEFINED_MODE } from '../fixtures/capability.js';
import { madeUpId, uniqueName } from '../fixtures/names.js';
import { Owner } from '../fixtures/owners.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises } from '../needs.js';

const AT_LEAST = 'csi/create-volume/at-least-required';

/** A refusal is fine. A volume has to be in the range, unless its size is unknown. */
async function checkRange(t: CsiContext, requiredBytes: bigint, limitBytes: bigint): Promise<void> {
  const volume = await t.volumes.createUnless(['OUT_OF_RANGE', 'RESOURCE_EXHAUSTED'], {
    capacityRange: { requiredBytes, limitBytes },
  });
  const size = volume?.info.capacityBytes ?? 0n;
  check(size <= limitBytes || limitBytes === 0n, `a capacity of at most ${limitBytes} bytes`, size);
  await t.given(AT_LEAST, async () =>
    check(size <= 0n || size >= requiredBytes, `a capacity of at least ${requiredBytes} bytes`, size),
  );
}

async function withKnownSize(t: CsiContext): Promise<TestVolume> {
  const volume = await t.volumes.shared();
  if (volume.info.capacityBytes <= 0n)
    throw notApplicable('the driver does not know the size of its volumes');
  return volume;
}

export const createVolumeScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/create-volume/without-capacity',
    title: 'The capacity range may be left out',
    source: csiSpec('CreateVolume', 823),
    impact: 'spec-only',
    consequence: 'Kubernetes always asks for a size.',
    advice: 'Choose a size if the request has none.',
    needs: [advertises('CreateVolume')],
    catches: ['create-needs-capacity'],
    async run({ volumes }) {
      await volumes.createUnless(['RESOURCE_EXHAUSTED'], { capacityRange: undefined });
    },
  }),
  scenario({
    id: AT_LEAST,
    title: 'A volume has at least the required size, also where that is not a round number',
    source: csiSpec('CreateVolume', 1010),
    impact: 'outage',
    consequence: 'The provisioner deletes a volume that is too small, and the claim stays Pending.',
    advice: 'Round sizes up, and never down.',
    needs: [advertises('CreateVolume')],
    catches: ['create-rounds-down'],
    async run(t) {
      const { size } = await t.volumes.shared();
      await checkRange(t, size, 0n);
      await checkRange(t, size + 1n, 0n);
    },
  }),
  scenario({
    id: 'csi/create-volume/at-most-limit',
    title: 'A volume is no larger than the limit, or is refused with OUT_OF_RANGE',
    source: csiSpec('CreateVolume', 1015),
    impact: 'spec-only',
    consequence: 'The provisioner sets no limit.',
    advice: 'Answer OUT_OF_RANGE if the rounded size is above limit_bytes.',
    group: 'ignores limit_bytes',
    needs: [advertises('CreateVolume')],
    catches: ['create-rounds-past-limit'],
    async run(t) {
      const { size } = await t.volumes.shared();
      await checkRange(t, 0n, (await t.volumes.defaults()).size);
      await checkRange(t, size + 1n, size + 1n);
      await checkRange(t, size, size);
      await checkRange(t, 0n, size);
    },
  }),
  scenario({
    id: 'csi/create-volume/limit-below-required',
    title: 'A limit below the required size is refused',
    source: csiSpec('CreateVolume', 1266),
    impact: 'spec-only',
    consequence: 'The provisioner sets no limit.',
    advice: 'Refuse a range whose limit_bytes is below its required_bytes.',
    group: 'ignores limit_bytes',
    needs: [advertises('CreateVolume')],
    catches: ['create-ignores-impossible-range'],
    async run({ csi, volumes }) {
      const { size } = await volumes.defaults();
      await csi.expect(
        'CreateVolume',
        await volumes.request({ capacityRange: { requiredBytes: 2n * size, limitBytes: size } }),
        ['OUT_OF_RANGE', 'INVALID_ARGUMENT'],
      );
    },
  }),
  scenario({
    id: 'csi/create-volume/negative-size',
    title: 'A negative size is refused',
    source: csiSpec('CreateVolume', 1012),
    impact: 'spec-only',
    consequence: 'The API server takes no claim with a negative size.',
    advice: 'Refuse a negative size with INVALID_ARGUMENT.',
    group: 'accepts a negative size',
    needs: [advertises('CreateVolume')],
    catches: ['create-accepts-negative-size'],
    async run({ csi, volumes }) {
      const { size } = await volumes.defaults();
      for (const capacityRange of [{ requiredBytes: -size }, { requiredBytes: size, limitBytes: -size }]) {
        await csi.expect('CreateVolume', await volumes.request({ capacityRange }), [
          'INVALID_ARGUMENT',
          'OUT_OF_RANGE',
        ]);
      }
    },
  }),
  scenario({
    id: 'csi/create-volume/huge-size',
    title: 'A request for 4 PiB is refused, or gets that much',
    source: csiSpec('CreateVolume', 1010),
    impact: 'outage',
    consequence: 'The provisioner makes and deletes the volume again and again, and tells the user no cause.',
    advice: 'Answer OUT_OF_RANGE to a size that you cannot give.',
    needs: [advertises('CreateVolume')],
    after: [AT_LEAST],
    catches: ['create-caps-size'],
    async run({ csi, volumes }) {
      const requiredBytes = 2n ** 52n;
      const { messages } = await csi.call(
        'CreateVolume',
        await volumes.request({ capacityRange: { requiredBytes } }),
      );
      const size = messages[0]?.volume?.capacityBytes ?? 0n;
      check(
        size === 0n || size >= requiredBytes,
        `an error, or a capacity of at least ${requiredBytes} bytes`,
        size,
      );
    },
  }),
  scenario({
    id: 'csi/create-volume/unsupported-capability',
    title: 'An access mode that CSI does not define is refused',
    source: csiSpec('CreateVolume', 841),
    impact: 'spec-only',
    consequence: 'Kubernetes sends only access modes that the specification defines.',
    advice: 'Check each access mode against a list of those that you support.',
    group: 'accepts an access mode that it cannot know',
    needs: [advertises('CreateVolume')],
    catches: ['create-accepts-any-capability'],
    async run({ csi, volumes }) {
      await csi.expect(
        'CreateVolume',
        await volumes.request({}, { mode: UNDEFINED_MODE }),
        ['INVALID_ARGUMENT'],
        'for an undefined access mode',
      );
    },
  }),
  scenario({
    id: 'csi/create-volume/every-capability-counts',
    title: 'One unsupported capability among several is enough for a refusal',
    source: csiSpec('CreateVolume', 841),
    impact: 'spec-only',
    consequence: 'Kubernetes sends only access modes that the specification defines.',
    advice: 'Check every capability of the request.',
    group: 'accepts an access mode that it cannot know',
    needs: [advertises('CreateVolume')],
    after: ['csi/create-volume/unsupported-capability'],
    catches: ['create-checks-first-capability-only'],
    async run(t) {
      const { usage } = await t.volumes.defaults();
      const request = await t.volumes.request({
        volumeCapabilities: [capabilityOf(usage), capabilityOf({ ...usage, mode: UNDEFINED_MODE })],
      });
      await t.csi.expect(
        'CreateVolume',
        request,
        ['INVALID_ARGUMENT'],
        'for an undefined second access mode',
      );
    },
  }),
  scenario({
    id: 'csi/create-volume/single-node-writer-stays',
    title: 'A driver with the newer single-node modes still accepts SINGLE_NODE_WRITER',
    source: csiSpec('NodePublishVolume', 2486),
    impact: 'spec-only',
    consequence: 'Current sidecars use the newer modes with a driver that has them.',
    advice: 'Keep accepting SINGLE_NODE_WRITER.',
    needs: [advertises('CreateVolume', 'controller SINGLE_NODE_MULTI_WRITER')],
    catches: ['create-refuses-old-mode'],
    async run({ volumes }) {
      await volumes.create({}, { mode: AccessMode.SINGLE_NODE_WRITER });
    },
  }),
  scenario({
    id: 'csi/create-volume/compatible-repeat',
    title:
      'An existing name with another capacity range gives the existing volume if its size fits that range',
    source: csiSpec('CreateVolume', 778),
    impact: 'spec-only',
    consequence: 'The provisioner repeats a request as it was.',
    advice: 'Give the existing volume if its size is in the range.',
    needs: [advertises('CreateVolume')],
    after: ['csi/create-volume/repeated'],
    catches: ['create-wants-equal-size'],
    async run(t) {
      const { request, id, size } = await withKnownSize(t);
      const wider = {
        ...request,
        capacityRange: { requiredBytes: request?.capacityRange?.requiredBytes, limitBytes: 4n * size },
      };
      const { volume } = await t.csi.ok('CreateVolume', wider, 'for a range that the existing volume is in');
      check(volume?.volumeId === id, `the volume ${id} again`, volume?.volumeId);
    },
  }),
  scenario({
    id: 'csi/create-volume/conflicting-size',
    title: 'An existing name with a larger size is ALREADY_EXISTS',
    source: csiSpec('CreateVolume', 1264),
    impact: 'spec-only',
    consequence: "A claim's size cannot change before it is bound.",
    advice: 'Answer ALREADY_EXISTS if the existing volume is too small.',
    group: 'accepts a request that conflicts with an earlier one',
    needs: [advertises('CreateVolume')],
    after: ['csi/create-volume/repeated'],
    catches: ['create-ignores-size-conflict'],
    async run(t) {
      const { request, size } = await withKnownSize(t);
      const larger = { ...request, capacityRange: { requiredBytes: 2n * size } };
      const { code } = await t.csi.expect(
        'CreateVolume',
        larger,
        ['ALREADY_EXISTS', 'OUT_OF_RANGE'],
        'for an existing name and a larger size',
      );
      if (code === 'ALREADY_EXISTS') return;
      const fresh = await t.volumes.createUnless(['OUT_OF_RANGE'], { capacityRange: larger.capacityRange });
      check(!fresh, 'ALREADY_EXISTS, since a new volume can have that size', code);
    },
  }),
  scenario({
    id: 'csi/create-volume/conflicting-limit',
    title: 'An existing name with a limit below its size is ALREADY_EXISTS',
    source: csiSpec('CreateVolume', 1264),
    impact: 'spec-only',
    consequence: 'The provisioner sets no limit.',
    advice: 'Answer ALREADY_EXISTS if the existing volume is too large.',
    group: 'accepts a request that conflicts with an earlier one',
    needs: [advertises('CreateVolume')],
    after: ['csi/create-volume/repeated'],
    catches: ['create-ignores-limit-conflict'],
    async run(t) {
      const { size } = await withKnownSize(t);
      const large = await t.volumes.createUnless(['OUT_OF_RANGE', 'RESOURCE_EXHAUSTED'], {
        capacityRange: { requiredBytes: 2n * size },
      });
      if (!large) throw needsOption('a --size that the driver can double');
      await t.given(AT_LEAST, async () =>
        check(large.size >= 2n * size, `a capacity of at least ${2n * size} bytes`, large.size),
      );
      const smaller = { ...large.request, capacityRange: { requiredBytes: size, limitBytes: size } };
      await t.csi.expect(
        'CreateVolume',
        smaller,
        ['ALREADY_EXISTS'],
        'for an existing name and a limit below its size',
      );
    },
  }),
  scenario({
    id: 'csi/create-volume/conflicting-parameters',
    title: 'An existing name with an incompatible parameter is ALREADY_EXISTS',
    source: csiSpec('CreateVolume', 1264),
    impact: 'spec-only',
    consequence: 'The parameters of a StorageClass cannot change.',
    advice: 'Answer ALREADY_EXISTS if the existing volume has other parameters.',
    group: 'accepts a request that conflicts with an earlier one',
    about:
      'Only the driver knows which parameters matter, so this needs --other-parameter. Without it, a label changes, which may be refused or ignored, but must not give a second volume.',
    needs: [advertises('CreateVolume')],
    after: ['csi/create-volume/repeated'],
    catches: ['create-ignores-parameter-conflict'],
    async run(t) {
      const { otherParameter } = t.settings;
      const label = (value: string): Record<string, string> =>
        otherParameter ? {} : { 'csi.storage.k8s.io/pvc/name': value };
      const { parameters } = await t.volumes.request();
      const first = await t.volumes.createUnless(otherParameter ? [] : ['INVALID_ARGUMENT'], {
        parameters: { ...parameters, ...label('first') },
      });
      if (!first) throw notApplicable('the driver takes no labels, and no --other-parameter is given');
      const other = {
        ...first.request,
        parameters: { ...parameters, ...label('second'), ...otherParameter },
      };
      const { messages } = await t.csi.expect(
        'CreateVolume',
        other,
        otherParameter ? ['ALREADY_EXISTS'] : ['ALREADY_EXISTS', 'OK'],
        'for an existing name and other parameters',
      );
      const again = messages[0]?.volume?.volumeId ?? first.id;
      check(again === first.id, `ALREADY_EXISTS, or the volume ${first.id}`, `the volume ${again}`);
    },
  }),
  scenario({
    id: 'csi/clone/not-supported',
    title: 'A driver without CLONE_VOLUME refuses a volume as a source, and does not make an empty one',
    source: csiSpec('CreateVolume', 1262),
    impact: 'spec-only',
    consequence: 'The provisioner asks only a driver with CLONE_VOLUME for a clone.',
    advice: 'Refuse a source that you do not copy with INVALID_ARGUMENT.',
    needs: [advertises('CreateVolume')],
    catches: ['create-ignores-source', 'create-echoes-source'],
    async run(t) {
      if (t.profile.has('controller CLONE_VOLUME')) throw notApplicable('the driver clones');
      const source = await t.volumes.shared();
      const request = await t.volumes.request(t.volumes.copyRequest(source));
      const ask = (): Promise<TestVolume | undefined> =>
        t.volumes.createUnless(['INVALID_ARGUMENT'], { ...request, name: uniqueName() });
      const clone = await ask();
      if (!clone) return;
      const expected = 'INVALID_ARGUMENT for a source that the driver does not support';
      check(clone.info.contentSource, expected, 'a volume with no content_source');
      // It may clone without saying so. Only the data tells.
      await t.require('NodePublishVolume');
      await source.fill('original');
      await (await ask())?.mustHold('original', 'that names another as its source');
    },
  }),
  scenario({
    id: 'csi/create-volume/failure-leaves-nothing',
    title: 'A refused creation leaves its name free',
    source: csiSpec('CreateVolume', 778),
    impact: 'spec-only',
    consequence: 'The provisioner never uses the name of a failed restore for an empty volume.',
    advice: 'Check the source before you record the name.',
    needs: [advertises('CreateVolume')],
    catches: ['failed-create-keeps-name'],
    async run(t) {
      const request = await t.volumes.request();
      const snapshotId = t.settings.missingSnapshotId ?? madeUpId();
      const doomed = {
        ...request,
        volumeContentSource: { type: { case: 'snapshot' as const, value: { snapshotId } } },
      };
      const owner = t.profile.serves('CreateSnapshot')
        ? 'csi/restore/unknown-source'
        : 'csi/clone/not-supported';
      for (const when of ['for a snapshot that does not exist', 'again for a snapshot that does not exist']) {
        await t.given(owner, () => t.csi.fails('CreateVolume', doomed, when));
      }
      await t.csi.ok('CreateVolume', request, 'for a name whose first creation was refused');
    },
  }),
  scenario({
    id: 'csi/create-volume/name-after-delete',
    title: 'The name of a deleted volume makes a new one, which the driver knows',
    level: 'should',
    source: csiSpec('CreateVolume', 797),
    impact: 'spec-only',
    consequence: 'Kubernetes never uses a name twice.',
    advice: "Forget a volume's name when you delete it.",
    needs: [advertises('CreateVolume')],
    after: [Owner.deleted],
    catches: ['create-returns-deleted-volume'],
    async run(t) {
      const old = await t.volumes.to('use up');
      await old.delete();
      const capacityRange = { requiredBytes: old.size };
      const fresh = await t.eventually(() => t.volumes.create({ name: old.request?.name, capacityRange }));
      await fresh.mustExist('after CreateVolume');
    },
  }),
];
