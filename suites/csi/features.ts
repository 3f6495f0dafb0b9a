// What a driver may offer, in the words of Kubernetes, and the scenarios that show whether it works.
import type { Feature } from '../../harness/model/report.js';
import { hasInlineVolumes } from './fixtures/kubernetes.js';
import type { CsiSettings } from './options.js';
import type { Profile } from './profile.js';

export function featuresOf(profile: Profile, settings: CsiSettings): Feature[] {
  const table: [name: string, offered: boolean, topics: string][] = [
    [
      'Provisioning',
      profile.serves('CreateVolume'),
      'create-volume/* delete-volume/* crash/during-create restart/knows-volumes',
    ],
    ['Attaching', profile.serves('ControllerPublishVolume'), 'attach/* detach/*'],
    [
      'Mounting',
      profile.serves('NodePublishVolume'),
      'stage/* unstage/* publish/* unpublish/* paths/* teardown/* dead-mount/* hung-mount/* reboot/volumes-come-back data/survives-teardown data/survives-unpublish data/survives-repeats data/volumes-are-apart data/starts-empty restart/undoes-mounts crash/during-stage crash/during-publish',
    ],
    ['Raw block volumes', profile.serves('NodePublishVolume'), 'block/* restart/undoes-block-volume'],
    ['Inline volumes', hasInlineVolumes(settings), 'inline/*'],
    [
      'Snapshots',
      profile.serves('CreateSnapshot'),
      '*-snapshot/* list-snapshots/* restore/* */restore-* */snapshot-keeps-* restart/knows-snapshots crash/during-restore crash/during-snapshot',
    ],
    ['Group snapshots', profile.serves('CreateVolumeGroupSnapshot'), '*-group/*'],
    ['Changed block tracking', profile.serves('GetMetadataDelta'), 'allocated/* delta/*'],
    ['Cloning', profile.has('controller CLONE_VOLUME'), 'clone/* */clone-*'],
    [
      'Expansion',
      profile.serves('ControllerExpandVolume') || profile.serves('NodeExpandVolume'),
      'expand/* node-expand/* *expansion*',
    ],
    ['Volume attributes classes', profile.serves('ControllerModifyVolume'), 'modify/*'],
    ['Topology', profile.has('plugin VOLUME_ACCESSIBILITY_CONSTRAINTS'), 'topology/*'],
    ['Capacity tracking', profile.serves('GetCapacity'), 'capacity/*'],
    ['Volume statistics', profile.serves('NodeGetVolumeStats'), 'stats/*'],
  ];
  return table.map(([name, offered, topics]) => ({
    name,
    offered,
    scenarios: topics.split(' ').map((topic) => `csi/${topic}`),
  }));
}
