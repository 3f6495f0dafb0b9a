import { defectPrefix } from '../../../fakes/csi-driver/defects/names.js';
import { check, notApplicable } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Response } from '../../../harness/protocol/csi.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { listPages, type ListRpc } from '../fixtures/listing.js';
import { advertises } from '../needs.js';

/** Enough for a first, a middle and a last page. */
const ITEMS_FOR_PAGES = 5;

/** Numbers are what most drivers use as tokens. None of these came from the driver. */
const ODD_TOKENS = ['0', '-1', '999999', '2147483648', '4294967295'];

interface List {
  topic: string;
  rpc: ListRpc;
  /** Makes things for the list to hold, and gives their IDs. */
  fill(t: CsiContext, count: number): Promise<string[]>;
}

async function several<Item>(count: number, make: () => Promise<Item>): Promise<Item[]> {
  const items: Item[] = [];
  while (items.length < count) items.push(await make());
  return items;
}

const someVolumes = (t: CsiContext, count: number): Promise<string[]> =>
  several(count, async () => (await t.volumes.shared()).id);

const LISTS: List[] = [
  { topic: 'list-volumes', rpc: 'ListVolumes', fill: someVolumes },
  {
    topic: 'list-snapshots',
    rpc: 'ListSnapshots',
    async fill(t, count) {
      await t.require('CreateSnapshot');
      const source = await t.volumes.any();
      return several(count, async () => (await t.snapshots.of(source)).snapshotId);
    },
  },
  { topic: 'list-health', rpc: 'ControllerListVolumeHealth', fill: someVolumes },
];

function idsOf(page: Response<ListRpc>): string[] {
  return page.entries.map(
    (entry) =>
      ('volumeId' in entry
        ? entry.volumeId
        : 'snapshot' in entry
          ? entry.snapshot?.snapshotId
          : 'volume' in entry
            ? entry.volume?.volumeId
            : '') ?? '',
  );
}

/** Our own items that the whole list has, and the size of that list. */
async function filled(
  t: CsiContext,
  { topic, rpc, fill }: List,
  count: number,
): Promise<{ own: string[]; total: number }> {
  const made = await fill(t, count);
  return t.given(`csi/${topic}/lists`, () =>
    t.eventually(async () => {
      const all = (await listPages(t, rpc, {})).flatMap(idsOf);
      const own = made.filter((id) => all.includes(id));
      // Only volumes in poor health have to be in the list of health.
      if (rpc === 'ControllerListVolumeHealth' && all.length < 2)
        throw notApplicable('the list has fewer than two entries');
      check(
        rpc === 'ControllerListVolumeHealth' || own.length === made.length,
        `all ${made.length} new entries in ${rpc}`,
        own.length,
      );
      // The run's spare volumes are in the list too, and a lost entry may be one of them.
      const spares = t.shared.ledger.volumes.filter(({ holder }) => holder === 'spare');
      const isSpare = (id: string): boolean => spares.some(({ request }) => request.volumeId === id);
      return { own: [...own, ...all.filter(isSpare)], total: all.length };
    }),
  );
}

function rulesOf(list: List): CsiScenario[] {
  const { topic, rpc } = list;
  const prefix = defectPrefix(rpc);
  const source = csiSpec(rpc, rpc.includes('Health') ? '1.13' : '1.12');
  return [
    scenario({
      id: `csi/${topic}/max-entries`,
      title: `${rpc} gives no more than max_entries, and a token if there is more`,
      source,
      impact: 'spec-only',
      consequence: 'The sidecars ask for whole lists, unless they are told otherwise.',
      advice: 'Stop at max_entries, and give a next_token if there is more.',
      group: 'pages its lists wrongly',
      needs: [advertises(rpc)],
      phase: 'alone',
      catches: [`${prefix}-ignores-max-entries`, `${prefix}-gives-no-token`],
      async run(t) {
        await filled(t, list, 2);
        const { entries, nextToken } = await t.csi.ok(rpc, { maxEntries: 1 });
        check(entries.length <= 1, 'at most one entry', entries.length);
        check(nextToken, 'a next_token, since there is more', 'none');
      },
    }),
    scenario({
      id: `csi/${topic}/pages`,
      title: `The pages of ${rpc} together have each entry once`,
      source,
      impact: 'spec-only',
      consequence: 'The sidecars ask for whole lists, unless they are told otherwise.',
      advice: 'Keep the entries in one order, and go on where the token says.',
      group: 'pages its lists wrongly',
      about:
        'It looks only at entries of its own, and tries again in case someone else changed the list meanwhile.',
      needs: [advertises(rpc)],
      after: [`csi/${topic}/max-entries`],
      phase: 'alone',
      catches: [`${prefix}-skips-an-entry`],
      async run(t) {
        const { own, total } = await filled(t, list, ITEMS_FOR_PAGES);
        const maxEntries = Math.max(2, Math.floor(total / 4));
        await t.eventually(async () => {
          const pages = (await listPages(t, rpc, { maxEntries })).map(idsOf);
          check(
            pages.every(({ length }) => length <= maxEntries),
            `pages of at most ${maxEntries} entries`,
            pages.map(({ length }) => length).join(', '),
          );
          for (const id of own) {
            const { length } = pages.flat().filter((listed) => listed === id);
            check(length === 1, `${id} once in pages of ${maxEntries}`, `it ${length} times`);
          }
        });
      },
    }),
    scenario({
      id: `csi/${topic}/invalid-token`,
      title: `${rpc} answers ABORTED to a token that it never gave`,
      source,
      impact: 'spec-only',
      consequence: 'The sidecars send only tokens that the driver gave them.',
      advice: 'Answer ABORTED to a token that you did not give.',
      group: 'mishandles a token that it never gave',
      needs: [advertises(rpc)],
      catches: [`${prefix}-accepts-any-token`],
      async run({ csi }) {
        await csi.expect(
          rpc,
          { startingToken: 'invalid-token' },
          ['ABORTED'],
          'for an invalid starting_token',
        );
      },
    }),
    scenario({
      id: `csi/${topic}/odd-tokens`,
      title: `${rpc} answers OK or ABORTED to a number as its starting_token`,
      source,
      impact: 'spec-only',
      consequence: 'The sidecars send only tokens that the driver gave them.',
      advice: 'Check a token before you use it as an index.',
      group: 'mishandles a token that it never gave',
      needs: [advertises(rpc)],
      after: [`csi/${topic}/invalid-token`],
      phase: 'last',
      catches: [`${prefix}-crashes-on-token-zero`],
      async run(t) {
        if (t.profile.serves('CreateVolume')) await t.volumes.shared();
        for (const startingToken of ODD_TOKENS)
          await t.csi.expect(
            rpc,
            { startingToken },
            ['OK', 'ABORTED'],
            `for the starting_token '${startingToken}'`,
          );
      },
    }),
    scenario({
      id: `csi/${topic}/negative-max-entries`,
      title: `${rpc} answers INVALID_ARGUMENT to a negative max_entries`,
      source,
      impact: 'spec-only',
      consequence: 'The sidecars ask for no negative number of entries.',
      advice: 'Refuse a negative max_entries with INVALID_ARGUMENT.',
      group: 'mishandles a negative number of results',
      needs: [advertises(rpc)],
      phase: 'last',
      catches: [`${prefix}-accepts-negative-max-entries`],
      async run({ csi }) {
        await csi.expect(rpc, { maxEntries: -1 }, ['INVALID_ARGUMENT'], 'for a negative max_entries');
      },
    }),
  ];
}

export const pagingScenarios: CsiScenario[] = LISTS.flatMap(rulesOf);
