// --connect: a live endpoint.
import { once } from 'node:events';
import { connect } from 'node:net';
import { createAuthority, keyToPem } from '../../../fakes/certificate-authority/authority.js';
import {
  certificateDefects,
  certificateVariations,
  issueForMember,
} from '../../../fakes/certificate-authority/defects.js';
import { endpointDefects, endpointVariations } from '../../../fakes/tls-endpoint/defects.js';
import type { KeyPair } from '../../../fakes/tls-peer/handshake.js';
import { formatAddress, parseAddress } from '../../../harness/address.js';
import { needsOption, UsageError } from '../../../harness/model/outcomes.js';
import type { ScenarioTools } from '../../../harness/model/scenario.js';
import type { Mock, Mode, RunTools } from '../../../harness/model/suite.js';
import { describeExit } from '../../../harness/process/launch.js';
import { mockFlags, nodeCommand } from '../../../harness/process/node-script.js';
import { fillPlaceholders } from '../../../harness/process/placeholders.js';
import { isKeyOf, toPem } from '../../../harness/x509/certificate.js';
import { CredentialReader } from '../../../harness/x509/credential-reader.js';
import { verifyForTls } from '../../../harness/x509/verify.js';
import { hasCrashed, SupervisedProcess } from '../../../testbed/process.js';
import { chosen } from '../mock-choice.js';
import { put } from '../scratch.js';
import type { TlsSettings } from '../suite.js';
import { describeCertificate, hostsOf, nameDefects } from '../verification.js';
import { endpointScenarios, expectHandshake, type EndpointContext } from './scenarios.js';
import { NO_ANSWER, visitEndpoint, type Destination } from './visit.js';
import { freePort } from '../../../testbed/free-port.js';

const mock: Mock<TlsSettings> = {
  defects: { ...endpointDefects, ...certificateDefects, ...nameDefects },
  variations: { ...endpointVariations, ...certificateVariations },
  settings(choice, scratch) {
    const does = chosen(choice);
    const authority = createAuthority();
    const address = does('ip-as-dns-name') ? 'DNS:127.0.0.1' : 'IP:127.0.0.1';
    const server = issueForMember(
      'etcd1',
      ['DNS:etcd1', ...(does('omits-access-address') ? [] : [address])],
      authority,
      does,
    );
    const client = issueForMember('client', [], authority);
    const flags = mockFlags({
      defects: choice.defects.filter((name) => name in endpointDefects),
      variations: choice.variations.filter((name) => name in endpointVariations),
    });
    const files = [
      '--cert',
      put(scratch, 'server.crt', server.cert),
      '--key',
      put(scratch, 'server.key', server.key),
    ];
    return {
      connect: '127.0.0.1:{port}',
      ca: [put(scratch, 'ca.crt', authority.pem)],
      cert: put(scratch, 'client.pem', client.cert + client.key),
      command: nodeCommand(
        new URL('../../../fakes/tls-endpoint/main.js', import.meta.url),
        '--port={port}',
        ...files,
        ...flags,
      ),
    };
  },
};

async function startServer(command: string[], to: Destination, run: RunTools): Promise<void> {
  const server = new SupervisedProcess('the server', run);
  const launched = await server.launch(
    fillPlaceholders(command, { port: String(to.port), dir: run.workspace }),
  );
  run.defer(() => server.stop());
  const listens = (): Promise<boolean> => {
    const socket = connect(to.port, to.host);
    return once(socket, 'connect')
      .then(
        () => true,
        () => false,
      )
      .finally(() => socket.destroy());
  };
  await server.ready(listens, {
    timeoutMs: run.timeoutMs,
    late: `did not listen on ${formatAddress(to)} in time`,
  });
  run.defer(async () => {
    const failedAlone = launched.exit && launched.exit.code !== 0;
    const exit = await server.stop();
    if (failedAlone || hasCrashed(launched))
      run.cannotJudge(`the server ${describeExit(exit!)}`, server.lastWords());
  });
}

function readKeyPair(reader: CredentialReader, certFile: string, keyFile = certFile): KeyPair {
  const key = reader.key(keyFile);
  const chain = reader.chain(certFile, key);
  if (!isKeyOf(chain[0], key))
    throw new UsageError(`the key in ${keyFile} does not match the certificate in ${certFile}`);
  return { cert: toPem(chain), key: keyToPem(key) };
}

export const endpointMode: Mode<TlsSettings, EndpointContext> = {
  scenarios: endpointScenarios,
  mock,
  timeoutMs: 10_000,
  async open({ connect: written = '', command, ca, host, cert, key, warnDays }, run) {
    const launched = command.length > 0;
    const address = parseAddress(launched ? written.replace('{port}', String(await freePort())) : written);
    if (address.scheme === 'http') throw new UsageError(`${written} is plain HTTP, with no TLS to check`);
    const hosts = host ? hostsOf(host) : [address.host];
    const reader = new CredentialReader();
    const roots = ca?.flatMap((file) => reader.roots(file)) ?? [];
    const keyPair = cert === undefined ? undefined : readKeyPair(reader, cert, key);
    const to: Destination = { ...address, port: address.port ?? 443, name: hosts[0]!, keyPair };
    if (launched) await startServer(command, to, run);

    const visit = await visitEndpoint(to, run);
    if (visit.error === NO_ANSWER && !visit.session)
      run.cannotJudge('the endpoint never answered the handshake');
    if (visit.session) run.describe(describeCertificate(visit.session.chain[0]));
    const noCa = needsOption('--ca FILE');
    const unchecked = ca ? {} : { chain: noCa, constraints: noCa };
    const context = ({ given }: ScenarioTools): EndpointContext => ({
      to,
      visit,
      given,
      async verification() {
        const { chain } = await expectHandshake({ to, visit, given });
        return {
          errors: verifyForTls(chain, { roots, hosts, usages: ['serverAuth'] }),
          unchecked,
          identity: { chain },
          roots,
          warnDays,
        };
      },
    });
    return { jobs: 1, context };
  },
};
