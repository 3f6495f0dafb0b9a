import { constants } from 'node:os';
import { callOnce } from '../../../fakes/kubelet-registrar/calls.js';
import { peerAt } from '../../../fakes/kubelet-registrar/handshake.js';
import { zod } from '../../../harness/input/schema.js';
import { notApplicable } from '../../../harness/model/outcomes.js';
import { Registration } from '../../../harness/protocol/generated/registration_pb.js';
import { expectOffer, start, type Context, type Offer } from '../../../suites/registrar/context.js';
import type { Registrar, RegistrarTools } from '../../tools/registrar.js';
import type { ToolFactory } from './common.js';

export const registrarTools: ToolFactory<Context, RegistrarTools> = (context, { guard }) => {
  const [z, { pod, signal, step }] = [zod(), context];

  async function launch(driverName?: string): Promise<Offer> {
    if (driverName !== undefined) {
      if (pod.target.current) guard.mistake("launch: only the first call takes a 'driverName'");
      if (context.kind !== 'sidecar')
        throw notApplicable('the target is a plugin that has a name of its own');
      pod.inputs.driverName = driverName;
    }
    if (!pod.target.current) return start(context);
    await pod.launch();
    return expectOffer(context, ' after a restart');
  }

  return {
    async launch(options = {}) {
      const { driverName } = guard.checked(
        'launch',
        z.strictObject({ driverName: z.string().optional() }),
        options,
      );
      const { socket, info } = await launch(driverName);
      const { type, name, endpoint, supportedVersions } = info;
      const launched = pod.target.current!;
      return guard.wrap<Registrar>('the target', {
        socket,
        info: guard.wrap('its info', { type, name, endpoint, supportedVersions }),
        async notify(given) {
          const schema = z.strictObject({ pluginRegistered: z.boolean(), error: z.string().optional() });
          const status = guard.checked('notify', schema, given);
          const call = { timeoutMs: pod.spec.timeoutMs, signal, onCall: step };
          const method = Registration.method.notifyRegistrationStatus;
          return (await callOnce(peerAt(socket, 'localhost'), method, status, call)).failure ?? 'OK';
        },
        signal(name) {
          if (!Object.hasOwn(constants.signals, name)) guard.mistake(`signal: '${name}' is no signal`);
          step({ action: `send ${name}` });
          launched.signal(name);
        },
        exit: () => launched.exit && guard.wrap('the exit', launched.exit),
        log: () => pod.target.log.since(0),
      });
    },
  };
};
