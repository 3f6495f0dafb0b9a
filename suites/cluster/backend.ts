// What the driver's own lists say, where it has them.
import { GrpcError } from '../../harness/grpc/status.js';
import { ControllerCapability, type Response } from '../../harness/protocol/csi.js';
import { callerAt, servesController, socketsOf, type Driver } from '../../testbed/cluster/drivers.js';
import type { Context } from './context.js';

/** For how long a change may take to show, as in a list. */
export const lagMs = ({ timeoutMs, patienceMs = timeoutMs }: Context): number => Math.min(patienceMs, 10_000);

const MOST_PAGES = 1000;

type Caller = ReturnType<typeof callerAt>;

/** Asks each of the driver's controllers. Gives `undefined` if it has no such list, or refuses us, who have no secrets. */
async function ask<T>(
  context: Context,
  driver: Driver,
  capability: ControllerCapability,
  list: (caller: Caller) => Promise<T[]>,
): Promise<T[] | undefined> {
  if (!driver.controller?.includes(capability)) return undefined;
  const sockets = (await socketsOf(driver.name, context.deployment, context)).filter(servesController);
  try {
    return (await Promise.all(sockets.map((socket) => list(callerAt(socket, context))))).flat();
  } catch (error) {
    if (error instanceof GrpcError) return undefined;
    throw error;
  }
}

export const listVolumes = (
  context: Context,
  driver: Driver,
): Promise<Response<'ListVolumes'>['entries'] | undefined> =>
  ask(context, driver, ControllerCapability.LIST_VOLUMES, async (caller) => {
    const pages = [await caller.call('ListVolumes')];
    while (pages.at(-1)!.nextToken && pages.length < MOST_PAGES)
      pages.push(await caller.call('ListVolumes', { startingToken: pages.at(-1)!.nextToken }));
    return pages.flatMap(({ entries }) => entries);
  });

export async function listsSnapshot(
  context: Context,
  driver: Driver,
  snapshotId: string,
): Promise<boolean | undefined> {
  const entries = await ask(
    context,
    driver,
    ControllerCapability.LIST_SNAPSHOTS,
    async (caller) => (await caller.call('ListSnapshots', { snapshotId })).entries,
  );
  return entries?.some(({ snapshot }) => snapshot?.snapshotId === snapshotId);
}
