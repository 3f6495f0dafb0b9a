// A node that reboots, and a driver that comes back in a new container.
import { readdirSync } from 'node:fs';
import { check, notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario, type Need } from '../../../harness/model/scenario.js';
import { readMountTable } from '../../../harness/sandbox/mount-table.js';
import { csiSpec, kubernetesDocs } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import type { AccessType } from '../fixtures/capability.js';
import { dataTopic, MOUNT_STEPS, Owner } from '../fixtures/owners.js';
import type { Publication } from '../fixtures/volume.js';
import { advertises, dataPath, launched, sandboxed } from '../needs.js';
import { reboot } from '../node/events.js';
import { RESTARTS } from './restart.js';

const COMES_BACK = 'csi/reboot/volumes-come-back';

const freshRoot: Need<CsiContext> = ({ settings }) =>
  settings.freshRoot ? undefined : notApplicable('a new container needs --fresh-root');

async function mustHoldItsOwn(t: CsiContext, publication: Publication, label: string): Promise<void> {
  await t.given('csi/teardown/publish-after-reboot', () => publication.mustBeInPlace('after a reboot'));
  const found = await t.data.read(publication);
  if (found === label) return;
  const isOthers = found.startsWith('volume');
  throw new Violation(`the data of ${label} after a reboot`, isOthers ? `that of ${found}` : found, {
    cost: {
      impact: 'data-loss',
      consequence: isOthers
        ? "After a reboot a pod gets another claim's volume, and reads and overwrites its data."
        : 'After a reboot a pod finds its data gone.',
    },
  });
}

function comesBack(type: AccessType): CsiScenario {
  return scenario({
    id: type === 'mount' ? COMES_BACK : 'csi/reboot/block-volumes-come-back',
    title: `After a reboot, each ${type} volume is set up again or torn down, and has its own data`,
    level: 'interop',
    source: kubernetesDocs('Node shutdowns', 'concepts/cluster-administration/node-shutdown/'),
    impact: 'outage',
    consequence: 'After a reboot of the node, its pods do not start or stay Terminating.',
    advice:
      'Look up each device and mount by its volume every time, and store no device number or process ID.',
    about:
      "The driver's processes, its mounts and its loop devices go, and each device number is given to a copy of another " +
      'volume. One pod then comes back, and the other has been deleted meanwhile.',
    needs: [dataPath, sandboxed, advertises('CreateVolume')],
    after: [
      ...RESTARTS,
      'csi/teardown/already-unmounted',
      'csi/teardown/publish-after-reboot',
      ...(type === 'block'
        ? [COMES_BACK, 'csi/restart/undoes-block-volume', 'csi/teardown/device-vanished']
        : []),
    ],
    phase: 'last',
    catches:
      type === 'mount'
        ? ['stage-needs-helper-process']
        : ['publish-remembers-loop-device', 'unpublish-detaches-remembered-device'],
    async run(t) {
      const [kept, deleted] = [
        await (await t.volumes.shared(type)).publish(),
        await (await t.volumes.shared(type)).publish(),
      ];
      await kept.write('volume 1');
      await deleted.write('volume 2');
      const decoys = await reboot(t, (undo) => t.defer(() => t.csi.cleanUp().finally(undo)));
      const mustLeaveDecoys = (): void => {
        const [device] = decoys.missing();
        if (device === undefined) return;
        throw new Violation(
          `${device} to stay attached, since after the reboot it is another volume's`,
          'that the driver detached it',
          {
            cost: {
              impact: 'data-loss',
              consequence: "After a reboot, one pod's teardown takes the device from under another.",
            },
          },
        );
      };
      // An attachment to this machine, such as a loop device, has not lasted.
      for (const { volume } of t.profile.serves('ControllerPublishVolume') ? [kept] : [])
        await t.given('csi/attach/repeated', async () =>
          t.csi.ok('ControllerPublishVolume', await volume.attachRequest()),
        );
      await kept.volume.setUpAgain(kept, 'after a reboot');
      await t.given(`${dataTopic(type)}/survives-repeats`, () => mustHoldItsOwn(t, kept, 'volume 1'));
      await deleted.tearDown('after the teardown that followed a reboot');
      mustLeaveDecoys();
      await deleted.volume.detach();
      await deleted.volume.stage({});
      await mustHoldItsOwn(t, await deleted.volume.publish({}), 'volume 2');
      await mustHoldItsOwn(t, kept, 'volume 1');
    },
  });
}

