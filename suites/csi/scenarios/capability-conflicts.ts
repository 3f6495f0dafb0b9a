// A volume that was made for one access type is asked for as the other. Some volumes are both, so OK is an
// answer too, but then the volume has to work that way.
import type { Code } from '../../../harness/grpc/status.js';
import { check, notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { AccessMode, type Rpc } from '../../../harness/protocol/csi.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import {
  capabilityOf,
  describeUsage,
  otherType,
  UNDEFINED_MODE,
  type Usage,
} from '../fixtures/capability.js';
import { Owner } from '../fixtures/owners.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises, since } from '../needs.js';

const CONFIRMS = 'csi/validate/confirms';
const ONLY_USABLE = 'csi/validate/confirms-only-usable';
const CONFLICT: Code[] = ['ALREADY_EXISTS', 'FAILED_PRECONDITION', 'INVALID_ARGUMENT'];
const EXCEEDS: Code[] = ['FAILED_PRECONDITION', 'INVALID_ARGUMENT'];

async function confirms(
  t: CsiContext,
  volume: TestVolume,
  capabilities = [volume.capability],
): Promise<boolean> {
  const { messages } = await t.csi.expect(
    'ValidateVolumeCapabilities',
    volume.validateRequest(capabilities),
    ['OK', 'INVALID_ARGUMENT'],
  );
  return messages[0]?.confirmed !== undefined;
}

/** Whether the driver itself says that the volume lacks the other access type. */
async function lacksOtherType(t: CsiContext, volume: TestVolume): Promise<boolean> {
  return t.given(
    CONFIRMS,
    async () => (await confirms(t, volume)) && !(await confirms(t, volume, [volume.otherCapability])),
  );
}

async function mustWorkAsOtherType(t: CsiContext, volume: TestVolume, claim: string): Promise<void> {
  const type = otherType(volume.usage.type);
  const barred = t.volumes.barred(type);
  if (barred) throw barred;
  await t.given(type === 'block' ? Owner.device : Owner.mounted);
  volume.usage = { ...volume.usage, type };
  try {
    await volume.attach({});
    await volume.stage({});
    const publication = await volume.publish({});
    if (!t.node.whyMountsAreHidden) await publication.mustBeInPlace();
  } catch (error) {
    if (!(error instanceof Violation) || error.details.fatal) throw error;
    throw new Violation(
      `a refusal, or a volume that works as a ${type} volume, from ${claim}`,
      `OK, and then ${error.seen}`,
    );
  }
}

async function refusesOrDelivers(
  t: CsiContext,
  volume: TestVolume,
  rpc: Rpc,
  request: object,
  refusals: Code[],
): Promise<void> {
  await t.given(Owner.otherType);
  const { code } = await t.csi.expect(rpc, request, [...refusals, 'OK'], 'for the other access type');
  if (code !== 'OK') return;
  check(
    !(await lacksOtherType(t, volume)),
    `${refusals[0]} from ${rpc} for an access type that the volume lacks`,
    'OK',
  );
  await mustWorkAsOtherType(t, volume, rpc);
}

/** For the calls where the capability is only a hint, and OK proves nothing that we could try. */
async function refusesLackedType(
  t: CsiContext,
  volume: TestVolume,
  rpc: Rpc,
  request: object,
): Promise<void> {
  if (!(await lacksOtherType(t, volume)))
    throw notApplicable('the driver does not say that the volume lacks the other access type');
  await t.csi.expect(
    rpc,
    { ...request, volumeCapability: volume.otherCapability },
    ['INVALID_ARGUMENT'],
    'for an access type that the volume lacks',
  );
}

