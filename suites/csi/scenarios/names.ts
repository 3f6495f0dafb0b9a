// Any Unicode string of up to 128 bytes is a valid name, but for some control characters.
import { check } from '../../../harness/model/outcomes.js';
import type { CsiContext } from '../context.js';
import { uniqueName } from '../fixtures/names.js';
import { Owner } from '../fixtures/owners.js';
import { dataPath, section, type CsiScenario, type Rule } from '../scenario.js';

const NAME_BYTES = 128;

const padded = (start: string, end = ''): string => start.padEnd(NAME_BYTES - end.length, 'x') + end;

const nearlyEqual = (base: string): string[] => [
  `${base}-a`,
  `${base}-A`,
  `${base}_a`,
  `${base}.a`,
  padded(base, '1'),
  padded(base, '2'),
];

/** Each kind of name, and its examples. A driver that puts one in a path or a shell comes to no harm. */
const KINDS: [kind: string, what: string, names: (base: string) => string[]][] = [
  ['longest', 'of 128 bytes', (base) => [padded(base)]],
  ['non-ascii', 'outside ASCII', (base) => [`${base}-données-卷-🙂`]],
  [
    'with-spaces',
    'with spaces, a tab and a line break',
    (base) => [`${base} with  spaces`, `${base}\ttab\nline`],
  ],
  [
    'with-punctuation',
    'with slashes, quotes and other punctuation',
    (base) => [`${base}/a/../b`, `${base}'"$(true);#%s,:=@\\`],
  ],
  ['nearly-equal', 'that differ only in case, in punctuation or in their last byte', nearlyEqual],
];

function rules(
  noun: 'volume' | 'snapshot',
  maker: (t: CsiContext) => Promise<(name: string) => Promise<string>>,
): Rule[] {
  const topic = `csi/create-${noun}`;
  return KINDS.map(([kind, what, examples]) => ({
    id: `${topic}/name-${kind}`,
    title: `Names ${what} each make a ${noun} of their own, and find it again`,
    // An odd name can wreck a driver's books.
    alone: noun === 'volume' && kind !== 'longest',
    catches: [
      `${noun}-name-${kind}-breaks`,
      ...(noun === 'volume' && kind === 'with-spaces' ? ['odd-name-wrecks-state'] : []),
    ],
    async run(t) {
      const make = await maker(t);
      const owners = new Map<string, string>();
      for (const name of examples(uniqueName())) {
        const creation = (): Promise<string> => make(name);
        const id = await t.unlessFailed(
          `${topic}/name-${name.length === NAME_BYTES ? 'longest' : /[._]/.test(name) ? 'with-punctuation' : kind}`,
          creation,
        );
        check(
          !owners.has(id),
          `a new ${noun} for the name '${name}'`,
          `${id}, which is that of '${owners.get(id)}'`,
        );
        owners.set(id, name);
        if (kind === 'nearly-equal') continue;
        await t.unlessFailed(`${topic}/repeated`, async () => {
          const again = await make(name);
          check(again === id, `${id} again for the name '${name}'`, again);
        });
      }
    },
  }));
}

/** It comes after the rule that any two volumes are apart. */
export const nameDataScenarios: CsiScenario[] = section('CreateVolume', [
  {
    id: 'csi/data/nearly-equal-names-are-apart',
    title: 'Volumes with nearly equal names do not share their data',
    about: 'A driver may give each an ID of its own, and still derive one folder or device from both names.',
    needs: [dataPath],
    catches: ['data-lies-under-lower-case-name'],
    async run(t) {
      const { type } = (await t.volumes.defaults()).usage;
      await t.after(Owner.apart(type));
      const ids = new Set<string>();
      for (const name of nearlyEqual(uniqueName())) {
        const request = await t.volumes.request({ name });
        const [reply] = (await t.csi.call('CreateVolume', request, ['OK'])).messages;
        const id = reply?.volume?.volumeId;
        // A name that is refused, or that gets another's volume, is for the scenarios about names.
        if (!id || ids.has(id)) continue;
        ids.add(id);
        const volume = await t.volumes.adopt(request, reply);
        const publication = await volume.publish();
        await publication.mustHold('nothing', `that was just created as '${name}'`);
        await publication.write(name);
        await volume.release();
      }
    },
  },
]);

export const nameScenarios: CsiScenario[] = [
  ...section(
    'CreateVolume',
    rules(
      'volume',
      async ({ volumes }) =>
        async (name) =>
          (await volumes.watchingForWreck(() => volumes.create({ name }))).id,
    ),
  ),
  ...section(
    'CreateSnapshot',
    rules('snapshot', async ({ volumes, snapshots }) => {
      const request = snapshots.request(await volumes.any());
      return async (name) => (await snapshots.make({ ...request, name })).snapshotId;
    }),
  ),
];
