// Volumes made from a snapshot or from another volume.
import { check, notApplicable } from '../../../harness/model/outcomes.js';
import type { CsiContext } from '../context.js';
import type { AccessType } from '../fixtures/capability.js';
import { writeFileKinds } from '../fixtures/file-kinds.js';
import { dataTopic, Owner } from '../fixtures/owners.js';
import type { TestVolume } from '../fixtures/volume.js';
import type { CreateRequest } from '../fixtures/volumes.js';
import { dataPath, section, type CsiScenario, type Rule } from '../scenario.js';

type Way = 'restore' | 'clone';

/** A request for a copy of the volume as it is now. */
async function copyRequest(t: CsiContext, way: Way, source: TestVolume): Promise<CreateRequest> {
  await t.after(Owner[way]);
  return t.volumes.copyRequest(
    source,
    way === 'restore' ? (await t.snapshots.of(source)).snapshotId : undefined,
  );
}

/** A request for a copy of a source that is larger than `size`, the least that a volume can have. */
async function largeSource(
  t: CsiContext,
  way: Way,
  noun: string,
): Promise<{ size: bigint; sourceSize: bigint; copy: CreateRequest }> {
  await t.after(Owner[way]);
  const { size } = await t.volumes.create();
  const source = await t.volumes.createUnless(['OUT_OF_RANGE', 'RESOURCE_EXHAUSTED'], {
    capacityRange: { requiredBytes: 2n * size },
  });
  const snapshot = source && way === 'restore' ? await t.snapshots.of(source) : undefined;
  const sourceSize = snapshot?.sizeBytes ?? source?.info.capacityBytes ?? 0n;
  if (!source || sourceSize <= size) throw notApplicable(`the ${noun} has no known size above the least`);
  return { size, sourceSize, copy: t.volumes.copyRequest(source, snapshot?.snapshotId) };
}

