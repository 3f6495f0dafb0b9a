import type { Mock } from '../mock.js';

const TOKEN_PREFIX = 'after:';

/** One page of the items. A token names the last ID given, so it stays good when that item goes. */
export function pageOf<Item extends { id: string }>(
  mock: Mock,
  items: Iterable<Item>,
  { maxEntries, startingToken }: { maxEntries: number; startingToken: string },
): { page: Item[]; nextToken: string } {
  mock.refuse(maxEntries < 0, 'INVALID_ARGUMENT', 'max_entries is negative');
  mock.refuse(
    startingToken && !startingToken.startsWith(TOKEN_PREFIX),
    'ABORTED',
    'the starting token is not valid',
  );
  const rest = [...items]
    .filter(({ id }) => id > startingToken.slice(TOKEN_PREFIX.length))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  const page = rest.slice(0, Math.min(maxEntries || Infinity, mock.is('split-endpoints') ? 2 : Infinity));
  return { page, nextToken: page.length < rest.length ? `${TOKEN_PREFIX}${page.at(-1)?.id}` : '' };
}
