import { UsageError } from '../../harness/model/outcomes.js';
import type { Plan, Settings, Suite } from '../../harness/model/suite.js';
import { choice, flagName, integer, pairs, path, repeatable, text } from '../../harness/options/spec.js';
import { locateProgram } from '../../harness/process/locate-program.js';
import { checkPlaceholders } from '../../harness/process/placeholders.js';

const options = {
  cert: path('FILE', 'the certificate to check, with its intermediates; for --connect, the one to present'),
  key: path('FILE', 'the private key of --cert'),
  ca: repeatable(path('FILE', "the trusted CAs; for --cluster, those of the members' machines")),
  host: repeatable(
    text(
      'NAME...',
      'a name, IP address, host:port or URL that it must be valid for; for --cluster, one more name of the API server',
    ),
  ),
  usage: choice(
    ['server', 'client', 'peer'],
    'the role of --cert (default: server); a peer is both server and client',
  ),
  connect: text('ADDR', 'check the live endpoint at this host:port or URL'),
  cluster: repeatable(
    path(
      'FILE...',
      "a cluster file, or each member's unit, environment file, configuration, Pod manifest or node's folder",
    ),
  ),
  pki: path('DIR', "where to look first for the files that etcd's configuration names"),
  resolve: { ...pairs("what a name resolves to in the cluster's network"), placeholder: 'NAME=IP' },
  reverse: {
    ...pairs('what reverse DNS gives for a member, by its name or its address'),
    placeholder: 'MEMBER=NAME',
  },
  variable: {
    ...pairs("a value that only the node knows, such as a Pod's valueFrom or systemd's %H"),
    placeholder: 'NAME=VALUE',
  },
  etcd: path(
    'PATH',
    'run this etcd for each member of --cluster, on its own settings, in place of the fake peers',
  ),
  warnDays: integer('warn of a certificate that expires within so many days (default: 30)', 0, 36_500),
};

export type TlsSettings = Settings<typeof options>;

type Key = keyof typeof options;

/** What picks each mode, and the options that go with it. */
const MODES: Record<string, { pickedBy: string; takes: Key[] }> = {
  cluster: {
    pickedBy: '--cluster',
    takes: ['cluster', 'pki', 'resolve', 'reverse', 'variable', 'ca', 'host', 'etcd', 'warnDays'],
  },
  endpoint: { pickedBy: '--connect', takes: ['connect', 'ca', 'host', 'cert', 'key', 'warnDays'] },
  generator: { pickedBy: '-- COMMAND', takes: ['ca'] },
  certificate: { pickedBy: '--cert', takes: ['cert', 'ca', 'host', 'key', 'usage', 'warnDays'] },
};

function modeOf({ cluster, connect, command, cert }: TlsSettings): string {
  if (cluster && command.length > 0) throw new UsageError('--cluster does not go with -- COMMAND');
  if (cluster) return 'cluster';
  if (connect !== undefined) return 'endpoint';
  if (command.length > 0) return 'generator';
  if (cert !== undefined) return 'certificate';
  throw new UsageError('name what to check: --cert FILE, --connect ADDR, --cluster FILE or -- COMMAND');
}

function plan(settings: TlsSettings): Plan {
  const mode = modeOf(settings);
  const { pickedBy, takes } = MODES[mode]!;
  const stray = (Object.keys(options) as Key[]).find(
    (key) => settings[key] !== undefined && !takes.includes(key),
  );
  if (stray) throw new UsageError(`--${flagName(stray)} does not go with ${pickedBy}`);
  if (mode === 'certificate' && !settings.ca)
    throw new UsageError('--cert needs --ca FILE, the CAs to trust');
  if (settings.key !== undefined && settings.cert === undefined)
    throw new UsageError('--key needs --cert FILE');
  if (settings.command.length > 0) locateProgram(settings.command[0]!);
  checkPlaceholders(settings.command, mode === 'generator' ? ['inventory', 'dir'] : ['port', 'dir']);
  if (mode !== 'cluster') return { mode };
  return { mode, sandbox: { network: 'private', required: settings.etcd !== undefined } };
}

export const suite: Suite<typeof options> = {
  name: 'tls',
  summary:
    'check certificates, endpoints, etcd clusters, control planes and certificate generators by the rules of Go',
  options,
  takes: {
    command:
      'a certificate generator. It reads an inventory from standard input or {inventory}, and writes to {dir}. With --connect, the server to start, on {port}',
  },
  programs: [{ name: 'ip', debianPackage: 'iproute2', neededFor: 'the handshakes of tls --cluster' }],
  module: new URL('./modes.js', import.meta.url),
  plan,
};
