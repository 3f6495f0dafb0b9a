// The rules for every reply of the run. They come last, and report what the audit saw.
import { needsOption, notApplicable, Skip, Violation } from '../../../harness/model/outcomes.js';
import { scenario, type Need } from '../../../harness/model/scenario.js';
import type { Rpc } from '../../../harness/protocol/csi.js';
import { csiDocs, csiSpec, kubernetesCode } from '../../../testbed/sources.js';
import type { AuditFinding, AuditRule } from '../audit/audit.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { asKubernetes, hasPersistentVolumes } from '../fixtures/kubernetes.js';
import { listSnapshots, listVolumes } from '../fixtures/listing.js';
import { madeUpId, uniqueName } from '../fixtures/names.js';
import { advertises, dataPath, launched } from '../needs.js';
import { noteWrongRaceAnswer, race } from './idempotency.js';

/** With fewer replies than this, the scenario was selected on its own and has nothing to judge yet. */
const ENOUGH_REPLIES = 40;

/** What goes wrong on the way is for other scenarios. */
async function visit(t: CsiContext, rpc: Rpc, call: () => Promise<unknown>): Promise<void> {
  if (!t.profile.serves(rpc)) return;
  await call().catch((error: unknown) =>
    error instanceof Violation || error instanceof Skip ? undefined : Promise.reject(error),
  );
}

/** One pass over the usual calls, and some that have to fail. */
async function tour(t: CsiContext): Promise<void> {
  const { csi } = t;
  const ask = (rpc: Rpc, request: object): Promise<void> => visit(t, rpc, () => csi.call(rpc, request));
  const askInVain = asKubernetes(t.settings) ? async (): Promise<void> => {} : ask;
  await visit(t, 'NodePublishVolume', async () =>
    askInVain('NodePublishVolume', {
      volumeId: madeUpId(),
      targetPath: await t.node.target(),
      stagingTargetPath: await t.node.stagingFolder(),
    }),
  );
  await ask('GetCapacity', {});
  await ask('NodeGetStorageHealth', {});
  await visit(t, 'Probe', async () => {
    const volume = await t.volumes.any();
    await askInVain('CreateVolume', { name: uniqueName() });
    await ask('ControllerGetVolume', { volumeId: volume.id });
    await ask('ControllerGetVolumeHealth', { volumeId: volume.id });
    await visit(t, 'ListVolumes', () => listVolumes(t));
    await askInVain('CreateSnapshot', t.snapshots.request({ id: madeUpId() }));
    await visit(t, 'CreateSnapshot', () => t.snapshots.of(volume));
    await visit(t, 'CreateVolumeGroupSnapshot', () => t.snapshots.groupOf([volume]));
    await visit(t, 'ListSnapshots', () => listSnapshots(t));
    await visit(t, 'NodePublishVolume', async () =>
      ask('NodeGetVolumeStats', (await volume.publish()).statsRequest),
    );
  });
}

function report(t: CsiContext, expected: string, findings: AuditFinding[]): void {
  const [first] = findings;
  if (!first) return;
  throw new Violation(expected, first.message, {
    findings: findings.length > 1 ? findings.map(({ message }) => ({ message })) : undefined,
    steps: findings.flatMap(({ step }) => (step ? [{ atMs: 0, ...step }] : [])),
    log: findings.flatMap(({ logLine }) => logLine ?? []),
    rerunWith: first.scenarios.filter((id) => id !== t.id),
  });
}

/** A scenario's `run` that reports what the audit found against one rule. It skips if it saw nothing `needed`. */
const audited =
  (rule: AuditRule, expected: string, needed?: [rule: AuditRule, what: string]) =>
  async (t: CsiContext): Promise<void> => {
    const { audit } = t.shared;
    if (audit.replies < ENOUGH_REPLIES) await tour(t);
    if (needed && !audit.checked.has(needed[0])) throw notApplicable(`no reply had ${needed[1]}`);

    report(t, expected, audit.findings(rule));
  };

const traceable: Need<CsiContext> = ({ shared: { keyring }, settings }) => {
  if (keyring.isTraceable) return undefined;
  return settings.command.length > 0 || settings.secrets
    ? notApplicable('the driver gets no secret that could be recognised')
    : needsOption('--secrets, or a driver that kubeproof launches');
};

const withoutTopologies: Need<CsiContext> = async (t) => {
  await t.requireAnswers('GetPluginCapabilities');
  return t.profile.has('plugin VOLUME_ACCESSIBILITY_CONSTRAINTS')
    ? notApplicable('the driver advertises it')
    : undefined;
};

