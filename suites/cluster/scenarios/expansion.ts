// Changes to a volume that exists: its size, and its class of attributes.
import { bytesOf, quantityOf } from '../../../fakes/sidecars/quantity.js';
import { check, machineLacks, needsOption, notAdvertised } from '../../../harness/model/outcomes.js';
import type { Cost } from '../../../harness/model/result.js';
import { ControllerCapability, Expansion } from '../../../harness/protocol/csi.js';
import { hasCapability } from '../../../harness/sandbox/mount-table.js';
import { canExpand } from '../../../testbed/cluster/drivers.js';
import { kubernetesDocs } from '../../../testbed/sources.js';
import type { Claim } from '../claim.js';
import type { Fixture } from '../fixture.js';
import { forEachClass } from '../for-each.js';

import { persistentVolumes } from '../sources.js';
import { blockOptions, filledVolume } from '../steps.js';
import { TestPod } from '../test-pod.js';

const NO_ROOM: Cost = {
  impact: 'outage',
  consequence: 'A workload whose volume is full gets no more room, whatever its claim says.',
  advice: 'Grow the volume in ControllerExpandVolume, and its device and file system in NodeExpandVolume.',
};

const NUDGE_MS = 1000;

/** A folder of a larger file system shows the size of that. */
export const hasOwnSize = (bytes: number, claim: Claim): boolean => bytes > 0 && bytes <= 1.2 * claim.bytes;

/** For a volume whose claim has twice the size that it had. */
export async function mustHaveGrown(pod: TestPod, before: number): Promise<void> {
  const after = await pod.bytesAt('/data');
  check(
    after > 1.5 * before,
    `/data to have grown from ${before} bytes to about twice that`,
    `${after} bytes`,
  );
}

async function expand(fixture: Fixture, when: 'online' | 'offline', block = false): Promise<string | void> {
  const { driver, storageClass, cluster } = fixture;
  for (const capability of ['controllerExpansion', `${when}Expansion`])
    fixture.need('EXPAND_VOLUME, with a resizer', canExpand(driver), capability);
  if (!storageClass.allowVolumeExpansion) throw notAdvertised('allowVolumeExpansion in the class');
  if (when === 'online' && driver.expansion.join() === `${Expansion.OFFLINE}`)
    throw notAdvertised('ONLINE expansion');
  const {
    claim,
    pod: first,
    path,
    data,
  } = await filledVolume(fixture, block ? await blockOptions(fixture) : {});
  const before = await first.bytesAt('/data');
  await claim.bound();
  const [isSized, bytes] = [hasOwnSize(before, claim), 2 * claim.bytes];
  if (when === 'offline') {
    await first.delete();
    await claim.released();
  }
  const storage = quantityOf(bytes);
  fixture.step(`expand the claim ${claim.name} to ${storage}`);
  await cluster.patch('PersistentVolumeClaim', claim.key, { spec: { resources: { requests: { storage } } } });
  const capacity = (): string | undefined => claim.volume?.spec?.capacity?.storage;
  await fixture.until(`the PersistentVolume to have ${storage}`, () => bytesOf(capacity()) >= bytes, {
    seen: () => `${capacity()}`,
    calls: /^ControllerExpand/,
  });

  const pod = when === 'online' ? first : await TestPod.create(fixture, { mounts: { data: claim } });
  let nudgedAt = 0;
  const isDone = async (): Promise<unknown> => {
    if (!hasCapability('SYS_RESOURCE') && /resize2fs|Permission denied to resize/.test(fixture.trouble ?? ''))
      throw machineLacks(
        'CAP_SYS_RESOURCE, without which no mounted ext4 can grow',
        'run with that capability',
      );
    // The kubelet looks for an expansion when it syncs the pod, which is once a minute unless the pod changes.
    if (Date.now() - nudgedAt > NUDGE_MS)
      await cluster.patch('Pod', pod.key, {
        metadata: { annotations: { 'kubeproof.test/synced': String((nudgedAt = Date.now())) } },
      });
    return claim.bytes >= bytes && pod.container;
  };
  await fixture.until(`the claim ${claim.name} to have ${storage}`, isDone, {
    seen: () => quantityOf(claim.bytes),
    calls: /^Node(Expand|Stage|Publish)/,
  });
  await pod.mustHave(path, data, 'what was written before the expansion');
  if (!isSized) return 'the volume has no size of its own in the pod';
  await mustHaveGrown(pod, before);
}

