import { CannotRun } from '../../harness/model/outcomes.js';
import { describeExit, spawnGroup } from '../../harness/process/launch.js';
import { nodeCommand } from '../../harness/process/node-script.js';
import type { Host } from '../../harness/sandbox/host.js';
import type { Notice, Order } from './agent.js';
import type { Accepted, Dialled, TlsPeer, TlsPeerSettings } from './peer.js';

type Reply = Exclude<Notice, { accepted: Accepted }>;

/** A TLS peer on a host of the sandbox. */
export async function startHostedPeer(
  host: Host,
  settings: TlsPeerSettings,
  onEvent: (event: Accepted) => void,
): Promise<Omit<TlsPeer, 'ports'>> {
  const command = host.enter(nodeCommand(new URL('./agent.js', import.meta.url)));
  const agent = await spawnGroup(command, ['ignore', 'ignore', 'pipe', 'ipc']);
  agent.log.follow(agent.child.stderr!);
  const replies: ((reply: Reply) => void)[] = [];
  agent.child.on('message', (notice: Notice) =>
    'accepted' in notice ? onEvent(notice.accepted) : replies[notice.id]?.(notice),
  );

  const ask = async (order: Order): Promise<Dialled | undefined> => {
    const id = replies.length;
    const { dialled, failure } = await new Promise<Reply>((resolve) => {
      replies.push(resolve);
      agent.child.send({ id, order }, () => {});
      void agent.exited.then((exit) => resolve({ id, failure: `it ${describeExit(exit)}` }));
    });
    if (failure !== undefined) throw new CannotRun(`a TLS peer failed: ${failure}`, agent.log.tail());
    return dialled;
  };
  const close = async (): Promise<void> => {
    await agent.kill();
  };
  try {
    await ask({ start: settings });
  } catch (error) {
    await close();
    throw error;
  }
  return { dial: async (dial, timeoutMs) => (await ask({ dial, timeoutMs }))!, close };
}
