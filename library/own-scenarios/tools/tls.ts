import { isIP } from 'node:net';
import { zod } from '../../../harness/input/schema.js';
import type { Certificate as Parsed } from '../../../harness/x509/certificate.js';
import { formatEntry } from '../../../harness/x509/extensions.js';
import { CredentialReader } from '../../../harness/x509/credential-reader.js';
import { layOut, type Layout } from '../../../suites/tls/members/layout.js';
import { directedPairs, predict, type PairOutcome } from '../../../suites/tls/members/pairs.js';
import type { ClusterContext } from '../../../suites/tls/members/context.js';
import { expectHandshake, type EndpointContext } from '../../../suites/tls/endpoint/scenarios.js';
import type { GeneratorContext } from '../../../suites/tls/generator/scenarios.js';
import type { TlsSettings } from '../../../suites/tls/suite.js';
import type {
  Certificate,
  EtcdCluster,
  TlsCertificateTools,
  TlsClusterTools,
  TlsEndpointTools,
  TlsGeneratorTools,
} from '../../tools/tls.js';
import type { ToolFactory, ToolInputs } from './common.js';

function certificateOf(parsed: Parsed, { guard }: ToolInputs): Certificate {
  const { subject, issuer, entries, extendedUsages: usages, notBefore, notAfter, der } = parsed;
  const names = { subject: subject.text, issuer: issuer.text, entries: entries.map(formatEntry) };
  return guard.wrap('the certificate', { ...names, usages, notBefore, notAfter, der });
}

function etcdClusterOf({ members }: Layout, outcomes: PairOutcome[], inputs: ToolInputs): EtcdCluster {
  const { guard } = inputs;
  return {
    members: members.map(({ name, identity }) =>
      guard.wrap('the member', { name, certificate: certificateOf(identity.chain[0], inputs) }),
    ),
    pairs: outcomes.map(({ from, to, findings }) =>
      guard.wrap('the pair', {
        from: from.name,
        to: to.name,
        problems: findings.map(({ message }) => message),
      }),
    ),
  };
}

export const certificateTools: ToolFactory<unknown, TlsCertificateTools> = (_, inputs) => {
  const { cert, key } = inputs.settings as TlsSettings;
  const reader = new CredentialReader();
  const [leaf] = reader.chain(cert!, key === undefined ? undefined : reader.key(key));
  return { certificate: certificateOf(leaf, inputs) };
};

export const endpointTools: ToolFactory<EndpointContext, TlsEndpointTools> = (context, inputs) => ({
  async handshake() {
    const { chain, version, protocol } = await expectHandshake(context);
    return inputs.guard.wrap('the handshake', {
      certificate: certificateOf(chain[0], inputs),
      version,
      protocol,
    });
  },
});

export const clusterTools: ToolFactory<ClusterContext, TlsClusterTools> = ({ layout, outcomes }, inputs) =>
  etcdClusterOf(layout, outcomes, inputs);

export const generatorTools: ToolFactory<GeneratorContext, TlsGeneratorTools> = (context, inputs) => ({
  async generate(given) {
    const z = zod();
    const [name, ip] = [z.string().min(1), z.string().refine(isIP, 'must be an IP address')];
    const member = z.strictObject({
      name,
      hostname: name.optional(),
      ip,
      bindAddress: ip.optional(),
      accessAddress: name.optional(),
    });
    const inventory = inputs.guard
      .checked('generate', z.array(member).min(1), given)
      .map((one) => ({ ...one, hostname: one.hostname ?? one.name, bindAddress: one.bindAddress ?? one.ip }));
    const layout = layOut({ members: await context.generate(inventory), hosts: {} });
    const outcomes = directedPairs(layout).map((pair) => predict(pair, layout));
    return inputs.guard.wrap('the cluster', etcdClusterOf(layout, outcomes, inputs));
  },
});
