// Any Unicode string of up to 128 bytes is a valid name, but for some control characters.
import { check } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { uniqueName } from '../fixtures/names.js';
import type { CreateRequest } from '../fixtures/volumes.js';
import { advertises, dataPath } from '../needs.js';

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
): CsiScenario[] {
  const topic = `csi/create-${noun}`;
  const rpc = noun === 'volume' ? 'CreateVolume' : 'CreateSnapshot';
  return KINDS.map(([kind, what, examples]) =>
    scenario({
      id: `${topic}/name-${kind}`,
      title: `Names ${what} each make a ${noun} of their own, and a repeated request finds it`,
      source: csiSpec(rpc, noun === 'volume' ? 817 : 1944),
      impact: 'spec-only',
      consequence: 'Kubernetes never sends such names: it builds each name from a prefix and a UID.',
      advice: 'Accept such a name, and escape or hash it before you use it in a path or a command.',
      group: 'cannot take every name that is allowed',
      needs: [advertises(rpc)],
      // An odd name can wreck a driver's books.
      phase: noun === 'volume' && kind !== 'longest' ? 'alone' : 'normal',
      catches: [
        `${noun}-name-${kind}-breaks`,
        ...(noun === 'volume' && kind === 'with-spaces' ? ['odd-name-wrecks-state'] : []),
      ],
      async run(t) {
        const make = await maker(t);
        const owners = new Map<string, string>();
        for (const name of examples(uniqueName())) {
          const creation = (): Promise<string> => make(name);
          const id = await t.given(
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
          await t.given(`${topic}/repeated`, async () => {
            const again = await make(name);
            check(again === id, `${id} again for the name '${name}'`, again);
          });
        }
      },
    }),
  );
}

export const nameScenarios: CsiScenario[] = [
  ...rules('volume', async ({ volumes }) => {
    // Each new request names another claim in its parameters, so a repeat has to be the same request.
    const requests = new Map<string, CreateRequest>();
    return async (name) => {
      if (!requests.has(name)) requests.set(name, await volumes.request({ name }));
      return (await volumes.checkingDriverSurvives(() => volumes.create(requests.get(name)))).id;
    };
  }),
  ...rules('snapshot', async ({ volumes, snapshots }) => {
    const request = snapshots.request(await volumes.any());
    return async (name) => (await snapshots.make({ ...request, name })).snapshotId;
  }),
  scenario({
    id: 'csi/data/nearly-equal-names-are-apart',
    title: 'Volumes with nearly equal names do not share their data',
    source: csiSpec('CreateVolume', 1031),
    impact: 'spec-only',
    consequence: 'Kubernetes never sends such names: it builds each name from a prefix and a UID.',
    advice: 'Derive the place of the data from the whole name.',
    about: 'A driver may give each an ID of its own, and still derive one folder or device from both names.',
    needs: [advertises('CreateVolume'), dataPath],
    catches: ['data-lies-under-lower-case-name'],
    async run(t) {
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
  }),
];
