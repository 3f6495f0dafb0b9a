import type { DescMethod } from '@bufbuild/protobuf';
import { pathOf } from '../../../harness/grpc/framing.js';
import { StockClient } from '../../../harness/grpc/grpc-js.js';
import { check } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { CSI_METHODS } from '../../../harness/protocol/csi.js';
import { pollUntil } from '../../../harness/support/wait.js';
import { describeAnswer, type AnyAnswer } from '../client/exchange.js';
import type { CsiScenario } from '../context.js';
import { QUESTIONS, type Question } from '../profile.js';

/** Every server refuses it, and no driver's state can change. */
const NO_SUCH_CALL: DescMethod = { ...CSI_METHODS.Probe, name: 'NoSuchCall' };

export const stockClient: CsiScenario = scenario({
  id: 'csi/grpc/stock-client',
  title: 'A standard gRPC library can call the driver, and gets the same statuses as the client of kubeproof',
  level: 'interop',
  source: {
    title: 'gRPC over HTTP2, Responses',
    url: 'https://github.com/grpc/grpc/blob/v1.74.0/doc/PROTOCOL-HTTP2.md#responses',
  },
  impact: 'outage',
  consequence: "The sidecars and the kubelet cannot read the driver's replies.",
  advice: 'Serve with a stock gRPC library, and keep replies below 4 MiB.',
  about:
    'It makes the identity and capability calls, and one that no driver has, through grpc-js with its defaults. ' +
    'Like grpc-go in the kubelet and the sidecars, that wants trailers and takes at most 4 MiB. ' +
    'Only grpc-go checks the content type, so our own client does that.',
  phase: 'alone',
  catches: ['replies-without-trailers', 'plugin-info-of-5-mib', 'replies-as-html'],
  async run(t) {
    await t.requireAnswers('GetPluginInfo');
    const { supervisor, run } = t.shared;
    const { node, channels } = supervisor.driver;
    const clients = new Map(channels.map((channel) => [channel, new StockClient(channel.endpoint)]));
    // What a driver does when a connection ends is another scenario's rule.
    run.defer(() => clients.forEach((client) => client.close()));
    const deadline = { timeoutMs: run.timeoutMs, signal: t.signal };

    async function compare(method: DescMethod, ours: AnyAnswer, channel = node): Promise<void> {
      const { contentType } = ours;
      check(
        /^application\/grpc($|[+;])/.test(contentType ?? ''),
        `the content type application/grpc from ${method.name}, since grpc-go takes no other`,
        contentType ?? 'none',
      );
      let stock = { code: ours.code, message: '' };
      const isFinal = async (): Promise<boolean> => {
        stock = await clients.get(channel)!.call(pathOf(method), deadline);
        return stock.code === ours.code || !['ABORTED', 'UNAVAILABLE'].includes(stock.code);
      };
      await pollUntil(isFinal, { ...deadline, timeoutMs: run.timeoutMs / 6 });
      t.step({ action: `${method.name} through grpc-js`, outcome: describeAnswer(stock) });
      check(
        stock.code === ours.code,
        `${ours.code} from ${method.name} through grpc-js too`,
        describeAnswer(stock),
      );
    }

    const answered = (Object.keys(QUESTIONS) as Question[]).filter((rpc) => t.profile.reply(rpc));
    for (const rpc of [...answered, 'Probe' as const]) {
      const owner = rpc === 'Probe' ? 'csi/identity/probe' : QUESTIONS[rpc];
      const ours = await t.given(owner, () => t.csi.call(rpc, {}));
      await compare(CSI_METHODS[rpc], ours, supervisor.driver.channelFor(rpc));
    }
    const refused = await node.call(NO_SUCH_CALL, {}, deadline);
    // Stock clients take a plain HTTP 404 for UNIMPLEMENTED, where ours sees no gRPC status.
    const unimplemented: AnyAnswer = {
      code: 'UNIMPLEMENTED',
      message: '',
      contentType: 'application/grpc',
      messages: [],
    };
    await compare(NO_SUCH_CALL, refused.broken ? unimplemented : refused);
  },
});