function replyRules(way: Way, noun: string): Rule[] {
  // The specification says this of snapshots only, but a smaller clone cannot hold its source either.
  const sizeLevel = way === 'restore' ? 'must' : 'should';
  return [
    {
      id: `csi/${way}/names-its-source`,
      level: 'interop',
      title: `A volume made from a ${noun} names it in content_source`,
      about: "Kubernetes' external-provisioner deletes the new volume again if the field is missing.",
      catches: [`${way}-omits-source`],
      async run(t) {
        const request = await copyRequest(t, way, await t.volumes.create());
        const describe = (source?: { type?: { case?: string; value?: object } }): string =>
          `${source?.type?.case ?? 'nothing'} ${Object.entries(source?.type?.value ?? {}).find(([key]) => key.endsWith('Id'))?.[1] ?? ''}`.trim();
        const [wanted, seen] = [
          describe(request.volumeContentSource),
          describe((await t.volumes.create(request)).info.contentSource),
        ];
        check(seen === wanted, `the content_source ${wanted}`, seen);
      },
    },
    {
      id: `csi/${way}/repeated`,
      title: `A request with a ${noun} as its source can be repeated`,
      catches: [`${way}-fails-when-repeated`],
      async run(t) {
        const first = await t.volumes.create(await copyRequest(t, way, await t.volumes.create()));
        await t.unlessFailed('csi/create-volume/repeated', async () => {
          const { volume } = await t.csi.ok('CreateVolume', first.request!, 'when it is repeated');
          check(volume?.volumeId === first.id, `the volume ${first.id} again`, `${volume?.volumeId}`);
        });
      },
    },
    {
      id: `csi/${way}/conflicting-source`,
      title: `The name of a volume that was not made from this ${noun} is ALREADY_EXISTS`,
      unless: 'csi/create-volume/repeated',
      catches: ['create-ignores-source-conflict'],
      async run(t) {
        const [one, empty] = [await t.volumes.create(), await t.volumes.create()];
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
    },
    {
      id: `csi/${way}/smaller-than-source`,
      level: sizeLevel,
      title: `A limit below the size of the ${noun} is refused`,
      about: 'For a snapshot the code is OUT_OF_RANGE. For a volume, INVALID_ARGUMENT is accepted too.',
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
    },
    {
      id: `csi/${way}/at-least-source-size`,
      level: sizeLevel,
      title: `A request for less than the ${noun}, with no limit, is refused or gets the ${noun}'s size`,
      catches: ['copy-takes-required-size'],
      async run(t) {
        const { size, sourceSize, copy } = await largeSource(t, way, noun);
        const made = await t.volumes.createUnless(['OUT_OF_RANGE', 'INVALID_ARGUMENT'], {
          ...copy,
          capacityRange: { requiredBytes: size },
        });
        const bytes = made?.info.capacityBytes || sourceSize;
        await t.unlessFailed(`csi/${way}/smaller-than-source`, async () =>
          check(
            bytes >= sourceSize,
            `a capacity of at least ${sourceSize} bytes, which its ${noun} has`,
            String(bytes),
          ),
        );
      },
    },
  ];
}

function dataRules(way: Way, noun: string, type: AccessType): Rule[] {
  const topic = dataTopic(type);
  const suffix = type === 'mount' ? 'files' : 'device';
  const holds = `${topic}/${way}-holds-data`;
  const filled = async (t: CsiContext): Promise<[TestVolume, CreateRequest]> => {
    const source = await t.volumes.ofType(type);
    await source.fill('original');
    return [source, await copyRequest(t, way, source)];
  };
  return [
    {
      id: holds,
      title: `A ${type} volume made from a ${noun} holds all of its data`,
      catches: [`${way}-copies-no-${suffix}`],
      async run(t) {
        const [source, request] = await filled(t);
        await (
          await t.volumes.create(request, source.usage)
        ).mustHold('original', `that was made from the ${noun}`);
      },
    },
    {
      id: `${topic}/${way}-is-independent`,
      title: `Writes to a ${type} volume made from a ${noun}, and to its source, do not show in the other`,
      catches: [`${way}-shares-${suffix}`],
      async run(t) {
        const [source, request] = await filled(t);
        const copy = await t.volumes.create(request, source.usage);
        await t.given(holds, () => copy.mustHold('original', `that was made from the ${noun}`));
        await copy.fill('copy');
        await source.mustHold('original', 'after a write to its copy');
        await source.fill('later');
        await copy.mustHold('copy', 'after a write to its source');
        if (way === 'restore')
          await (
            await t.volumes.create(request, source.usage)
          ).mustHold('original', 'that was restored after both writes');
      },
    },
    {
      id: `${topic}/${way}-to-larger-size`,
      title: `A larger ${type} volume made from a ${noun} has its own size and the data, or is refused`,
      since: '1.4',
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
        await t.unlessFailed('csi/create-volume/at-least-required', async () =>
          check(
            copy.size >= requiredBytes,
            `a capacity of at least ${requiredBytes} bytes`,
            String(copy.size),
          ),
        );
        const publication = await copy.publish();
        await t.given(holds, () => publication.mustHold('original', `that was made from the ${noun}`));
        return t.unlessFailed(`${topic}/has-its-size`, () =>
          publication.mustHaveSize(requiredBytes, `in a volume that is twice as large as its ${noun}`),
        );
      },
    },
  ];
}

function fileKindsRule(way: Way, noun: string): Rule {
  return {
    id: `csi/data/${way}-keeps-every-file`,
    title: `A volume made from a ${noun} has its large, empty and executable files, empty folders and links`,
    catches: ['copy-cuts-large-files', 'copy-drops-links', 'copy-drops-modes'],
    async run(t) {
      const source = await t.volumes.ofType('mount');
      const original = await source.publish();
      await original.write('original');
      const mustHaveThem = await writeFileKinds(t, original);
      await source.release();
      const copy = await (await t.volumes.create(await copyRequest(t, way, source), source.usage)).publish();
      const when = `that was made from the ${noun}`;
      await t.given(`csi/data/${way}-holds-data`, () => copy.mustHold('original', when));
      await mustHaveThem(copy, when);
    },
  };
}

export const sourceScenarios: CsiScenario[] = section(
  'CreateVolume',
  (
    [
      ['restore', 'snapshot', 'CreateSnapshot'],
      ['clone', 'volume', 'controller CLONE_VOLUME'],
    ] as const
  ).flatMap(([way, noun, need]) => [
    ...replyRules(way, noun).map((rule): Rule => ({ ...rule, needs: [need] })),
    ...(['mount', 'block'] as const)
      .flatMap((type) => dataRules(way, noun, type))
      .concat(fileKindsRule(way, noun))
      .map((rule): Rule => ({ ...rule, needs: [need, dataPath] })),
  ]),
);
