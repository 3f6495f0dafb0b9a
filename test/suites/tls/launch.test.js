// What starts etcd: units, scripts, containers, Pods, and the folders of Kubespray, k3s and RKE2.
import {
  certificate,
  configFile,
  environmentFile,
  FILES,
  flagsOf,
  member,
  pair,
  pod,
  SOUND,
} from './set-ups.js';
import { env, flags, started, testCases, unit } from './settings-cases.js';

const inFolder = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));
const under = (folder) =>
  Object.fromEntries(
    Object.entries(SOUND).map(([flag, value]) => [
      flag,
      flag.endsWith('-file') ? `${folder}/${String(value)}` : value,
    ]),
  );
const mounted = (path, source) => [
  { volumeMounts: [{ name: 'pki', mountPath: path }] },
  { volumes: [{ name: 'pki', hostPath: { path: source } }] },
];
const podWith = (args, [container, spec]) => pod({ command: ['etcd', ...args], ...container }, spec);

const routable = certificate({ entries: ['IP:127.0.0.1', 'IP:10.0.0.1'] });
const joined = (top) => ({
  [`${top}/server/db/etcd/config`]: configFile({
    ...under(`/${top}/server/tls/etcd`),
    'initial-cluster': undefined,
    'initial-advertise-peer-urls': undefined,
    'listen-peer-urls': 'https://127.0.0.1:2380,https://10.0.0.1:2380',
    'listen-client-http-urls': 'https://127.0.0.1:2382',
    'experimental-watch-progress-notify-interval': 5_000_000_000,
  }),
  ...inFolder(`${top}/server/tls/etcd`, { ...FILES, ...pair('peer', routable) }),
});
const [K3S, RKE2] = ['var/lib/rancher/k3s', 'var/lib/rancher/rke2'];
const SYSTEM = 'etc/systemd/system';

