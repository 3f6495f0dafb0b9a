// The settings with which etcd does not start. test/suites/tls/differential.test.js holds these rules to the real one.
import { canonicalIp, isWildcardIp } from '../../../harness/address.js';
import { kindOf, type FlagKind } from './flags.js';
import { isTrue } from './settings.js';
import type { EtcdSettings, SettingsFinding } from './types.js';
import {
  bindHost,
  canonicalUrl,
  initialCluster,
  listedUrls,
  LISTENERS,
  nameOf,
  parseUrl,
  urlsOf,
  writtenUrls,
  type EtcdUrl,
} from './urls.js';

type Refusal = [flag: string, message: string];

const DURATION = /^[-+]?(?:0|(?:(?:\d+(?:\.\d*)?|\.\d+)(?:ns|us|µs|ms|s|m|h))+)$/;

const FORMS: Partial<Record<FlagKind, [RegExp, string]>> = {
  boolean: [/^(?:[01tTfF]|true|True|TRUE|false|False|FALSE)$/, 'true or false'],
  number: [/^[-+]?(?:\d[\d_]*|0[xX][\da-fA-F]+)$/, 'a whole number'],
  duration: [DURATION, 'a duration such as 5s'],
};

const UNSIGNED = /^(?:snapshot-count|max-(?!learners).*|auth-token-ttl|bcrypt-cost)$/;

const CHOICES: Record<string, string[]> = {
  'initial-cluster-state': ['new', 'existing'],
  'auto-compaction-mode': ['periodic', 'revision'],
  'discovery-fallback': ['proxy', 'exit'],
  logger: ['zap', 'capnslog'],
  proxy: ['off', 'on', 'readonly'],
  'log-level': ['debug', 'info', 'warn', 'error', 'dpanic', 'panic', 'fatal'].flatMap((level) => [
    level,
    level.toUpperCase(),
  ]),
  'tls-min-version': ['TLS1.2', 'TLS1.3'],
  'tls-max-version': ['TLS1.2', 'TLS1.3'],
};

/** The names of Go's crypto/tls. */
const CIPHER_SUITE = new RegExp(
  `^TLS_(?:${[
    'AES_128_GCM_SHA256|AES_256_GCM_SHA384|CHACHA20_POLY1305_SHA256',
    '(?:RSA|ECDHE_RSA|ECDHE_ECDSA)_WITH_(?:RC4_128_SHA|AES_128_CBC_SHA(?:256)?|AES_256_CBC_SHA|AES_128_GCM_SHA256|AES_256_GCM_SHA384)',
    '(?:ECDHE_)?RSA_WITH_3DES_EDE_CBC_SHA',
    'ECDHE_(?:RSA|ECDSA)_WITH_CHACHA20_POLY1305(?:_SHA256)?',
  ].join('|')})$`,
);

export const DISCOVERY = ['discovery', 'discovery-srv', 'discovery-endpoints'];

export const isNewCluster = ({ values }: EtcdSettings): boolean =>
  values.get('initial-cluster-state') !== 'existing';

export const servesTls = (settings: EtcdSettings, flags: string[]): boolean =>
  flags.some((flag) => urlsOf(settings, flag).some(({ isTls }) => isTls));

