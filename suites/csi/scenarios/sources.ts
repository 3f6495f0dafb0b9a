// Volumes made from a snapshot or from another volume.
import { check, notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { cloning, csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import type { AccessType } from '../fixtures/capability.js';
import { copyRequest, NEEDED, type Way } from '../fixtures/copies.js';
import { writeLink } from '../fixtures/file-kinds.js';
import { dataTopic, Owner } from '../fixtures/owners.js';
import { mustAgree, sourceOf, volumeFacts } from '../fixtures/replies.js';
import type { TestVolume } from '../fixtures/volume.js';
import type { CreateRequest } from '../fixtures/volumes.js';
import { advertises, dataPath, since } from '../needs.js';

/** A request for a copy of a source that is larger than `size`, the least that a volume can have. */
async function largeSource(
  t: CsiContext,
  way: Way,
  noun: string,
): Promise<{ size: bigint; sourceSize: bigint; copy: CreateRequest }> {
  await t.given(Owner[way]);
  const { size } = await t.volumes.shared();
  const source = await t.volumes.createUnless(['OUT_OF_RANGE', 'RESOURCE_EXHAUSTED'], {
    capacityRange: { requiredBytes: 2n * size },
  });
  const snapshot = source && way === 'restore' ? await t.snapshots.of(source) : undefined;
  const sourceSize = snapshot?.sizeBytes ?? source?.info.capacityBytes ?? 0n;
  if (!source || sourceSize <= size) throw notApplicable(`the ${noun} has no known size above the least`);
  return { size, sourceSize, copy: t.volumes.copyRequest(source, snapshot?.snapshotId) };
}

const DELETED_WITH_COPY = {
  consequence: 'Deleting a claim that was restored or cloned destroys its source.',
  advice: "Delete only the copy's own storage.",
};

/** Publishes a copy while its source is in use, and gives the violation if that fails. */
async function obstacleBesideSource(copy: TestVolume): Promise<Violation | undefined> {
  try {
    await copy.stage({});
    await copy.publish({});
    return undefined;
  } catch (error) {
    if (!(error instanceof Violation) || error.details.fatal) throw error;
    return new Violation('a copy to be staged and published while its source is on the node', error.seen, {
      cost: {
        impact: 'outage',
        consequence: 'A pod with a restored or cloned claim does not start on the node that has its source.',
        advice: "Give the copy's file system a UUID of its own, or mount XFS with nouuid.",
      },
    });
  }
}

function replyRules(way: Way, noun: string): CsiScenario[] {
  // The specification says this of snapshots only, but a smaller clone cannot hold its source either.
  const sizeLevel = way === 'restore' ? 'must' : 'should';
  return [
    scenario({
      id: `csi/${way}/names-its-source`,
      title: `A volume made from a ${noun} names it in content_source`,
      level: 'interop',
      source: csiSpec('CreateVolume', 1056),
      impact: 'outage',
      consequence: 'The provisioner deletes the copy again, and the claim stays Pending.',
      advice: "Give the request's source as content_source.",
      about: "Kubernetes' external-provisioner deletes the new volume again if the field is missing.",
      needs: [advertises('CreateVolume', NEEDED[way])],
      catches: [`${way}-omits-source`],
      async run(t) {
        const known = t.isRerun ? undefined : t.shared.learnt.copies?.[way];
        if (known) t.reuses();
        const { request, info } =
          known ?? (await t.volumes.create(await copyRequest(t, way, await t.volumes.shared())));
        const [wanted, seen] = [sourceOf(request?.volumeContentSource), sourceOf(info.contentSource)];
        check(seen === wanted, `the content_source ${wanted}`, seen);
      },
    }),
    scenario({
      id: `csi/${way}/repeated`,
      title: `A request with a ${noun} as its source can be repeated`,
      source: csiSpec('CreateVolume', 778),
      impact: 'outage',
      consequence:
        'The provisioner repeats a copy that takes over 10 s, and then deletes it or waits for ever.',
      advice: 'Store the source with the volume, and answer a repeat as you did the first time.',
      needs: [advertises('CreateVolume', NEEDED[way])],
      catches: [`${way}-fails-when-repeated`, `repeated-${way}-omits-source`, 'repeated-copy-trips-on-link'],
      async run(t) {
        const source = await t.volumes.shared();
        // A driver that copies again finds the link of its first copy in the way.
        if (source.takesFiles) {
          const publication = await source.publish();
          await publication.requireInPlace();
          await writeLink(t, publication);
          await source.release();
        }
        const first = await t.volumes.create(await copyRequest(t, way, source));
        await t.given('csi/create-volume/repeated', async () => {
          const { volume } = await t.csi.ok('CreateVolume', first.request!, 'when it is repeated');
          mustAgree(volumeFacts(first.info), volumeFacts(volume), 'again');
        });
      },
    }),
    scenario({
      id: `csi/${way}/conflicting-source`,
      title: `The name of a volume that was not made from this ${noun} is ALREADY_EXISTS`,
      source: csiSpec('CreateVolume', 1264),
      impact: 'spec-only',
      consequence: "A claim's data source cannot change.",
      advice: 'Answer ALREADY_EXISTS if the existing volume has another source.',
      group: 'accepts a request that conflicts with an earlier one',
      needs: [advertises('CreateVolume', NEEDED[way])],
      after: ['csi/create-volume/repeated'],
      catches: ['create-ignores-source-conflict'],
      async run(t) {
        const [one, empty] = [await t.volumes.shared(), await t.volumes.shared()];
        const fromOne = await copyRequest(t, way, one);
        const ofOther = await t.volumes.create(await copyRequest(t, way, empty));
        for (const [existing, what] of [
          [ofOther, `another ${noun}`],
          [empty, 'nothing'],
        ] as const) {
          const request = { ...existing.request, volumeContentSource: fromOne.volumeContentSource };
          await t.csi.expect(
            'CreateVolume',
            request,
            ['ALREADY_EXISTS'],
            `for the name of a volume that was made from ${what}`,
          );
        }
      },
    }),
    scenario({
      id: `csi/${way}/smaller-than-source`,
      title: `A limit below the size of the ${noun} is refused`,
      level: sizeLevel,
      source: csiSpec('CreateVolume', 1266),
      impact: 'spec-only',
      consequence: 'The provisioner refuses a claim that is smaller than its source.',
      advice: 'Answer OUT_OF_RANGE if the source does not fit.',
      group: 'mishandles a copy that is smaller than its source',
      about: 'For a snapshot the code is OUT_OF_RANGE. For a volume, INVALID_ARGUMENT is accepted too.',
      needs: [advertises('CreateVolume', NEEDED[way])],
      catches: ['restore-accepts-smaller-size'],
      async run(t) {
        const { size, copy } = await largeSource(t, way, noun);
        const request = await t.volumes.request({
          ...copy,
          capacityRange: { requiredBytes: size, limitBytes: size },
        });
        await t.csi.expect(
          'CreateVolume',
          request,
          way === 'restore' ? ['OUT_OF_RANGE'] : ['OUT_OF_RANGE', 'INVALID_ARGUMENT'],
          `for a volume smaller than its ${noun}`,
        );
      },
    }),
    scenario({
      id: `csi/${way}/at-least-source-size`,
      title: `A request for less than the ${noun}, with no limit, is refused or gets the ${noun}'s size`,
      level: sizeLevel,
      source: csiSpec('CreateSnapshot', 1979),
      impact: 'spec-only',
      consequence: 'The provisioner refuses a claim that is smaller than its source.',
      advice: 'Make the copy at least as large as its source.',
      group: 'mishandles a copy that is smaller than its source',
      needs: [advertises('CreateVolume', NEEDED[way])],
      after: [`csi/${way}/smaller-than-source`],
      catches: ['copy-takes-required-size'],
      async run(t) {
        const { size, sourceSize, copy } = await largeSource(t, way, noun);
        const made = await t.volumes.createUnless(['OUT_OF_RANGE', 'INVALID_ARGUMENT'], {
          ...copy,
          capacityRange: { requiredBytes: size },
        });
        const bytes = made?.info.capacityBytes || sourceSize;
        check(
          bytes >= sourceSize,
          `a capacity of at least ${sourceSize} bytes, which its ${noun} has`,
          bytes,
        );
      },
    }),
  ];
}

function dataRules(way: Way, noun: string, type: AccessType): CsiScenario[] {
  const topic = dataTopic(type);
  const suffix = type === 'mount' ? 'files' : 'device';
  const holds = `${topic}/${way}-holds-data`;
  const filled = async (t: CsiContext): Promise<[TestVolume, CreateRequest]> => {
    const source = await t.volumes.shared(type);
    await source.fill('original');
    return [source, await copyRequest(t, way, source)];
  };
  return [
    scenario({
      id: holds,
      title: `A ${type} volume made from a ${noun} holds all of its data`,
      source: csiSpec('CreateVolume', 858),
      impact: 'data-loss',
      consequence: "A claim that is restored or cloned lacks its source's data.",
      advice: 'Copy all of the data before you answer OK.',
      needs: [advertises('CreateVolume', NEEDED[way]), dataPath],
      catches: [`${way}-copies-no-${suffix}`],
      async run(t) {
        const [source, request] = await filled(t);
        await (
          await t.volumes.create(request, source.usage)
        ).mustHold('original', `that was made from the ${noun}`);
      },
    }),
    scenario({
      id: `${topic}/${way}-is-independent`,
      title: `A ${type} volume made from a ${noun} can be written and deleted with no effect on its source`,
      level: 'interop',
      source: cloning,
      impact: 'data-loss',
      consequence: 'A write to a copy changes its source, or the other way round.',
      advice: 'Give the copy storage of its own, or copy on write.',
      needs: [advertises('CreateVolume', NEEDED[way]), dataPath],
      catches: [
        `${way}-shares-${suffix}`,
        ...(type === 'mount' ? ['copy-has-uuid-of-source', 'deleted-copy-takes-source'] : []),
      ],
      async run(t) {
        const [source, request] = await filled(t);
        const copy = await t.volumes.create(request, source.usage);
        const written = await copy.publish();
        await t.given(holds, () => written.mustHold('original', `that was made from the ${noun}`));
        await written.write('copy');
        await copy.release();
        const original = await source.publish();
        await original.mustHold('original', 'after a write to its copy');
        await original.write('later');
        const obstacle = await obstacleBesideSource(copy);
        if (obstacle) await source.release();
        await ([...copy.publications][0] ?? (await copy.publish())).mustHold(
          'copy',
          'after a write to its source',
        );
        await source.release();
        const sibling = way === 'restore' ? await t.volumes.create(request, source.usage) : undefined;
        const deletes = !(await t.hasFailed(Owner.delete));
        if (deletes) await copy.delete();
        await t.given('csi/delete-volume/leaves-its-neighbour', async () => {
          await sibling?.mustHold('original', 'that was restored after both writes');
          await source.mustHold('later', 'after its copy was deleted', DELETED_WITH_COPY);
        });
        if (obstacle) throw obstacle;
      },
    }),
    scenario({
      id: `${topic}/${way}-to-larger-size`,
      title: `A larger ${type} volume made from a ${noun} has its own size and the data, or is refused`,
      source: csiSpec('CreateVolume', 791),
      impact: 'misreport',
      consequence: "A claim that is larger than its source has only the source's size.",
      advice: 'Grow the device and the file system of the copy.',
      needs: [since('1.4'), advertises('CreateVolume', NEEDED[way]), dataPath],
      catches: ['restore-keeps-source-size'],
      async run(t) {
        const [source, request] = await filled(t);
        const requiredBytes = 2n * source.size;
        const copy = await t.volumes.createUnless(
          ['OUT_OF_RANGE'],
          { ...request, capacityRange: { requiredBytes } },
          source.usage,
        );
        if (!copy) return 'refused with OUT_OF_RANGE';
        await t.given('csi/create-volume/at-least-required', async () =>
          check(copy.size >= requiredBytes, `a capacity of at least ${requiredBytes} bytes`, copy.size),
        );
        const publication = await copy.publish();
        await t.given(holds, () => publication.mustHold('original', `that was made from the ${noun}`));
        const isLarger = (): Promise<void> =>
          publication.mustHaveSize(requiredBytes, `in a volume that is twice as large as its ${noun}`);
        return type === 'block' ? isLarger() : t.given('csi/data/has-its-size', isLarger);
      },
    }),
  ];
}

export const sourceScenarios = (['restore', 'clone'] as const).flatMap((way) => {
  const noun = way === 'restore' ? 'snapshot' : 'volume';
  return [...replyRules(way, noun), ...dataRules(way, noun, 'mount'), ...dataRules(way, noun, 'block')];
});