testCases({
  'a unit': [{ a: unit(started()) }, ''],
  'a unit with comments and quotes': [
    { a: unit(started({ name: '"m1"' }).replace('\\\n', '\\\n# the name\n')) },
    '',
  ],
  'a flag and a variable for one setting': [
    { a: unit(`Environment=ETCD_NAME=m1\n${started()}`) },
    /^fail starts-with-settings: .*both --name and ETCD_NAME.*$/,
  ],
  'a space after a backslash': [
    { a: unit(started().replace(/(server-ca.crt \\)/, '$1 ')) },
    /^fail starts-with-settings: .*only as its last character$/,
  ],
  'a word after a switch': [{ a: unit(`${started()} --enable-pprof false`) }, /Write --enable-pprof=false$/],
  'a flag that no etcd has': [
    { a: unit(`${started()} --peer-ca-file=a`) },
    /^fail starts-with-settings: .*has no flag --peer-ca-file/,
  ],
  'a flag that the image no longer has': [
    { a: pod({ image: 'etcd:v3.6.1', args: flags({ 'enable-v2': true }) }) },
    /etcd 3.6 has no flag --enable-v2$/,
  ],
  'an environment file that overrides Environment=': [
    {
      a: unit('EnvironmentFile=-/etc/b\nEnvironment="ETCD_NAME=other" X=1\nExecStart=/usr/bin/etcd $MORE'),
      b: env(),
    },
    '',
  ],
  'an environment file that is missing': [
    { a: unit('EnvironmentFile=/etc/gone.env\nExecStart=/usr/bin/etcd') },
    /^refused: .*EnvironmentFile \/etc\/gone.env is not here/,
  ],
  'an environment file beside the unit, and the certificates in their own place': [
    {
      a: unit('EnvironmentFile=/etc/etcd/etcd.conf\nExecStart=/usr/bin/etcd'),
      'etcd.conf': environmentFile(under('/etc/etcd/ssl')),
      ...inFolder('etc/etcd/ssl', FILES),
    },
    '',
  ],
  'words and parts of words from variables': [
    {
      a: unit(
        `Environment=IP=127.0.0.1 "MORE=--name m1"\n${started({ name: undefined }).replaceAll('127.0.0.1', '${IP}')} $MORE`,
      ),
    },
    '',
  ],
  "the node's host name": [
    { a: unit(started({ name: '%H' })) },
    /^refused: .*name depends on %H, which only the node knows/,
  ],
  "the node's host name, given": [{ a: unit(started({ name: '%H' })) }, '', { variable: { '%H': 'm1' } }],
  'an instance of a template': [{ 'etcd@m1.service': unit(started({ name: '%i' })) }, ''],
  'a shell in a unit': [
    {
      a: unit(
        String.raw`EnvironmentFile=/etc/b${'\n'}ExecStart=/bin/bash -c "GOMAXPROCS=$(nproc) /usr/bin/etcd --name=\"${'${NAME}'}\" 2>&1"`,
      ),
      b: `NAME=m1\n${env({ name: undefined })}`,
    },
    '',
  ],
  'a container in a unit': [
    {
      a: unit(
        'ExecStart=/usr/bin/docker run --rm --net host --env-file /etc/b -v /srv/tls:/pki:ro quay.io/coreos/etcd:v3.5.16 etcd',
      ),
      b: environmentFile(under('/pki')),
      ...inFolder('srv/tls', FILES),
      'peer.crt': '',
    },
    '',
  ],
  'a script': [
    {
      a: `#!/bin/sh\nset -e\nETCD_NAME=m1\nexport ETCD_HEARTBEAT_INTERVAL=100\nexec etcd ${flags({ name: '"$ETCD_NAME"' }).join(' \\\n')}\n`,
    },
    '',
  ],
  'drop-ins in the order of their names': [
    {
      [`usr/lib/systemd/system/etcd.service`]: unit('ExecStart=/usr/bin/etcd --no-such-flag'),
      [`usr/lib/systemd/system/etcd.service.d/20.conf`]: unit('Environment=ETCD_NAME=hidden'),
      [`${SYSTEM}/etcd.service.d/20.conf`]: unit('Environment=ETCD_NAME=m1'),
      [`${SYSTEM}/etcd.service.d/10.conf`]: unit(
        `Environment=ETCD_NAME=early\nExecStart=\n${started({ ...under('/srv/tls'), name: undefined })}`,
      ),
      ...inFolder('srv/tls', FILES),
    },
    '',
  ],
  'a drop-in that does not clear ExecStart': [
    { 'etcd.service': unit(started()), 'etcd.service.d/a.conf': unit(started()) },
    /^fail starts-with-settings: .*more than one ExecStart.*$/,
  ],
  'a unit that is named with its other files': [
    {
      'etcd.service': unit('ExecStart=/usr/bin/etcd'),
      'etcd.service.d/a.conf': unit('EnvironmentFile=/etc/b'),
      b: env(),
    },
    '',
    { cluster: ['b', 'etcd.service', 'etcd.service.d/a.conf'] },
  ],

  'a Pod with a configuration file': [
    { a: pod({ command: ['etcd'], args: ['--config-file=b'] }), b: configFile(SOUND) },
    '',
  ],
  'a Pod with variables': [
    {
      a: pod({
        env: [
          { name: 'A', value: '127.0.0' },
          { name: 'B', value: '$(A).1' },
        ],
        args: flags().map((flag) => flag.replace('127.0.0.1', '$(B)')),
      }),
    },
    '',
  ],
  "a Pod with the node's address": [
    {
      a: pod({
        env: [{ name: 'IP', valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } }],
        args: flags().map((flag) => flag.replace('127.0.0.1', '$(IP)')),
      }),
    },
    /^refused: .*Give --variable 'IP=VALUE'$/,
  ],
  'a Pod with a shell': [
    {
      a: pod({
        command: [
          '/bin/sh',
          '-ec',
          `echo starting etcd\nexec etcd ${flags({ name: '${NAME:-m1}' }).join(' ')}`,
        ],
      }),
    },
    '',
  ],
  'a Pod whose volume has another path': [
    {
      a: podWith(flagsOf(under('/pki')), mounted('/pki', '/srv/tls')),
      ...inFolder('srv/tls', FILES),
      'peer.crt': '',
    },
    '',
  ],
  'a Pod that does not mount a file': [
    {
      a: podWith(
        flagsOf({ ...under('/pki'), 'trusted-ca-file': '/etc/server-ca.crt' }),
        mounted('/pki', '/pki'),
      ),
    },
    /^fail files-load-as-saved: .*in none of the container's volumes.*$/,
  ],

  "a copy of Kubespray's node": [
    {
      [`n/${SYSTEM}/etcd.service`]: unit('EnvironmentFile=/etc/etcd.env\nExecStart=/usr/local/bin/etcd'),
      'n/etc/etcd.env': environmentFile(under('/etc/ssl/etcd/ssl')),
      ...inFolder('n/etc/ssl/etcd/ssl', FILES),
      'peer.crt': '',
    },
    '',
    { cluster: ['n'] },
  ],
  'a file that lies in another folder of the node': [
    {
      'n/etc/etcd/etcd.conf': environmentFile({
        ...under('/etc/etcd'),
        'cert-file': '/etc/etcd/ssl/server.crt',
      }),
      ...inFolder('n/etc/etcd', FILES),
    },
    /^fail files-load-as-saved: .*no file '.etc.etcd.ssl.server.crt'$/,
    { cluster: ['n/etc/etcd'] },
  ],
  'a script that writes a unit': [
    { a: `cat > etcd.service <<EOF\n${unit(started())}EOF\n` },
    /^refused: .*is a script that writes a unit/,
  ],
  "k3s's file, once the member has data": [joined(K3S), ''],
  "k3s's folder, with a peer certificate for loopback alone": [
    { ...joined(K3S), ...inFolder(`${K3S}/server/tls/etcd`, pair('peer', member)) },
    /^fail names-access-address: .*Add IP:10.0.0.1$/,
    { cluster: [K3S] },
  ],
  "RKE2's manifest": [
    {
      [`${RKE2}/agent/pod-manifests/etcd.yaml`]: podWith(
        [`--config-file=/${RKE2}/server/db/etcd/config`],
        mounted(`/${RKE2}/server`, `/${RKE2}/server`),
      ),
      ...joined(RKE2),
    },
    '',
  ],

  'two founders with different tokens': [
    Object.fromEntries(
      [1, 2].map((number) => {
        const own = `https://127.0.0.1:${number}380`;
        const list = 'm1=https://127.0.0.1:1380,m2=https://127.0.0.1:2380';
        return [
          `m${number}`,
          env({
            name: `m${number}`,
            'listen-peer-urls': own,
            'initial-advertise-peer-urls': own,
            'initial-cluster': list,
            'initial-cluster-token': number,
          }),
        ];
      }),
    ),
    /^fail members-agree: .*initial-cluster-token differs from that of m1.*$/,
    { cluster: ['m1', 'm2'] },
  ],

  'a template': [{ a: env({ name: '{{ name }}' }) }, /^refused: .*name holds a template/],
  'variables that double': [
    { a: `ETCD_A=aaaaaaaa\n${'ETCD_A=$ETCD_A$ETCD_A\n'.repeat(40)}` },
    /^refused: .*limit of 1 MiB/,
  ],
  "a Pod's variables that double": [
    {
      a: pod({
        env: [
          { name: 'A', value: 'a' },
          ...Array.from({ length: 40 }, () => ({ name: 'A', value: '$(A)$(A)' })),
        ],
      }),
    },
    /^refused: .*limit of 1 MiB/,
  ],
  'a quote that is never closed': [{ a: `etcd --name "${'$a'.repeat(100)}` }, /^refused: .*never closed$/],
  'a script that runs itself': [
    { a: unit('ExecStart=/opt/etcd.sh'), 'etcd.sh': '/opt/etcd.sh\n' },
    /^refused: .*limit of 8 wrappers/,
  ],
  'too many URLs': [
    { a: env({ 'listen-peer-urls': 'https://127.0.0.1:1,'.repeat(300) }) },
    /^refused: .*limit of 200 URLs/,
  ],
});