/** The sandbox has only our processes and the driver's. */
const litter = (): Record<string, number> => ({
  mounts: readMountTable().length,
  processes: readdirSync('/proc').filter((name) => /^\d+$/.test(name)).length,
});

export const rebootScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/teardown/leaves-no-litter',
    title: "A volume's life leaves no mount and no process on the node",
    level: 'should',
    source: csiSpec('NodeUnstageVolume', 2396),
    impact: 'leak',
    consequence: 'Mounts or processes pile up with each pod, until the node runs out of them.',
    advice: 'Undo every private mount of a volume, end its helper, and wait for each child process.',
    about: 'What the first volume leaves, such as a lasting mount of the backend, does not count.',
    needs: [dataPath, sandboxed, advertises('CreateVolume')],
    after: [...MOUNT_STEPS, Owner.unstaged, Owner.deleted, Owner.detached, 'csi/publish/mounted-once'],
    phase: 'alone',
    catches: ['stage-leaves-private-mount', 'stage-leaves-helper'],
    async run(t) {
      const live = async (): Promise<void> => {
        const volume = await t.volumes.create();
        await (await volume.publish()).requireInPlace();
        await volume.delete();
      };
      await live();
      const before = litter();
      await live();
      await live();
      await t.eventually(async () => {
        for (const [what, count] of Object.entries(litter()))
          check(
            count < before[what]! + 2,
            `${before[what]} ${what} after two more volumes have come and gone`,
            count,
          );
      });
    },
  }),
  scenario({
    id: 'csi/restart/serves-running-pods',
    title: 'After a restart, the volume of a running pod has statistics, and is expanded',
    source: csiSpec('NodeExpandVolume', 2852),
    impact: 'outage',
    consequence:
      'After an upgrade of the driver, a volume in use cannot grow or has no metrics until its pod moves.',
    advice: "Find a volume's device from the mount table, and not from what staging left in the container.",
    about: 'With --fresh-root the driver comes back in a new container.',
    needs: [launched, dataPath, advertises('CreateVolume')],
    after: [...RESTARTS, 'csi/stats/reports', 'csi/expand/while-published'],
    phase: 'last',
    catches: ['node-expand-needs-container-file'],
    async run(t) {
      const { profile } = t;
      const expands = profile.serves('NodeExpandVolume') && profile.has('plugin ONLINE');
      if (!expands && !profile.serves('NodeGetVolumeStats')) throw notApplicable('the node has neither call');
      const volume = await t.volumes.to('expand');
      const publication = await volume.publish();
      await publication.requireInPlace();
      await t.csi.restartDriver();
      if (await t.node.hasFuseMount(publication.path))
        throw notApplicable('a FUSE mount may die with the driver');
      if (profile.serves('NodeGetVolumeStats'))
        await t.csi.ok('NodeGetVolumeStats', publication.statsRequest, 'after a restart');
      if (!expands) return;
      await t.given(Owner.nodeExpand);
      await volume.expand();
      await t.csi.expect(
        'NodeExpandVolume',
        publication.expandRequest,
        ['OK', 'FAILED_PRECONDITION'],
        'after a restart',
      );
    },
  }),
  scenario({
    id: 'csi/restart/data-is-on-the-backend',
    title: 'What was synced before a volume was unstaged is there in a new container',
    source: csiSpec('NodeUnstageVolume', 2396),
    impact: 'data-loss',
    consequence: 'A pod that moves to another node finds its latest data gone.',
    advice: "Write the node's cache back before you answer NodeUnstageVolume.",
    needs: [launched, dataPath, freshRoot],
    after: ['csi/restart/knows-volumes', Owner.kept('mount')],
    phase: 'last',
    catches: ['data-stays-in-node-cache'],
    async run(t) {
      const publication = await t.volumes.published('mount');
      await publication.write('synced');
      await publication.volume.release();
      await t.csi.restartDriver();
      await publication.volume.mustHold(
        'synced',
        "after it was unstaged and the driver's container was replaced",
      );
    },
  }),
  comesBack('mount'),
  comesBack('block'),
];
