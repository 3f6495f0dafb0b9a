// What changes around a driver whose volumes stay: its release, and its credentials.
import { check, notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Rpc } from '../../../harness/protocol/csi.js';
import { csiSpec, kubernetesDocs } from '../../../testbed/sources.js';
import { describeAnswer } from '../client/exchange.js';
import { secretsFor } from '../client/secrets.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { MOUNT_STEPS, Owner } from '../fixtures/owners.js';
import { advertises, dataPath, launched } from '../needs.js';
import { onEarlierRelease } from '../node/events.js';
import { RESTARTS } from './restart.js';

const LOST_IN_UPGRADE = {
  impact: 'data-loss',
  consequence: 'After an upgrade of the driver, a claim no longer has its data.',
} as const;

/** Makes a call with the wrong secrets, and then with the right ones. Says whether the driver told them apart. */
async function takesCorrectedSecrets(t: CsiContext, rpc: Rpc, request: object): Promise<boolean> {
  const secrets = secretsFor(t.settings.inputs.wrongSecrets, rpc);
  if (!secrets || (await t.csi.once(rpc, { ...request, secrets })).code === 'OK') return false;
  const answer = await t.csi.call(rpc, request, ['OK']);
  check(answer.code === 'OK', `OK from ${rpc} once its secrets are corrected`, describeAnswer(answer));
  return true;
}

export const upgradeScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/secrets/new-ones-are-used',
    title: 'A call that failed for its secrets succeeds once they are corrected, with no restart',
    level: 'interop',
    source: csiSpec('Secrets Requirements'),
    impact: 'outage',
    consequence: 'After a password is changed, every call fails until someone restarts the driver.',
    advice:
      'Use the secrets of each request, and renew any kept client or credentials file when they change.',
    about:
      'A driver that has just started gets --wrong-secrets first, in CreateVolume and in the call that mounts.',
    needs: [
      advertises('CreateVolume'),
      ({ settings }) =>
        settings.inputs.wrongSecrets ? undefined : notApplicable('it needs --wrong-secrets'),
      launched,
    ],
    after: ['csi/restart/knows-volumes', 'csi/create-volume/repeated', ...MOUNT_STEPS],
    phase: 'last',
    catches: ['create-keeps-first-secrets', 'stage-keeps-first-secrets'],
    async run(t) {
      const volume = await t.volumes.shared();
      const mounts = t.profile.serves('NodePublishVolume');
      if (mounts) await volume.attach();
      const calls: [Rpc, object][] = [['CreateVolume', await t.volumes.request()]];
      if (t.profile.serves('NodeStageVolume')) calls.push(['NodeStageVolume', await volume.stageRequest()]);
      else if (mounts) calls.push(['NodePublishVolume', await volume.publishRequest()]);
      // Deleting a spare volume later would show the new driver the right secrets first.
      await t.shared.room.forVolume(t.csi.tenant, () => {});
      await t.csi.restartDriver();
      let checked = 0;
      for (const [rpc, request] of calls) checked += Number(await takesCorrectedSecrets(t, rpc, request));
      if (checked === 0) throw notApplicable('the driver accepts the wrong secrets');
    },
  }),
  scenario({
    id: 'csi/upgrade/keeps-volumes',
    title:
      "After an upgrade, the earlier release's volume is torn down, set up with its data, restored and deleted",
    level: 'interop',
    source: kubernetesDocs('Updating a DaemonSet', 'tasks/manage-daemon/update-daemon-set/'),
    impact: 'outage',
    consequence: 'After an upgrade of the driver, the pods and claims from before are stuck.',
    advice: 'Go on reading the IDs, contexts, records and mounts that earlier releases have made.',
    about:
      'The release of --upgrade-from starts with an empty {dir}. It makes a volume and a snapshot, and publishes the ' +
      'volume. The driver under test then takes its place.',
    needs: [
      ({ settings }) => (settings.upgradeFrom ? undefined : notApplicable('an upgrade needs --upgrade-from')),
      dataPath,
      advertises('CreateVolume'),
    ],
    after: [...RESTARTS, 'csi/restart/knows-snapshots', 'csi/data/restore-holds-data', Owner.detached],
    phase: 'last',
    catches: ['unpublish-needs-record-of-this-release', 'volumes-move-in-this-release'],
    async run(t) {
      const { publication, snapshot } = await onEarlierRelease(t, async () => {
        const made = await t.volumes.create();
        await made.fill('before');
        // The earlier release may have had no snapshots.
        const taken = t.profile.serves('CreateSnapshot')
          ? await t.snapshots.of(made).catch((error: unknown) => {
              if (!(error instanceof Violation)) throw error;
            })
          : undefined;
        return { publication: await made.publish(), snapshot: taken };
      });
      const { volume } = publication;
      await publication.tearDown('after an upgrade and a teardown');
      await volume.detach();
      await volume.attach({});
      await volume.stage({});
      await (await volume.publish({})).mustHold('before', 'after an upgrade', LOST_IN_UPGRADE);
      await volume.release();
      if (snapshot) {
        await t.given(Owner.restore);
        const restored = await t.volumes.create(
          t.volumes.copyRequest(volume, snapshot.snapshotId),
          volume.usage,
        );
        await restored.mustHold('before', 'that was restored after an upgrade', LOST_IN_UPGRADE);
        await restored.delete();
        await t.snapshots.delete(snapshot);
      }
      await volume.delete();
    },
  }),
];
