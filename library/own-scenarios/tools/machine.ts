// The tools that several suites share: an API server, a machine, and connections.
import { isIP } from 'node:net';
import type { z } from 'zod';
import { mistakeInFields } from '../../../fakes/api-server/decode.js';
import { NODE_RESOURCES } from '../../../fakes/api-server/resources.js';
import type { TrafficAgent } from '../../../fakes/traffic/messages.js';
import { hostPort } from '../../../harness/address.js';
import { zod } from '../../../harness/input/schema.js';
import { CannotRun } from '../../../harness/model/outcomes.js';
import { describeOutcome, runCommand } from '../../../harness/process/run-command.js';
import type { Host } from '../../../harness/sandbox/host.js';
import { didYouMean } from '../../../harness/support/nearest.js';
import { quoteCommand } from '../../../harness/support/shell-words.js';
import type { Agent } from '../../../testbed/agent.js';
import type { Cluster as Client } from '../../../testbed/cluster/cluster.js';
import type { Kind, ObjectOf } from '../../../testbed/cluster/objects.js';
import type { ApiObject, Cluster, Connection, Destination, Machine } from '../../tools/common.js';
import type { Guard } from '../guard.js';
import type { ToolInputs } from './common.js';

/** How long a connection waits, since a dropped packet raises no event. */
const CONNECT_MS = 5000;

/** Fields of a Kubernetes object, or of a configuration. */
export const anyFields = (): z.ZodOptional<z.ZodRecord> =>
  zod().record(zod().string(), zod().unknown()).optional();

/** The API server would drop a misspelt field of this type, and the target would be blamed for ignoring it. */
export function checkFields(
  guard: Guard,
  tool: string,
  type: string,
  fields: unknown,
  ...path: string[]
): void {
  const mistake = mistakeInFields(type, fields, path);
  if (mistake) guard.mistake(`${tool}: ${mistake}`);
}

export function clusterOf(client: Client, { guard, tools }: ToolInputs): Cluster {
  const kinds = NODE_RESOURCES.map(({ kind }) => kind);
  const known = (kind: string): Kind =>
    kinds.includes(kind)
      ? (kind as Kind)
      : guard.mistake(`the cluster has no kind '${kind}'.${didYouMean(String(kind), kinds)}`);
  const named = (name: string): string =>
    typeof name === 'string' && name !== '' ? name : guard.mistake("an object's name must be text");
  const change = (verb: string, kind: string, name: string, given: object = {}): void => {
    const { apiVersion: _apiVersion, kind: _kind, ...fields } = given as ApiObject;
    checkFields(guard, verb, known(kind), fields);
    tools.step({ action: `${verb} the ${kind} ${named(name)}` });
  };
  return guard.wrap<Cluster>('the cluster', {
    find: (kind, name) => client.find(known(kind), named(name)) as Promise<ApiObject | undefined>,
    list: (kind) => client.list(known(kind)) as Promise<ApiObject[]>,
    apply(object) {
      change('apply', object.kind, object.metadata?.name, object);
      return client.apply(object as ObjectOf) as Promise<ApiObject>;
    },
    patch(kind, name, changes) {
      change('patch', kind, name, changes);
      return client.patch(known(kind), name, changes) as Promise<ApiObject>;
    },
    delete(kind, name) {
      change('delete', kind, name);
      return client.delete(known(kind), name);
    },
  });
}

export function machineOf(host: Host, { guard, tools, run }: ToolInputs): Machine {
  return {
    async exec(given) {
      const command = guard.checked('exec', zod().array(zod().string()).min(1), given);
      const outcome = await runCommand(host.enter(command), {
        timeoutMs: run.timeoutMs,
        signal: tools.signal,
      });
      const { code, stdout, stderr } = outcome;
      if (outcome.cutShort) throw new CannotRun(`exec: ${quoteCommand(command)} ${describeOutcome(outcome)}`);
      // nsenter's status for a program that it cannot start.
      if (code === 127 && stderr.startsWith('nsenter:'))
        guard.mistake(`exec: there is no program ${command[0]}`);
      tools.step({
        action: quoteCommand(command),
        outcome: `exit ${code}`,
        output: stdout + stderr || undefined,
      });
      return guard.wrap('the result of exec', { code, stdout, stderr });
    },
  };
}

export function destinationOf(name: string, given: unknown, { guard }: ToolInputs): Required<Destination> {
  const z = zod();
  const schema = z.strictObject({
    address: z.string().refine(isIP, 'must be an IP address'),
    port: z.int().min(1).max(65_535),
    protocol: z.enum(['tcp', 'udp']).default('tcp'),
  });
  return guard.checked(name, schema, given);
}

export async function connect(
  agent: Agent<TrafficAgent>,
  to: Required<Destination>,
  inputs: ToolInputs,
  from?: string,
): Promise<Connection> {
  const [answer] = await agent.call('send', {
    ...to,
    from: from === undefined ? undefined : [from],
    timeoutMs: CONNECT_MS,
  });
  const { address, port, source, lost } = answer!;
  const outcome = lost ?? `arrived at ${hostPort(address, port)} from ${source}`;
  inputs.tools.step({ action: `a ${to.protocol} connection to ${hostPort(to.address, to.port)}`, outcome });
  return inputs.guard.wrap('the connection', { address, port, source, lost });
}
