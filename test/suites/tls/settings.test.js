// A member's settings and files. The real etcd checks these rules in differential.test.js.
import { revoke } from '../../../dist/fakes/certificate-authority/authority.js';
import { authority, certificate, configFile, environmentFile, member, pair, pod, SOUND } from './set-ups.js';
import { env, flags, started, testCases, unit } from './settings-cases.js';

const pemList = `-----BEGIN X509 CRL-----\n${revoke(['7f'], authority).toString('base64')}\n-----END X509 CRL-----\n`;

testCases({
  'an environment file': [{ a: env() }, ''],
  'a server certificate without clientAuth': [
    { a: env(), ...pair('server', certificate({ extendedUsages: ['serverAuth'] })) },
    /^warn gateway-connects: .*Add clientAuth$/,
  ],
  'a CA file with its key': [
    { a: env(), 'peer-ca.crt': authority.pem + authority.keyPem },
    /^fail files-load-as-saved: .*take out a private key.*$/,
  ],
  'both allowed names': [
    { a: env({ 'peer-cert-allowed-cn': 'm1', 'peer-cert-allowed-hostname': 'localhost' }) },
    /^fail starts-with-settings: .*does not go with peer-cert-allowed-hostname.*$/,
  ],
  'a configuration file that is missing': [
    { a: env({ 'config-file': 'absent.yaml' }) },
    /^refused: .*absent\.yaml, and there is no such file$/,
  ],
  'flags at the top of a configuration file': [
    {
      a: `${configFile({ ...SOUND, 'peer-cert-file': undefined, 'peer-key-file': undefined })}peer-cert-file: peer.crt\npeer-key-file: peer.key\n`,
    },
    /^fail starts-with-settings: .*\nwarn settings-take-effect: .*a:9: .*Write it as 'cert-file' under 'peer-transport-security'/,
  ],
  'another advertised URL': [
    { a: env({ 'initial-advertise-peer-urls': 'https://127.0.0.2:2380' }) },
    /^fail starts-with-settings: .*initial-advertise-peer-urls is https:..127.0.0.2:2380$/,
  ],
  'no certificate for clients': [
    { a: env({ 'cert-file': undefined, 'key-file': undefined }) },
    /^fail starts-with-settings: .*cert-file and key-file are not set$/,
  ],
  'a name to listen on': [
    { a: env({ 'listen-client-urls': 'https://m1.example.test:2379' }) },
    /^fail starts-with-settings: .*binds only to an IP address.*$/,
  ],
  'a name to listen on for peers': [
    { a: env({ 'listen-peer-urls': 'https://m1.example.test:2380' }) },
    /^fail starts-with-settings: .*binds only to an IP address.*$/,
  ],
  'a CA file that is missing': [
    { a: env({ 'trusted-ca-file': 'absent.crt' }) },
    /^fail files-load-as-saved: .*trusted-ca-file: there is no file 'absent.crt'$/,
  ],
  'a missing file that etcd never opens': [
    {
      a: env({
        'listen-client-urls': 'http://127.0.0.1:2379',
        'cert-file': undefined,
        'key-file': undefined,
        'trusted-ca-file': 'absent.crt',
      }),
    },
    '',
  ],
  'a word that YAML 1.1 takes for false': [
    { a: `${configFile(SOUND)}proxy: off\nenable-pprof: yes\n` },
    /^fail starts-with-settings: .*'proxy' has to be text. Put quotes around it$/,
  ],
  'a number whose variable is not set': [
    { a: unit(`${started()} --snapshot-count=\${COUNT}`) },
    /^fail starts-with-settings: .*snapshot-count: '' is not a whole number$/,
  ],
  'an empty variable': [{ a: env({ 'snapshot-count': '' }) }, ''],
  'a negative count': [{ a: env({ 'max-wals': -1 }) }, /^fail starts-with-settings: .*cannot be negative$/],
  'a token key of another kind': [
    { a: env({ 'auth-token': 'jwt,priv-key=peer.key,sign-method=RS256' }) },
    /^fail files-load-as-saved: .*holds no RSA key in PEM, which RS256 needs$/,
  ],
  'client certificates without a CA file': [
    { a: env({ 'trusted-ca-file': undefined }) },
    /^needs names-client-address: needs --ca FILE: m1 sets no trusted-ca-file.*$/,
  ],
  'a revoked certificate': [
    { a: env({ 'peer-crl-file': 'crl' }), crl: revoke([member.serialHex], authority) },
    /^fail not-revoked: .*$/,
  ],
  'a revocation list in PEM': [{ a: env({ 'peer-crl-file': 'crl' }), crl: pemList }, ''],
  'a revocation list in PEM for etcd 3.6': [
    { a: pod({ image: 'etcd:3.6.5-0', args: flags({ 'peer-crl-file': 'crl' }) }), crl: pemList },
    /^fail files-load-as-saved: .*etcd 3.6 reads only.*$/,
  ],
  'a certificate about to expire': [
    { a: env(), ...pair('peer', certificate({ validDays: [-1, 9] })) },
    /^warn not-about-to-expire: .*peer.crt: CN=m1 expires in 8 days.*$/,
  ],
  'a comment after a value': [
    { a: env({ 'peer-cert-file': 'peer.crt # renewed' }) },
    /^warn environment-file-is-plain: .*a:7: systemd keeps the comment.*$/,
  ],
  'a variable in a value': [
    { a: `STEM=peer\n${env({ 'peer-cert-file': '${STEM}.crt' })}` },
    /^warn environment-file-is-plain: .*expands no variable.*$/,
  ],
  'a file that exports everything': [
    { a: env({ name: 'm1 # first' }).replace(/^ETCD/gm, 'export ETCD') },
    '',
  ],
  'a comment after a value, read by systemd': [
    {
      a: unit('EnvironmentFile=/etc/b\nExecStart=/usr/bin/etcd'),
      b: env({ 'peer-cert-file': 'peer.crt # renewed' }),
    },
    /^fail files-load-as-saved: .*no file 'peer.crt # renewed'\nwarn environment-file-is-plain: .*$/,
  ],
  'a misspelt variable': [
    { a: `${env()}ETCD_PEER_CRL=crl\n` },
    /^warn settings-take-effect: .*Did you mean 'ETCD_PEER_CRL_FILE'\?$/,
  ],
  'variables beside a configuration file': [
    { a: 'ETCD_CONFIG_FILE=b\nETCD_PEER_CRL_FILE=crl\n', b: configFile(SOUND) },
    /^warn settings-take-effect: .*and so peer-crl-file.*$/,
  ],
  'plain URLs beside certificates': [
    { a: env({ 'listen-client-urls': 'http://127.0.0.1:2379' }) },
    /^warn settings-take-effect: .*no URL of listen-client-urls uses TLS$/,
  ],
  'TLS only for clients': [
    {
      a: environmentFile(
        Object.fromEntries(Object.entries(SOUND).filter(([flag]) => !/peer|initial/.test(flag))),
      ),
    },
    '',
  ],
  'certificates that etcd makes itself': [
    { a: env({ 'peer-cert-file': undefined, 'peer-key-file': undefined, 'peer-auto-tls': true }) },
    '',
  ],
  "the machine's CAs": [{ a: env({ 'peer-trusted-ca-file': undefined }) }, '', { ca: ['peer-ca.crt'] }],
  'a lone member that does not listen where it is advertised': [
    { a: env({ 'listen-peer-urls': 'https://127.0.0.1:2390' }) },
    /^warn listens-where-dialled: .*$/,
  ],
});
