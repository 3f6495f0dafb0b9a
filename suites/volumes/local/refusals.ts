import { lstatSync, symlinkSync } from 'node:fs';
import { check } from '../../../harness/model/outcomes.js';
import { scenario, type Scenario } from '../../../harness/model/scenario.js';
import { reported } from '../../../testbed/sources.js';
import type { Context } from '../context.js';
import { persistentVolumes } from '../sources.js';
import type { Workload } from '../workload.js';
import { PLACE_NAMES, PLACES, type Place } from './cell.js';
import { groupsFor } from './ownership.js';
import { LocalStorage } from './storage.js';

async function checkRefused(workload: Workload, what: string): Promise<void> {
  const expected = `a FailedMount event for ${what}`;
  await workload.node.kubelet.eventually(() =>
    check(workload.mountFailure ?? workload.container, expected, 'none'),
  );
  check(!workload.container, expected, 'that its container started');
}

const unresolvablePath = (place: Place): Scenario<Context> =>
  scenario({
    id: `volumes/local/unresolvable-path-${place}`,
    title: `A pod does not start on a local volume whose path cannot be resolved, ${PLACES[place].words}`,
    source: reported(62903),
    impact: 'data-loss',
    consequence: 'A pod whose disk is missing can start on an empty folder, and its writes miss the disk.',
    advice: 'Fail the mount with an event when the path does not resolve, and make no folder.',
    group: 'does not refuse a local path that cannot be resolved',
    about:
      'It tries a missing folder, a link to one, and a link to itself. No pod may start, and no folder be made.',
    catches: ['local-falls-back'],
    async run(context) {
      const storage = await LocalStorage.create(context, place);
      const pathOf = (name: string): string => storage.volumes.pathOf(name);
      const reached = (name: string): string => storage.node.kubelet.seenFromOutside(pathOf(name));
      symlinkSync(pathOf('missing'), reached('dangling'));
      symlinkSync(pathOf('looping'), reached('looping'));
      const [fsGroup] = groupsFor(context);
      const pods = new Map<string, Workload>();
      for (const name of ['missing', 'dangling', 'looping'])
        pods.set(name, await storage.addPod(await storage.claim(name, pathOf(name)), { name, fsGroup }));
      for (const [name, workload] of pods) await checkRefused(workload, `the ${name} path ${pathOf(name)}`);
      const made = lstatSync(reached('missing'), { throwIfNoEntry: false });
      check(!made, `${pathOf('missing')} to stay missing`, 'that it was made');
    },
  });

export const refusalScenarios: Scenario<Context>[] = [
  ...PLACE_NAMES.map(unresolvablePath),
  scenario({
    id: 'volumes/local/node-affinity-respected',
    title: 'A volume whose node affinity excludes the node is not mounted',
    source: persistentVolumes('Node Affinity'),
    impact: 'exposure',
    consequence: "A pod on the wrong node gets whatever that node has at the volume's path.",
    advice: "Match the volume's nodeAffinity against the Node's labels before mounting it.",
    about:
      'A kubelet provisions nothing. This is its part of the rule that a volume stays within its topology.',
    catches: ['ignores-node-affinity'],
    async run(context) {
      const storage = await LocalStorage.create(context, 'on-host');
      const { path } = await storage.addFolder('dir');
      const volume = await storage.claim('elsewhere', path, { hostName: 'another-node' });
      await checkRefused(await storage.addPod(volume), 'a volume of another node');
    },
  }),
];
