import type { DescMethod, MessageInitShape } from '@bufbuild/protobuf';
import {
  Node,
  NodeServiceCapability_RPC_Type as Capability,
} from '../../../../harness/protocol/generated/csi_pb.js';
import type { Kubelet } from '../../context.js';
import { call, CallError } from '../../dial.js';
import type { Drivers } from '../../registration/drivers.js';
import { never } from '../../retry.js';

/** The calls to one driver, and what the mock makes of their failures. */
export class DriverClient {
  constructor(
    private readonly kubelet: Kubelet,
    private readonly drivers: Drivers,
    private readonly name: string,
  ) {}

  async stages(): Promise<boolean> {
    if (this.kubelet.has('stages-without-capability')) return true;
    const { capabilities } = await call(this.kubelet, this.#target(), Node.method.nodeGetCapabilities, {});
    return capabilities.some(({ type }) => type.value?.type === Capability.STAGE_UNSTAGE_VOLUME);
  }

  async send<Method extends DescMethod>(
    method: Method,
    request: MessageInitShape<Method['input']>,
  ): Promise<void> {
    const { has, log } = this.kubelet;
    if (has('logs-secrets')) log(`${method.name}: ${JSON.stringify(request)}`);
    try {
      await call(this.kubelet, this.#target(), method, request);
      if (has('repeats-calls')) await call(this.kubelet, this.#target(), method, request);
    } catch (error) {
      const outcome = error instanceof CallError ? error.outcome : '';
      if (['DEADLINE_EXCEEDED', 'timeout'].includes(outcome) && has('takes-timeout-for-success')) return;
      if (outcome === 'ABORTED' && has('gives-up-after-error')) await never();
      if (outcome === 'dropped' && has('gives-up-after-lost-connection')) await never();
      throw error;
    }
  }

  #target(): { peer: 'csi'; endpoint: string } {
    const endpoint = this.drivers.endpointOf(this.name);
    if (endpoint === undefined) throw new Error(`the driver ${this.name} is not registered`);
    return { peer: 'csi', endpoint };
  }
}
