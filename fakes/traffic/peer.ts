import { CannotRun } from '../../harness/model/outcomes.js';
import { describeExit, spawnGroup } from '../../harness/process/launch.js';
import { nodeCommand } from '../../harness/process/node-script.js';
import type { Host } from '../../harness/sandbox/host.js';
import type { Answer, Endpoint, Order, Probe, Reply } from './messages.js';

export interface PeerOptions {
  host: Host;
  onEvent?(event: { probe: Probe; answers: Answer[] }): void;
}

/** Real sockets on one host. */
export interface Peer {
  /** Answers at these endpoints from now on. For TCP, that is at every address of the host on that port. */
  serve(endpoints: Endpoint[]): Promise<void>;
  /** Makes connections, and tells for each where it arrived. */
  send(probe: Probe): Promise<Answer[]>;
  close(): Promise<void>;
}

export async function startPeer({ host, onEvent }: PeerOptions): Promise<Peer> {
  const command = host.enter(nodeCommand(new URL('./agent.js', import.meta.url)));
  const agent = await spawnGroup(command, ['ignore', 'ignore', 'pipe', 'ipc']);
  agent.log.follow(agent.child.stderr!);
  const waiting = new Map<number, (reply: Reply) => void>();
  let nextId = 0;
  agent.child.on('message', (reply: Reply) => waiting.get(reply.id)?.(reply));

  const ask = async (order: Order): Promise<Answer[]> => {
    const id = nextId++;
    const replied = new Promise<Reply>((resolve) => waiting.set(id, resolve));
    agent.child.send({ id, ...order }, () => {});
    const ended = agent.exited.then((exit): Reply => ({ id, error: `its process ${describeExit(exit)}` }));
    const { answers = [], error } = await Promise.race([replied, ended]);
    waiting.delete(id);
    if (error) throw new CannotRun(`cannot make test traffic: ${error}`, agent.log.tail());
    return answers;
  };
  return {
    serve: async (endpoints) => {
      await ask({ serve: endpoints });
    },
    async send(probe) {
      const answers = await ask({ send: probe });
      onEvent?.({ probe, answers });
      return answers;
    },
    close: async () => {
      await agent.kill();
    },
  };
}