const NODE_HEALTH = ['NodeGetVolumeHealth', 'NodeGetStorageHealth'] as const;

export const everyReplyScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/reply/required-fields',
    title: 'Every reply has its REQUIRED fields',
    source: csiSpec('Field Requirements', 480),
    impact: 'misreport',
    consequence: "Kubernetes shows a snapshot without its time, or drops a volume's metrics.",
    advice: 'Fill in each field that is named here.',
    phase: 'review',
    catches: ['snapshot-has-no-time', 'stats-have-no-unit'],
    run: audited('required', 'every REQUIRED field in every reply'),
  }),
  scenario({
    id: 'csi/reply/not-negative',
    title: 'No size or count is negative',
    source: csiSpec('CreateVolume', 1012),
    impact: 'misreport',
    consequence: 'Claims, metrics or the scheduler get a negative size.',
    advice: 'Give 0 for a figure that you do not know.',
    phase: 'review',
    catches: ['capacity-is-negative'],
    run: audited('negative', 'no negative size or count'),
  }),
  scenario({
    id: 'csi/reply/string-size',
    title: 'No string has more than 128 bytes, nor a node ID more than 256',
    source: csiSpec('Size Limits', 470),
    impact: 'spec-only',
    consequence: 'Kubernetes stores longer IDs too.',
    advice: 'Keep each string to 128 bytes.',
    phase: 'review',
    catches: ['version-is-too-long'],
    run: audited('string-size', 'no string above its size limit'),
  }),
  scenario({
    id: 'csi/reply/map-size',
    title: 'No map has more than 4 KiB',
    source: csiSpec('Size Limits', 470),
    impact: 'spec-only',
    consequence: 'Kubernetes stores larger maps too.',
    advice: 'Keep each map to 4 KiB.',
    phase: 'review',
    catches: ['context-is-too-large'],
    run: audited('map-size', 'no map above 4 KiB'),
  }),
  scenario({
    id: 'csi/errors/have-a-message',
    title: 'Every error has a message',
    source: csiSpec('Error Scheme', 513),
    impact: 'spec-only',
    consequence: 'Kubernetes acts on the code alone.',
    advice: 'Say in each error what went wrong.',
    phase: 'review',
    catches: ['errors-have-no-message'],
    run: audited('error-message', 'a message with every error', ['error-message', 'an error']),
  }),
  scenario({
    id: 'csi/errors/have-no-details',
    title: 'No error has details',
    source: csiSpec('Error Scheme', 516),
    impact: 'spec-only',
    consequence: 'Kubernetes does not read the details.',
    advice: 'Leave the details of a status empty.',
    phase: 'review',
    catches: ['errors-have-details'],
    run: audited('error-details', 'no details with any error', ['error-message', 'an error']),
  }),
  scenario({
    id: 'csi/errors/canonical-codes',
    title: 'Every code is one of those that gRPC defines',
    source: csiSpec('Error Scheme', 502),
    impact: 'spec-only',
    consequence: 'Kubernetes treats an unknown code as a final error.',
    advice: 'Use only the codes that gRPC defines.',
    phase: 'review',
    catches: ['error-code-is-made-up'],
    run: audited('error-code', 'only canonical codes'),
  }),
  scenario({
    id: 'csi/topology/format',
    title: 'Topology keys and segments have the prescribed form',
    source: csiSpec('CreateVolume', 1229),
    impact: 'spec-only',
    consequence: 'Kubernetes has its own rule for labels, which csi/registration/topology-labels checks.',
    advice: 'Use keys and segments of at most 63 letters, digits, dashes, dots and underscores.',
    phase: 'review',
    catches: ['topology-key-is-invalid', 'topology-prefix-has-empty-label'],
    run: audited('topology-format', 'valid topology keys and segments', ['topology-format', 'a topology']),
  }),
  scenario({
    id: 'csi/topology/one-prefix',
    title: 'All topology keys that have a prefix have the same one',
    source: csiSpec('CreateVolume', 1241),
    impact: 'spec-only',
    consequence: 'Kubernetes takes topology keys with any prefixes.',
    advice: 'Use one prefix for all topology keys.',
    phase: 'review',
    catches: ['topology-has-two-prefixes', 'topology-key-reserved', 'topology-prefix-has-empty-label'],
    run: audited('topology-prefix', 'one prefix for all topology keys', [
      'topology-prefix',
      'a topology key with a prefix',
    ]),
  }),
  scenario({
    id: 'csi/topology/not-empty',
    title: "Each entry of a volume's topology has a segment",
    level: 'interop',
    source: csiDocs('Topology', 'topology'),
    impact: 'outage',
    consequence: 'The PersistentVolume gets a node affinity with no terms, so no pod can use it.',
    advice: 'Leave accessible_topology out for a volume that every node can reach.',
    needs: [advertises('plugin VOLUME_ACCESSIBILITY_CONSTRAINTS')],
    phase: 'review',
    catches: ['topology-is-empty'],
    run: audited('topology-empty', 'no empty topology', ['topology-empty', 'a volume with a topology']),
  }),
  scenario({
    id: 'csi/publish/failure-leaves-nothing',
    title: 'After a final error from staging or publishing, nothing is mounted at the path',
    level: 'interop',
    source: kubernetesCode('The kubelet, isFinalError', 'pkg/volume/csi/csi_client.go'),
    impact: 'leak',
    consequence: 'The kubelet thinks that the volume is not mounted, and never unpublishes it.',
    advice: 'Check the request before you mount, and unmount again if a later step fails.',
    about: 'It looks at every such error of the run, and asks for a mount option that no file system has.',
    needs: [dataPath],
    phase: 'review',
    catches: ['publish-fails-after-mounting'],
    async run(t) {
      const { audit } = t.shared;
      await visit(t, 'NodePublishVolume', async () => {
        const volume = hasPersistentVolumes(t.settings) ? await t.volumes.any('mount') : t.volumes.inline();
        await volume.stage();
        volume.usage = { ...volume.usage, mountFlags: ['kubeproof-no-such-option'] };
        await t.csi.once('NodePublishVolume', await volume.publishRequest());
      });
      if (!audit.checked.has('mount-after-error')) throw notApplicable('the driver refused no mount');
      report(t, 'no mount after a final error', audit.findings('mount-after-error'));
    },
  }),
  scenario({
    id: 'csi/topology/is-advertised',
    title: 'Only a driver with VOLUME_ACCESSIBILITY_CONSTRAINTS gives topologies',
    source: csiSpec('CreateVolume', 1063),
    impact: 'spec-only',
    consequence: 'The provisioner does not read the topologies of such a driver.',
    advice: 'Advertise VOLUME_ACCESSIBILITY_CONSTRAINTS, or give no topology.',
    needs: [withoutTopologies],
    phase: 'review',
    catches: ['topology-is-not-advertised'],
    run: audited('has-topology', 'no topology without VOLUME_ACCESSIBILITY_CONSTRAINTS'),
  }),
  scenario({
    id: 'csi/reply/same-context',
    title: 'A volume always has the same volume_context',
    about: 'List and Get may leave the field out, as it is optional.',
    source: csiSpec('CreateVolume', 1050),
    impact: 'spec-only',
    consequence: 'Kubernetes stores the context of the first reply, and reads no other.',
    advice: 'Store the context with the volume, and always give that.',
    phase: 'review',
    catches: ['list-volumes-changes-context'],
    run: audited('context-changed', 'one volume_context for each volume', [
      'context-changed',
      'a volume that we knew',
    ]),
  }),
  scenario({
    id: 'csi/reply/same-snapshot',
    title: 'A ready snapshot always has the same source, time, size and group',
    source: csiSpec('CreateSnapshot', 1899),
    impact: 'spec-only',
    consequence: 'Kubernetes stores the facts of a snapshot once it is ready.',
    advice: 'Store the time and the size with the snapshot, and always give those.',
    needs: [advertises('CreateSnapshot')],
    after: ['csi/create-snapshot/describes-it'],
    phase: 'review',
    catches: ['list-snapshots-changes-time'],
    run: audited('snapshot-changed', 'the same facts about a snapshot in every reply', [
      'snapshot-changed',
      'a snapshot that we knew',
    ]),
  }),
  scenario({
    id: 'csi/reply/group-members',
    title: "A group's members name that group, and it is ready only when all of them are",
    source: csiSpec('CreateSnapshot', 2023),
    impact: 'misreport',
    consequence: 'A VolumeGroupSnapshot shows as ready before its members are, or they name another group.',
    advice: "Give each member its group's ID, and report the group as ready only once all members are.",
    needs: [advertises('CreateVolumeGroupSnapshot')],
    phase: 'review',
    catches: ['member-names-another-group'],
    run: audited('group-members', 'members that agree with their group'),
  }),
  scenario({
    id: 'csi/reply/condition-message',
    title: 'Every volume condition has its REQUIRED message',
    source: csiSpec('NodeGetVolumeStats', 2700),
    impact: 'spec-only',
    consequence: 'Kubernetes reads the message only of an abnormal volume, and only shows it.',
    advice: 'Give each condition a message.',
    needs: [
      (t) =>
        advertises(
          t.profile.has('node VOLUME_CONDITION') ? 'node VOLUME_CONDITION' : 'controller VOLUME_CONDITION',
        )(t),
    ],
    phase: 'review',
    catches: ['condition-has-no-message'],
    run: audited('condition-message', 'a message in every volume condition'),
  }),
  scenario({
    id: 'csi/reply/health-entries',
    title: 'No status and reason comes twice in a list of health entries, and each reason is CamelCase',
    source: csiSpec('ControllerGetVolumeHealth', '1.13'),
    impact: 'spec-only',
    consequence: 'Kubernetes 1.34 does not make these calls.',
    advice: 'Give each status and reason once, with the reason in CamelCase.',
    needs: [
      (t) => advertises(NODE_HEALTH.find((rpc) => t.profile.serves(rpc)) ?? 'ControllerGetVolumeHealth')(t),
    ],
    phase: 'review',
    catches: ['health-repeats-an-entry'],
    run: audited('health-format', 'distinct health entries with CamelCase reasons'),
  }),
  scenario({
    id: 'csi/secrets/not-in-replies',
    level: 'should',
    title: 'No secret comes back in a reply or an error message',
    about:
      'Without --secrets, a launched driver gets a canary. A secret is also recognised in part, across lines, escaped, and in base64 or hex.',
    source: csiSpec('Secrets Requirements', 528),
    impact: 'exposure',
    consequence: 'A secret ends up in events or in a PersistentVolume, which many more people may read.',
    advice: 'Keep secrets out of contexts and error messages.',
    needs: [traceable],
    phase: 'review',
    catches: ['secret-in-context', 'secret-in-error', 'escaped-secret-in-context'],
    run: audited('secret-in-reply', 'no secret in any reply'),
  }),
  scenario({
    id: 'csi/secrets/not-in-log',
    level: 'should',
    title: "No secret shows in the driver's output",
    source: csiSpec('Secrets Requirements', 528),
    impact: 'exposure',
    consequence: "Whoever may read the driver's log gets the backend's credentials.",
    advice: 'Strip the secrets from a request before you log it, or name a harmless key with --public-key.',
    needs: [launched, traceable],
    phase: 'review',
    catches: ['logs-requests', 'secret-in-error', 'logs-basic-header'],
    run: audited('secret-in-log', "no secret in the driver's log"),
  }),
  scenario({
    id: 'csi/concurrency/graceful',
    level: 'should',
    title: 'Each of several identical calls that arrive at once gets OK or ABORTED',
    source: csiSpec('Concurrency', 458),
    impact: 'spec-only',
    consequence: 'Kubernetes retries after any error.',
    advice: 'Answer ABORTED while another call for the volume is under way.',
    needs: [advertises('CreateVolume')],
    phase: 'review',
    catches: ['pending-call-has-wrong-code'],
    async run(t) {
      const request = await t.volumes.request();
      const createRace = async (): Promise<void> =>
        noteWrongRaceAnswer(t, 'CreateVolume', request, await race(t, 'CreateVolume', request));
      if (t.shared.audit.replies < ENOUGH_REPLIES) await createRace();
      const expected = 'OK or ABORTED from each of several equal calls at once';
      report(t, expected, t.shared.audit.findings('race-code'));
    },
  }),
  scenario({
    id: 'csi/lifecycle/stays-up',
    title: 'The driver never exits by itself, and answers every call',
    about:
      'It reports a crash or a hang that no single scenario brings about: one in clean-up, or only under concurrent calls.',
    source: csiSpec('Operational Recommendations', 3523),
    impact: 'outage',
    consequence: 'While the driver is down or stuck, no volume is made, mounted or released.',
    advice: 'Find the crash or the hang in the log, and answer with an error in its place.',
    phase: 'review',
    catches: ['crashes-after-delete'],
    async run(t) {
      const { supervisor, audit } = t.shared;
      if (audit.replies < ENOUGH_REPLIES) {
        await tour(t);
        await t.csi.cleanUp();
      }
      await supervisor.settle();
      const unreported = supervisor.takeUnreported();
      if (unreported) throw unreported;
    },
  }),
];
