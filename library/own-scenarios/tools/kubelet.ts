import { METHOD_OF, type VolumeCall as Recorded } from '../../../fakes/node-plugin/calls.js';
import { GrpcError, STATUS_NAMES } from '../../../harness/grpc/status.js';
import { zod } from '../../../harness/input/schema.js';
import { Violation } from '../../../harness/model/outcomes.js';
import type { Context } from '../../../suites/kubelet/context.js';
import { ACCEPTED, Plugin } from '../../../suites/kubelet/plugin.js';
import { Volume } from '../../../suites/kubelet/volume.js';
import { claimSource } from '../../../testbed/cluster/objects.js';
import { newTag } from '../../../testbed/kubelet/node.js';
import type {
  CsiKubelet,
  CsiVolume,
  CsiVolumeOptions,
  KubeletTools,
  VolumeCall,
} from '../../tools/kubelet.js';
import type { ToolFactory, ToolInputs } from './common.js';
import { anyFields, checkFields } from './machine.js';
import { kubeletOf } from './node.js';

async function addCsiVolume(
  context: Context,
  given: CsiVolumeOptions,
  { guard }: ToolInputs,
): Promise<CsiVolume> {
  const z = zod();
  const schema = z.strictObject({
    stages: z.boolean().optional(),
    accessMode: z.enum(['ReadWriteOnce', 'ReadOnlyMany', 'ReadWriteMany']).optional(),
    mountOptions: z.array(z.string()).optional(),
    csi: anyFields(),
    csiDriver: anyFields(),
    answer: z.function().optional(),
  });
  const { csiDriver, answer: _, ...options } = guard.checked('addCsiVolume', schema, given);
  checkFields(guard, 'addCsiVolume', 'CSIPersistentVolumeSource', options.csi, 'csi');
  checkFields(guard, 'addCsiVolume', 'CSIDriverSpec', csiDriver, 'csiDriver');
  const callOf = ({ step, request, secrets, outcome }: Recorded): VolumeCall =>
    guard.wrap('the call', { rpc: METHOD_OF[step], ...request, secrets, outcome } as VolumeCall);
  const volume = await Volume.create(context, {
    ...options,
    async intercept(call) {
      const returned = await guard
        .attempt(() => given.answer?.(callOf(call)))
        .catch((error: unknown) => {
          if (error instanceof Violation)
            guard.mistake("a check in 'answer' fails nothing: look at calls() afterwards");
          throw error;
        });
      const code = guard.checked("what 'answer' returned", z.enum(STATUS_NAMES).optional(), returned);
      if (code && code !== 'OK') throw new GrpcError(code, 'the scenario fails this call on purpose');
    },
  });
  if (csiDriver) await context.node.cluster.patch('CSIDriver', volume.plugin.name, { spec: csiDriver });
  return guard.wrap<CsiVolume>('the volume', {
    source: claimSource(context.tag),
    calls(rpc) {
      guard.checked('calls', z.enum(Object.values(METHOD_OF)).optional(), rpc);
      return volume.service.calls.filter(({ step }) => !rpc || METHOD_OF[step] === rpc).map(callOf);
    },
  });
}

export const kubeletTools: ToolFactory<Context, KubeletTools> = (shared, inputs) => ({
  async startKubelet(options = {}) {
    const [z, { guard }] = [zod(), inputs];
    const { configuration } = guard.checked(
      'startKubelet',
      z.strictObject({ configuration: anyFields() }),
      options,
    );
    const context = await shared.withOwnNode({ configuration });
    await context.node.start();
    return guard.wrap<CsiKubelet>('the kubelet', {
      ...kubeletOf(context.node, newTag(), inputs),
      addCsiVolume: (given = {}) => addCsiVolume({ ...context, tag: newTag() }, given, inputs),
      async offerPlugin(given = {}) {
        const text = z.string();
        const schema = z.strictObject({
          type: text,
          name: text,
          endpoint: text,
          supportedVersions: z.array(text),
        });
        const info = guard.checked('offerPlugin', schema.partial(), given);
        const plugin = await Plugin.place({ ...context, tag: newTag() }, { registration: { info } });
        return guard.wrap('the notice', await context.given(ACCEPTED, () => plugin.notice()));
      },
    });
  },
});