function* valueRefusals(settings: EtcdSettings): Generator<Refusal> {
  const { values } = settings;
  for (const [flag, value] of values) {
    const [form, expected] = FORMS[kindOf(flag)!] ?? [];
    if (form && !form.test(value)) yield [flag, `'${value}' is not ${expected}`];
    else if (form && /^-0*[1-9]/.test(value) && UNSIGNED.test(flag)) yield [flag, 'it cannot be negative'];
    if (CHOICES[flag]?.includes(value) === false)
      yield [
        flag,
        `'${value}' is none of ${CHOICES[flag].filter((choice) => flag !== 'log-level' || /[a-z]/.test(choice)).join(', ')}`,
      ];
    for (const url of kindOf(flag) === 'urls' ? writtenUrls(settings, flag).map(parseUrl) : []) {
      if (typeof url === 'string') yield [flag, url];
      else if (LISTENERS.includes(flag) && !url.isUnix && !canonicalIp(bindHost(url)))
        yield [flag, `etcd binds only to an IP address or to localhost, and '${url.host}' is neither`];
    }
  }
  const retention = values.get('auto-compaction-retention') ?? '0';
  if (!/^\d+$/.test(retention) && !DURATION.test(retention))
    yield ['auto-compaction-retention', `'${retention}' is neither a whole number nor a duration such as 5m`];
  const [heartbeat, election] = [
    Number(values.get('heartbeat-interval') ?? 100),
    Number(values.get('election-timeout') ?? 1000),
  ];
  if (heartbeat <= 0) yield ['heartbeat-interval', 'it has to be above 0'];
  if (election < 5 * heartbeat || election > 50_000)
    yield [
      'election-timeout',
      `${election} ms is not between five times the heartbeat-interval of ${heartbeat} ms and 50000 ms`,
    ];
}

function* listenerRefusals(settings: EtcdSettings): Generator<Refusal> {
  const { values, configFile } = settings;
  if (!configFile && values.has('listen-client-urls') && !values.has('advertise-client-urls'))
    yield ['listen-client-urls', 'etcd needs advertise-client-urls with it'];
  const sockets = LISTENERS.flatMap((flag) => urlsOf(settings, flag).map((url) => ({ flag, ...url })));
  for (const [index, a] of isTrue(values.get('socket-reuse-port')) ? [] : sockets.entries()) {
    const taken = sockets.slice(0, index).find((b) => {
      // One socket can serve clients both with and without TLS.
      const isShared = a.flag === b.flag && a.flag.startsWith('listen-client') && a.host === b.host;
      const overlaps = bindHost(a) === bindHost(b) || isWildcardIp(a.host) || isWildcardIp(b.host);
      return a.port === b.port && a.port !== 0 && overlaps && !isShared;
    });
    if (taken)
      yield [a.flag, `${a.text} cannot be bound, since ${taken.text} of ${taken.flag} has that port`];
  }
}

function* tlsRefusals(settings: EtcdSettings): Generator<Refusal> {
  const { values } = settings;
  const has = (flag: string): boolean => values.has(flag);
  for (const [prefix, flags] of [
    ['peer-', LISTENERS.slice(0, 1)],
    ['', LISTENERS.slice(1)],
  ] as const) {
    const [cert, key] = [`${prefix}cert-file`, `${prefix}key-file`];
    const listener = flags.find((flag) => servesTls(settings, [flag]));
    if (has(cert) !== has(key) && (listener || prefix))
      yield has(cert) ? [cert, `etcd needs ${key} with it`] : [key, `etcd needs ${cert} with it`];
    else if (listener && !has(cert) && !isTrue(values.get(`${prefix}auto-tls`)))
      yield [listener, `it has a URL with TLS, but ${cert} and ${key} are not set`];
    if (
      has(cert) &&
      (listener || prefix) &&
      has(`${prefix}client-cert-file`) !== has(`${prefix}client-key-file`)
    )
      yield [`${prefix}client-cert-file`, `it goes together with ${prefix}client-key-file`];
  }
  if (has('peer-cert-file') && has('peer-cert-allowed-cn') && has('peer-cert-allowed-hostname'))
    yield ['peer-cert-allowed-cn', 'it does not go with peer-cert-allowed-hostname. Take one of them out'];
  const suites = values.get('cipher-suites')?.split(',') ?? [];
  const unknown = suites.find((suite) => !CIPHER_SUITE.test(suite));
  const onlyTls13 = values.get('tls-min-version') === 'TLS1.3';
  if (unknown !== undefined) yield ['cipher-suites', `Go has no cipher suite '${unknown}'`];
  else if (suites.length > 0 && onlyTls13)
    yield ['cipher-suites', 'it does not go with a tls-min-version of TLS1.3'];
  else if (
    suites.length > 0 &&
    servesTls(settings, [
      has('listen-client-http-urls') ? 'listen-client-http-urls' : 'listen-client-urls',
    ]) &&
    !suites.some((suite) => /ECDHE.*AES_128_GCM/.test(suite))
  )
    yield [
      'cipher-suites',
      'HTTP/2 needs TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 or TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256 among them',
    ];
  if (onlyTls13 && values.get('tls-max-version') === 'TLS1.2')
    yield ['tls-min-version', 'it is above tls-max-version'];
}

