/** Maps the items with at most `width` calls under way, and keeps their order. */
export async function mapSideBySide<Item, Mapped>(
  items: readonly Item[],
  width: number,
  map: (item: Item, index: number) => Promise<Mapped>,
): Promise<Mapped[]> {
  const mapped: Mapped[] = [];
  const queue = items.entries();
  const work = async (): Promise<void> => {
    for (const [index, item] of queue) mapped[index] = await map(item, index);
  };
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, work));
  return mapped;
}

/** Computes a value at the first call, and returns the same one ever after. */
export function once<T>(compute: () => T): () => T {
  let cached: { value: T } | undefined;
  return () => (cached ??= { value: compute() }).value;
}

/** As `Promise.all`, but it rejects only once all have ended, so that none outlives its caller. */
export async function allEnded<T>(promises: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}