export const capabilityScenarios: CsiScenario[] = [
  scenario({
    id: CONFIRMS,
    title: 'ValidateVolumeCapabilities answers, and confirms no other capabilities than it was asked about',
    source: csiSpec('ValidateVolumeCapabilities', 1445),
    impact: 'spec-only',
    consequence: 'Kubernetes never makes this call.',
    advice: 'Confirm the capabilities of the request, or none.',
    needs: [advertises('ValidateVolumeCapabilities')],
    after: [Owner.create],
    phase: 'first',
    catches: ['validate-fails', 'validate-confirms-something-else'],
    async run(t) {
      const volume = await t.volumes.any();
      const { confirmed } = await t.csi.ok('ValidateVolumeCapabilities', volume.validateRequest());
      const found =
        confirmed?.volumeCapabilities.map(({ accessType, accessMode }) =>
          describeUsage({ type: accessType.case ?? 'mount', mode: accessMode?.mode ?? 0 }),
        ) ?? [];
      check(
        found.length === 0 || found.includes(describeUsage(volume.usage)),
        `a confirmation of ${describeUsage(volume.usage)}`,
        found.join(', '),
      );
    },
  }),
  scenario({
    id: 'csi/validate/agrees-with-create',
    title: 'A volume is confirmed for the capability that it was created with',
    level: 'should',
    source: csiSpec('ValidateVolumeCapabilities', 1447),
    impact: 'spec-only',
    consequence: 'Kubernetes never makes this call.',
    advice: 'Confirm what CreateVolume accepts.',
    group: 'validates capabilities wrongly',
    about: 'It tries every access type and mode, and the report lists those that the driver creates.',
    needs: [advertises('ValidateVolumeCapabilities', 'CreateVolume')],
    catches: ['validate-confirms-nothing'],
    async run(t) {
      await t.volumes.defaults();
      const supported: string[] = [];
      let unconfirmed: Usage | undefined;
      for (const type of (['mount', 'block'] as const).filter((candidate) => !t.volumes.barred(candidate))) {
        for (const mode of Object.values(AccessMode).filter(
          (value): value is AccessMode => typeof value === 'number' && value > 0,
        )) {
          const volume = await t.volumes.ifSupported({ type, mode });
          if (!volume) continue;
          supported.push(`${type} ${AccessMode[mode]}`);
          if (!(await t.given(CONFIRMS, () => confirms(t, volume)))) unconfirmed ??= volume.usage;
          await volume.delete();
        }
      }
      t.shared.run.describe({ facts: { 'access modes': supported } });
      check(
        !unconfirmed,
        `a confirmation of ${unconfirmed && describeUsage(unconfirmed)}, which the volume was created for`,
        'none',
      );
    },
  }),
  scenario({
    id: 'csi/validate/unsupported-capability',
    title: 'An access mode that CSI does not define is not confirmed, alone or beside a good one',
    source: csiSpec('ValidateVolumeCapabilities', 1447),
    impact: 'spec-only',
    consequence: 'Kubernetes never makes this call.',
    advice: 'Confirm only if you support every capability of the request.',
    group: 'validates capabilities wrongly',
    needs: [advertises('ValidateVolumeCapabilities')],
    catches: ['validate-confirms-any-mode', 'validate-confirms-known-subset'],
    async run(t) {
      const volume = await t.volumes.any();
      const undefinedMode = capabilityOf({ ...volume.usage, mode: UNDEFINED_MODE });
      await t.given(CONFIRMS, () => confirms(t, volume));
      for (const capabilities of [[undefinedMode], [volume.capability, undefinedMode]]) {
        const { messages } = await t.csi.expect(
          'ValidateVolumeCapabilities',
          volume.validateRequest(capabilities),
          ['OK', 'INVALID_ARGUMENT'],
        );
        const confirmed = messages[0]?.confirmed?.volumeCapabilities;
        if (!confirmed) continue;
        // An older driver may confirm only what it understands. The caller has to compare.
        const echoes = confirmed.some(({ accessMode }) => accessMode?.mode === UNDEFINED_MODE);
        const seen = echoes ? 'a confirmation' : 'a confirmation of the rest';
        throw new Violation('no confirmation of an undefined access mode', seen, { warning: !echoes });
      }
    },
  }),
  scenario({
    id: ONLY_USABLE,
    title:
      'A volume that is confirmed for another access type than it was created with can be published with that type',
    source: csiSpec('ValidateVolumeCapabilities', 1447),
    impact: 'spec-only',
    consequence: 'Kubernetes never makes this call.',
    advice: 'Compare the access type with that of the volume.',
    group: 'validates capabilities wrongly',
    needs: [advertises('ValidateVolumeCapabilities', 'CreateVolume')],
    catches: ['validate-confirms-any-type'],
    async run(t) {
      const volume = await t.volumes.shared();
      if (await t.given(CONFIRMS, () => confirms(t, volume, [volume.otherCapability])))
        await mustWorkAsOtherType(t, volume, 'ValidateVolumeCapabilities');
    },
  }),

  scenario({
    id: 'csi/create-volume/both-access-types',
    title: 'A volume for both access types is refused, or works as either',
    source: csiSpec('CreateVolume', 835),
    impact: 'spec-only',
    consequence: 'A claim has one volume mode.',
    advice: 'Refuse a request with both access types, unless the volume can be both.',
    group: "ignores a volume's access type",
    needs: [advertises('CreateVolume')],
    after: [Owner.otherType, 'csi/create-volume/every-capability-counts'],
    catches: ['create-drops-second-access-type'],
    async run(t) {
      const { usage } = await t.volumes.defaults();
      const volumeCapabilities = [usage, { ...usage, type: otherType(usage.type) }].map(capabilityOf);
      const volume = await t.volumes.createUnless(['INVALID_ARGUMENT'], { volumeCapabilities });
      if (!volume) return 'refused with INVALID_ARGUMENT';
      return mustWorkAsOtherType(t, volume, 'CreateVolume');
    },
  }),
  scenario({
    id: 'csi/create-volume/conflicting-capability',
    title: 'An existing name with an access type that the volume lacks is ALREADY_EXISTS',
    source: csiSpec('CreateVolume', 1264),
    impact: 'spec-only',
    consequence: "A claim's volume mode cannot change.",
    advice: 'Answer ALREADY_EXISTS if the existing volume has another access type.',
    group: "ignores a volume's access type",
    needs: [advertises('CreateVolume')],
    after: ['csi/create-volume/repeated'],
    catches: ['create-ignores-capability-conflict'],
    async run(t) {
      const volume = await t.volumes.shared();
      const request = { ...volume.request, volumeCapabilities: [volume.otherCapability] };
      await refusesOrDelivers(t, volume, 'CreateVolume', request, ['ALREADY_EXISTS', 'INVALID_ARGUMENT']);
    },
  }),

  scenario({
    id: 'csi/attach/conflicting-capability',
    title: 'Attaching again with an access type that the volume lacks is refused',
    source: csiSpec('ControllerPublishVolume', 1387),
    impact: 'spec-only',
    consequence: "A claim's volume mode cannot change.",
    advice: 'Compare the capability with that of the attachment.',
    group: "ignores a volume's access type",
    needs: [advertises('ControllerPublishVolume')],
    catches: ['attach-ignores-capability-conflict'],
    async run(t) {
      const volume = await t.volumes.shared();
      await volume.attach();
      await refusesOrDelivers(
        t,
        volume,
        'ControllerPublishVolume',
        { ...(await volume.attachRequest()), volumeCapability: volume.otherCapability },
        CONFLICT,
      );
    },
  }),

  scenario({
    id: 'csi/stage/exceeds-capabilities',
    title: 'Staging with an access type that the volume lacks is refused',
    source: csiSpec('NodeStageVolume', 2389),
    impact: 'spec-only',
    consequence: 'The kubelet uses a volume only in the mode of its claim.',
    advice: 'Compare the access type with that of the volume.',
    group: "ignores a volume's access type",
    needs: [advertises('NodeStageVolume')],
    after: [Owner.stage],
    catches: ['stage-ignores-capability'],
    async run(t) {
      const volume = await t.volumes.shared();
      await volume.attach();
      await refusesOrDelivers(
        t,
        volume,
        'NodeStageVolume',
        { ...(await volume.stageRequest()), volumeCapability: volume.otherCapability },
        EXCEEDS,
      );
    },
  }),
  scenario({
    id: 'csi/stage/conflicting-capability',
    title: 'Staging again at the same path with an access type that the volume lacks is refused',
    source: csiSpec('NodeStageVolume', 2388),
    impact: 'spec-only',
    consequence: "A claim's volume mode cannot change.",
    advice: 'Compare the capability with that of the staging.',
    group: "ignores a volume's access type",
    needs: [advertises('NodeStageVolume')],
    catches: ['stage-ignores-capability-conflict'],
    async run(t) {
      const volume = await t.volumes.shared();
      await volume.stage();
      await refusesOrDelivers(
        t,
        volume,
        'NodeStageVolume',
        { ...(await volume.stageRequest()), volumeCapability: volume.otherCapability },
        CONFLICT,
      );
    },
  }),

  scenario({
    id: 'csi/publish/exceeds-capabilities',
    title: 'Publishing with an access type that the volume lacks is refused',
    source: csiSpec('NodePublishVolume', 2568),
    impact: 'spec-only',
    consequence: 'The kubelet uses a volume only in the mode of its claim.',
    advice: 'Compare the access type with that of the volume.',
    group: "ignores a volume's access type",
    needs: [advertises('NodePublishVolume')],
    after: [Owner.publish],
    catches: ['publish-ignores-capability'],
    async run(t) {
      const volume = await t.volumes.shared();
      await volume.stage();
      await refusesOrDelivers(
        t,
        volume,
        'NodePublishVolume',
        { ...(await volume.publishRequest()), volumeCapability: volume.otherCapability },
        EXCEEDS,
      );
    },
  }),
  scenario({
    id: 'csi/publish/conflicting-capability',
    title: 'Publishing again at the same path with the other access type is refused',
    source: csiSpec('NodePublishVolume', 2567),
    impact: 'spec-only',
    consequence: "A claim's volume mode cannot change.",
    advice: 'Compare the capability with that of the publication.',
    group: "ignores a volume's access type",
    needs: [advertises('NodePublishVolume')],
    catches: ['publish-ignores-capability-conflict'],
    async run({ csi, volumes }) {
      const volume = await volumes.any();
      const { request } = await volume.publish();
      await csi.expect(
        'NodePublishVolume',
        { ...request, volumeCapability: volume.otherCapability },
        CONFLICT,
        'for the same path and the other access type',
      );
    },
  }),

  scenario({
    id: 'csi/expand/exceeds-capabilities',
    title: 'Expanding with an access type that the volume lacks is INVALID_ARGUMENT',
    source: csiSpec('ControllerExpandVolume', 2278),
    impact: 'spec-only',
    consequence: 'The resizer sends the mode of the claim.',
    advice: 'Compare the access type with that of the volume.',
    group: "ignores a volume's access type",
    needs: [since('1.2'), advertises('ControllerExpandVolume')],
    catches: ['expand-ignores-capability'],
    async run(t) {
      const volume = await t.volumes.to('expand');
      await refusesLackedType(t, volume, 'ControllerExpandVolume', volume.expandRequest());
    },
  }),

  scenario({
    id: 'csi/node-expand/exceeds-capabilities',
    title: 'Expanding on the node with an access type that the volume lacks is INVALID_ARGUMENT',
    source: csiSpec('NodeExpandVolume', 2931),
    impact: 'spec-only',
    consequence: 'The kubelet sends the mode of the claim.',
    advice: 'Compare the access type with that of the volume.',
    group: "ignores a volume's access type",
    needs: [since('1.2'), advertises('NodeExpandVolume')],
    after: [Owner.nodeExpand],
    catches: ['node-expand-ignores-capability'],
    async run(t) {
      const volume = await t.volumes.to('expand');
      await refusesLackedType(t, volume, 'NodeExpandVolume', (await volume.publish()).expandRequest);
    },
  }),
];
