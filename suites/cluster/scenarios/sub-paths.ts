import { check } from '../../../harness/model/outcomes.js';
import { Claim } from '../claim.js';
import type { Fixture } from '../fixture.js';
import { forEachClass } from '../for-each.js';
import { volumes } from '../sources.js';
import { TestPod, type PodMount, type PodOptions } from '../test-pod.js';
import { UNUSABLE } from './volumes.js';

const common = {
  source: volumes('Using subPath'),
  ...UNUSABLE,
  consequence: 'A workload that mounts a part of its volume does not start, or writes to the wrong place.',
  catches: ['mounts-only-for-reading'],
};

/** The whole volume is at /data, and its `part` at /part. */
async function optionsFor(
  fixture: Fixture,
  prepare?: string,
  mount?: Partial<PodMount>,
): Promise<PodOptions> {
  const source = await Claim.create(fixture);
  return { mounts: { data: source, part: { source, subPath: 'part', ...mount } }, prepare };
}

const start = async (...args: Parameters<typeof optionsFor>): Promise<TestPod> =>
  TestPod.start(args[0], await optionsFor(...args));

export const subPathScenarios = [
  forEachClass({
    id: 'cluster/sub-path/missing-folder',
    title: 'A subPath that does not exist is made in the volume',
    ...common,
    async run(fixture) {
      const pod = await start(fixture);
      await pod.mustHave(
        '/data/part/file',
        await pod.write('/part/file'),
        'what was written through the subPath',
      );
    },
  }),
  forEachClass({
    id: 'cluster/sub-path/existing-folder',
    title: "A subPath shows its folder's files, and read-only it refuses writes",
    ...common,
    async run(fixture) {
      const pod = await start(fixture, 'mkdir /data/part', { readOnly: true });
      await pod.mustHave('/part/file', await pod.write('/data/part/file'), 'what was written to its folder');
      await pod.mustRefuseWrites('/part');
    },
  }),
  forEachClass({
    id: 'cluster/sub-path/file',
    title: 'A subPath can be one file',
    ...common,
    async run(fixture) {
      const pod = await start(fixture, 'echo old > /data/part');
      await pod.mustHave('/data/part', await pod.write('/part'), 'what was written through the subPath');
    },
  }),
  forEachClass({
    id: 'cluster/sub-path/container-restarts',
    title: "A container that restarts finds its subPath's data",
    ...common,
    async run(fixture) {
      const pod = await start(fixture);
      const data = await pod.write('/part/file');
      fixture.step(`kill the container of ${pod.name}`);
      await pod.container?.stop('scenario');
      await (await pod.running()).mustHave('/part/file', data, 'what it wrote before');
    },
  }),
  forEachClass({
    id: 'cluster/sub-path/folder-is-removed',
    title: "A pod can be deleted after its subPath's folder was removed",
    ...common,
    consequence: 'The pod stays Terminating.',
    advice: 'Let a mount of a removed folder be unmounted.',
    catches: ['never-unpublishes'],
    async run(fixture) {
      const pod = await start(fixture);
      await pod.run('rmdir /data/part');
      await pod.delete();
    },
  }),
  forEachClass({
    id: 'cluster/sub-path/cannot-escape',
    title: 'A subPath that is a link out of the volume keeps its container from starting',
    ...common,
    impact: 'exposure',
    consequence: "A pod can reach the node's files, or is stuck when it tries.",
    advice: 'Show a symbolic link in the volume as a link, so that the kubelet can refuse it.',
    about: 'The pod has to be deletable afterwards. A volume that takes no links passes, if it takes a file.',
    catches: ['never-unpublishes'],
    async run(fixture) {
      const pod = await TestPod.create(
        fixture,
        await optionsFor(fixture, 'ln -s /etc /data/part || touch /data/part'),
      );

      await fixture.until(
        `the pod ${pod.name} to start or to be refused`,
        () => pod.container ?? fixture.findEvent(/^Failed.*subPath/),
      );
      if (pod.container)
        check(
          (await pod.try('test -f /part')).status === 0,
          'no container with a subPath out of its volume',
          'one that runs',
        );
      await pod.delete();
    },
  }),
];