/** etcd compares what the names resolve to. A name that the user has not resolved may stand for any address. */
function mayBeSame(a: EtcdUrl, b: EtcdUrl, hosts: Record<string, string>): boolean {
  const [one, other] = [a, b].map(({ host }) =>
    host === 'localhost' ? host : (canonicalIp(host) ?? hosts[host]),
  );
  return (
    a.isTls === b.isTls &&
    a.port === b.port &&
    (one === other || ([one, other].includes(undefined) && ![one, other].includes('localhost')))
  );
}

function* clusterRefusals(settings: EtcdSettings, hosts: Record<string, string>): Generator<Refusal> {
  const { values } = settings;
  const flag = 'initial-cluster';
  const ways = [flag, ...DISCOVERY].filter((way) => values.has(way));
  if (ways.length > 1) yield [ways[0]!, `it does not go with ${ways[1]}`];
  const advertised = urlsOf(settings, 'initial-advertise-peer-urls');
  if (
    ways.length === 0 &&
    nameOf(settings) === 'default' &&
    isNewCluster(settings) &&
    advertised.some(({ text }) => text !== 'http://localhost:2380')
  )
    yield ['initial-advertise-peer-urls', 'a member with the default name needs initial-cluster with it'];
  if (!values.has(flag)) return;
  const entries = initialCluster(settings);
  const malformed = entries.find(({ url }) => typeof url === 'string')?.url;
  if (typeof malformed === 'string') return yield [flag, malformed];
  const urls = entries.map(({ url }) => (url as EtcdUrl).text);
  const repeated = urls.find((url, index) => urls.indexOf(url) !== index);
  if (repeated) yield [flag, `it has ${repeated} twice`];
  const listed = listedUrls(settings);
  if (listed.length === 0)
    return yield [
      flag,
      `it lists ${entries.map(({ name }) => `'${name}'`).join(', ')}, but not this member's name '${nameOf(settings)}'`,
    ];
  const covers = (some: EtcdUrl[], others: EtcdUrl[]): boolean =>
    others.every((b) => some.some((a) => mayBeSame(a, b, hosts)));
  if (
    isNewCluster(settings) &&
    !(listed.length === advertised.length && covers(listed, advertised) && covers(advertised, listed))
  )
    yield [
      flag,
      `it has this member at ${listed.map(canonicalUrl).join()}, but initial-advertise-peer-urls is ${advertised.map(canonicalUrl).join()}`,
    ];
}

export function validate(settings: EtcdSettings, hosts: Record<string, string>): SettingsFinding[] {
  const values = [...valueRefusals(settings)];
  // One malformed URL would break the rules that compare URLs too.
  const hasBadUrl = [...values.map(([flag]) => flag), ...settings.findings.map(({ flag }) => flag)].some(
    (flag) => kindOf(flag ?? '') === 'urls',
  );
  const others = hasBadUrl ? [] : [...listenerRefusals(settings), ...clusterRefusals(settings, hosts)];
  return [...values, ...tlsRefusals(settings), ...others].map(([flag, message]) => ({
    kind: 'refused',
    flag,
    message: `${flag}: ${message}`,
  }));
}
