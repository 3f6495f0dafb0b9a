// The backend is out for a while. Calls may fail meanwhile, but nothing is lost and every retry succeeds.
import { CannotRun, Violation, withCost } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Response, Rpc } from '../../../harness/protocol/csi.js';
import { allEnded } from '../../../harness/support/pool.js';
import { pollUntil, within } from '../../../harness/support/wait.js';
import { csiSpec } from '../../../testbed/sources.js';
import { eventually } from '../../../testbed/wait.js';
import { LAG_SHARE } from '../client/retries.js';
import type { CsiContext, CsiScenario } from '../context.js';
import type { AccessType } from '../fixtures/capability.js';
import { listSnapshotIds, listVolumeIds } from '../fixtures/listing.js';
import { Owner } from '../fixtures/owners.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises, dataPath, launched, outages } from '../needs.js';
import { duringOutage } from '../node/events.js';

const RETRIES = 'csi/outage/retries-succeed';

type Call = [Rpc, object];

/** Makes a call that may end in any way, and gives whether it said OK. */
const says = async (t: CsiContext, [rpc, request]: Call): Promise<boolean> =>
  (await t.csi.attempt(rpc, request, { timeoutMs: t.shared.run.timeoutMs / 6 }))?.code === 'OK';

/** A driver may take a while to reach its backend again. */
const inTheEnd = <Outcome>(t: CsiContext, work: () => Promise<Outcome>): Promise<Outcome> =>
  eventually(work, { timeoutMs: t.shared.run.timeoutMs, signal: t.signal, slowestMs: 1000 });

const retry = (t: CsiContext, [rpc, request]: Call): Promise<unknown> =>
  inTheEnd(t, () => t.csi.ok(rpc, request, 'after the backend was mended'));

/** The node's calls that set an attached volume up. */
async function setUpOf(t: CsiContext, volume: TestVolume): Promise<Call[]> {
  const publish: Call = ['NodePublishVolume', await volume.publishRequest()];
  return t.profile.serves('NodeStageVolume')
    ? [['NodeStageVolume', await volume.stageRequest()], publish]
    : [publish];
}

/** As the kubelet does, it goes on only after an OK. */
async function inTurn(t: CsiContext, calls: Call[]): Promise<void> {
  for (const call of calls) if (!(await says(t, call))) return;
}

function keepsData(type: AccessType): CsiScenario {
  return scenario({
    id: `csi/outage/keeps-${type === 'mount' ? 'data' : 'block-data'}`,
    title: `A ${type} volume that is set up or torn down during an outage keeps its data`,
    level: 'interop',
    source: csiSpec('Timeouts', 491),
    impact: 'data-loss',
    consequence: 'A pod that starts or ends while the backend is out finds its volume empty afterwards.',
    advice: 'Format a device only after you have read it and found it blank, and never after an error.',
    about:
      "One volume is set up, and one torn down. The second one's CreateVolume is repeated too. The set-up is tried again, and the backend mended while that is under way.",
    needs: [outages, dataPath, advertises('CreateVolume')],
    after: [Owner.kept(type), RETRIES],
    phase: 'last',
    catches: [`outage-formats-${type === 'mount' ? 'files' : 'device'}`, 'failed-repeat-deletes-volume'],
    async run(t) {
      const [starting, ending] = [await t.volumes.ofType(type), await t.volumes.ofType(type)];
      await starting.fill('first');
      await starting.attach();
      const running = await ending.publish();
      await running.write('second');
      const setUp = await setUpOf(t, starting);
      const teardown: Call[] = [['NodeUnpublishVolume', running.unpublishRequest]];
      if (ending.stagingPath) teardown.push(['NodeUnstageVolume', await ending.unstageRequest()]);
      const createAgain: Call = ['CreateVolume', ending.request!];
      await duringOutage(t, async (mend) => {
        await allEnded([inTurn(t, setUp), inTurn(t, teardown).then(() => inTurn(t, [createAgain]))]);
        // A format, or the rollback of a creation, lands only if reading fails and writing then works.
        await allEnded([inTurn(t, setUp), inTurn(t, [createAgain]), mend()]);
      });
      const asStuck = withCost({
        impact: 'outage',
        consequence: 'A pod that started or ended during an outage stays stuck after it.',
      });
      for (const call of setUp) await retry(t, call).catch(asStuck);
      const started = starting.publishedBy(setUp.at(-1)![1]);
      await started.mustBeInPlace('after an outage');
      await started.mustHold('first', 'that was set up during an outage');
      await t.given('csi/create-volume/repeated', async () => {
        const reply = await retry(t, createAgain).catch(asStuck);
        const id = (reply as Response<'CreateVolume'>).volume?.volumeId;
        if (id === ending.id) return;
        throw new Violation(
          `${ending.id} to outlast a repeated CreateVolume that failed`,
          `the new volume ${id}`,
          {
            cost: {
              consequence:
                'A claim loses its volume if the provisioner repeats its request during an outage.',
              advice: 'After an error, delete only what this very call has made.',
            },
          },
        );
      });
      for (const call of teardown) await retry(t, call).catch(asStuck);
      await ending.release();
      await ending.mustHold('second', 'that was torn down during an outage');
    },
  });
}

/** A call of the controller. Kubernetes never repeats a deletion that said OK, so `mustBeDone` looks whether it was. */
interface Change {
  call: Call;
  mustBeDone?(): Promise<unknown>;
}