async function modify(fixture: Fixture, firstWrongly: boolean): Promise<void> {
  const { driver, context, cluster } = fixture;
  fixture.need(
    'MODIFY_VOLUME, with a resizer',
    driver.controller?.includes(ControllerCapability.MODIFY_VOLUME) && driver.sidecars.has('csi-resizer'),
  );
  const valid = context.attributeClasses.find(({ driverName }) => driverName === driver.name)?.metadata.name;
  if (!valid) throw needsOption('a VolumeAttributesClass among the manifests');
  const { claim, pod, path, data } = await filledVolume(fixture);
  const ask = (volumeAttributesClassName: string): Promise<unknown> => {
    fixture.step(`give the claim ${claim.name} the attributes ${volumeAttributesClassName}`);
    return cluster.patch('PersistentVolumeClaim', claim.key, { spec: { volumeAttributesClassName } });
  };
  const has = (name: string): boolean => claim.object?.status?.currentVolumeAttributesClassName === name;

  if (firstWrongly) {
    const name = fixture.newName();
    await fixture.create({
      kind: 'VolumeAttributesClass',
      metadata: { name },
      driverName: driver.name,
      parameters: { 'no-such-attribute': 'x' },
    });
    await ask(name);
    await fixture.until(
      'the invalid attributes to be answered',
      () => has(name) || fixture.findEvent(/^VolumeModifyFailed/),
    );
  }
  await ask(valid);
  const expected = `the claim to have the attributes ${valid}`;
  const hasValid = (): boolean => {
    const { status, targetVolumeAttributesClassName: target } =
      claim.object?.status?.modifyVolumeStatus ?? {};
    // The resizer does not try these again.
    check(status !== 'Infeasible' || target !== valid, expected, 'that the driver refuses them as invalid');
    return has(valid);
  };
  await fixture.until(expected, hasValid, {
    seen: () => `that the change is ${claim.object?.status?.modifyVolumeStatus?.status ?? 'not begun'}`,
  });
  await pod.mustHave(path, data, 'what was written before the change');
}

const expanding = {
  source: persistentVolumes('Expanding Persistent Volumes Claims'),
  ...NO_ROOM,
  catches: ['expands-only-in-its-books'],
};

const modifying = {
  source: kubernetesDocs('Volume Attributes Classes', 'concepts/storage/volume-attributes-classes/'),
  impact: 'outage' as const,
  consequence: 'A claim never gets the class of attributes that its user has asked for.',
  advice: 'Apply valid parameters in ControllerModifyVolume, and answer INVALID_ARGUMENT to others.',
  catches: ['refuses-all-attributes'],
};

export const expansionScenarios = [
  forEachClass({
    id: 'cluster/expand/online',
    title: 'A volume grows while its pod runs, and keeps its data',
    ...expanding,
    run: (fixture) => expand(fixture, 'online'),
  }),
  forEachClass({
    id: 'cluster/expand/offline',
    title: 'A volume that no pod uses grows for the next one, and keeps its data',
    ...expanding,
    run: (fixture) => expand(fixture, 'offline'),
  }),
  forEachClass({
    id: 'cluster/expand/block',
    title: "A block volume's device grows while its pod runs, and keeps its data",
    ...expanding,
    run: (fixture) => expand(fixture, 'online', true),
  }),
  forEachClass({
    id: 'cluster/modify/applies',
    title: 'A claim in use gets a VolumeAttributesClass, and keeps its data',
    ...modifying,
    run: (fixture) => modify(fixture, false),
  }),
  forEachClass({
    id: 'cluster/modify/recovers',
    title: 'A claim that was given invalid attributes can still get valid ones',
    ...modifying,
    run: (fixture) => modify(fixture, true),
  }),
];