/** If the call has no effect on a working backend either, the outage is not the cause, and this only warns. */
async function mustHaveTakenEffect(
  t: CsiContext,
  call: Call,
  mustBeDone: () => Promise<unknown>,
): Promise<void> {
  try {
    await inTheEnd(t, mustBeDone);
  } catch (error) {
    if (!(error instanceof Violation) || error.details.fatal) throw error;
    await retry(t, call);
    const works = await mustBeDone().then(
      () => true,
      () => false,
    );
    throw works ? error : new Violation(error.expected, error.seen, { ...error.details, warning: true });
  }
}

async function changesOf(t: CsiContext): Promise<Change[]> {
  const { profile, volumes, snapshots } = t;
  const mustNotList = (rpc: Rpc, list: () => Promise<string[]>, id: string) => async (): Promise<void> => {
    if (!profile.serves(rpc)) return;
    const isGone = async (): Promise<void> => {
      if (!(await list()).includes(id)) return;
      throw new Violation(
        `${id} to be gone, since its deletion was answered with OK during the outage`,
        `it in ${rpc}`,
        {
          cost: {
            impact: 'leak',
            consequence: 'What is deleted during an outage stays on the backend for ever.',
          },
        },
      );
    };
    await t.eventually(isGone, 'for a deletion');
  };
  const { id: volumeId } = await volumes.create();
  const changes: Change[] = [
    { call: ['CreateVolume', await volumes.request()] },
    {
      call: ['DeleteVolume', { volumeId }],
      mustBeDone: mustNotList('ListVolumes', () => listVolumeIds(t), volumeId),
    },
  ];
  if (profile.serves('ControllerPublishVolume')) {
    const attached = await volumes.shared();
    await attached.attach();
    changes.push({ call: ['ControllerUnpublishVolume', await attached.detachRequest()] });
    changes.push({ call: ['ControllerPublishVolume', await (await volumes.shared()).attachRequest()] });
  }
  if (
    profile.serves('CreateSnapshot') &&
    !(await t.hasFailed(Owner.snapshot)) &&
    !t.shared.learnt.slowSnapshots
  ) {
    const source = await volumes.shared();
    const { snapshotId } = await snapshots.of(source);
    changes.push({ call: ['CreateSnapshot', snapshots.request(source)] });
    changes.push({
      call: ['DeleteSnapshot', { snapshotId }],
      mustBeDone: mustNotList('ListSnapshots', () => listSnapshotIds(t), snapshotId),
    });
  }
  if (profile.serves('ControllerExpandVolume') && t.shared.learnt.possible?.expand)
    changes.push({ call: ['ControllerExpandVolume', (await volumes.to('expand')).expandRequest()] });
  return changes;
}

export const outageScenarios: CsiScenario[] = [
  scenario({
    id: RETRIES,
    title:
      'After an outage, the retry of each controller call succeeds, and each call that answered OK during it has taken effect',
    level: 'interop',
    source: csiSpec('Timeouts', 491),
    impact: 'outage',
    consequence: 'Claims that were made, attached or deleted during an outage stay stuck after it.',
    advice:
      'Release locks on every error, connect again, and never treat an error of the backend as "not found".',
    needs: [outages, advertises('CreateVolume')],
    after: [
      Owner.deleted,
      'csi/create-volume/repeated',
      'csi/list-volumes/drops-deleted',
      'csi/list-snapshots/drops-deleted',
    ],
    phase: 'last',
    catches: ['outage-keeps-lock', 'outage-passes-for-deleted'],
    async run(t) {
      await t.given(Owner.delete);
      const changes = await changesOf(t);
      const oks = await duringOutage(t, () => allEnded(changes.map(({ call }) => says(t, call))));
      for (const [index, { call, mustBeDone }] of changes.entries())
        await (oks[index] && mustBeDone ? mustHaveTakenEffect(t, call, mustBeDone) : retry(t, call));
      return oks.every(Boolean) ? 'no call failed during the outage' : undefined;
    },
  }),
  keepsData('mount'),
  keepsData('block'),
  scenario({
    id: 'csi/outage/starts-meanwhile',
    title: 'A driver that starts during an outage works after it, or exits so that it is started again',
    level: 'interop',
    source: csiSpec('Probe'),
    impact: 'outage',
    consequence: 'A driver that was restarted while the backend was out never serves again.',
    advice: 'Connect to the backend when a call needs it, or exit if you cannot start.',
    needs: [outages, launched, advertises('CreateVolume')],
    after: [RETRIES],
    phase: 'last',
    catches: ['connects-only-at-start'],
    async run(t) {
      const { supervisor, run } = t.shared;
      const { driver } = supervisor;
      const request = await t.volumes.request();
      let starting!: Promise<boolean>;
      await duringOutage(t, () =>
        supervisor.takeDown(async () => {
          t.step({ action: 'SIGKILL the driver, and start it again' });
          driver.process!.removeSockets();
          starting = driver.start().then(
            () => true,
            (error: unknown) => (error instanceof CannotRun ? false : Promise.reject(error)),
          );
          const isUp = async (): Promise<unknown> =>
            driver.process!.ending ??
            !(await driver.send('Probe', {}, { timeoutMs: run.timeoutMs * LAG_SHARE })).broken;
          await pollUntil(isUp, { timeoutMs: run.timeoutMs / 3, signal: t.signal });
          await within(starting, { timeoutMs: run.timeoutMs * LAG_SHARE });
        }),
      );
      // Kubernetes starts a container again that has ended, or whose Probe fails.
      if (!(await starting) || driver.process!.ending) await t.csi.restartDriver();
      await retry(t, ['CreateVolume', request]).catch(async (error: unknown) => {
        await t.csi.restartDriver();
        throw error;
      });
    },
  }),
];
