import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { test } from 'node:test';
import { createAuthority, issue } from '../../../dist/fakes/certificate-authority/authority.js';
import { UsageError } from '../../../dist/harness/model/outcomes.js';
import { findProgram } from '../../../dist/harness/process/run-command.js';
import { seededRandom } from '../../../dist/harness/support/random.js';
import { isKeyOf } from '../../../dist/harness/x509/certificate.js';
import { leafFirst, parseCertificates, parsePrivateKey } from '../../../dist/harness/x509/files.js';
import { verifyCertificate } from '../../../dist/harness/x509/verify.js';
import { scratch } from '../../support/cli.js';

const root = createAuthority({ commonName: 'root' });
const middle = createAuthority({ commonName: 'middle', permitted: ['DNS:a', 'IP:10.0.0.0/8'] }, root);
const leaf = issue(
  { commonName: 'leaf', entries: ['DNS:a', 'IP:10.0.0.1'], extendedUsages: ['serverAuth'] },
  middle,
);
const certificates = (content) => parseCertificates(Buffer.from(content), 'file');
const privateKey = (content) => parsePrivateKey(Buffer.from(content), 'file');
const refusal = (pattern) => (error) => error instanceof UsageError && pattern.test(error.message);

const SAVED = {
  CRLF: leaf.pem.replaceAll('\n', '\r\n'),
  'a byte-order mark': `\uFEFF${leaf.pem}`,
  'UTF-16': Buffer.from(`\uFEFF${leaf.pem}`, 'utf16le'),
  'text around it': `0 s:CN = leaf\n${leaf.pem}---\nDone`,
  indentation: leaf.pem.replace(/^/gm, '    '),
  'the leaf last': root.pem + middle.pem + leaf.pem,
  'no line end between blocks': middle.pem.trim() + leaf.pem.trim(),
  'a key before it': leaf.keyPem + leaf.pem,
  DER: leaf.der,
  'DER and a line end': Buffer.concat([leaf.der, Buffer.from('\n')]),
  'a DER bundle': Buffer.concat([middle.der, leaf.der]),
  base64: Buffer.from(leaf.pem).toString('base64'),
};

for (const [form, content] of Object.entries(SAVED)) {
  test(`the leaf is found in a file with ${form}`, () =>
    assert.deepEqual(leafFirst(certificates(content))[0].der, leaf.der));
}

const rsa = generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey;

for (const [type, key] of Object.entries({ pkcs8: leaf.key, sec1: leaf.key, pkcs1: rsa })) {
  test(`a ${type} key is read from PEM and DER, and refused when encrypted`, () => {
    const [certificate] = certificates(issue({ commonName: 'own', key }).der);
    for (const format of ['pem', 'der'])
      assert.ok(isKeyOf(certificate, privateKey(key.export({ type, format }))));
    for (const format of type === 'pkcs8' ? ['pem', 'der'] : ['pem']) {
      const encrypted = key.export({ type, format, cipher: 'aes-256-cbc', passphrase: 'throwaway' });
      assert.throws(() => privateKey(encrypted), refusal(/encrypted key/));
    }
  });
}

for (const [content, message] of [
  ['', /file is empty/],
  ['hello', /holds no certificate in PEM or DER/],
  [leaf.keyPem, /holds no certificate, but a private key$/],
  [leaf.pem.slice(0, 200), /truncated: its CERTIFICATE block has no END line/],
  [leaf.der.subarray(0, 200), /truncated after 200 of \d+ bytes/],
  [leaf.pem.split('\n').toSpliced(3, 1).join('\n'), /damaged: it is truncated/],
]) {
  test(`bad input is named: ${message.source}`, () =>
    assert.throws(() => certificates(content), refusal(message)));
}

test('a damaged certificate gets a verdict or a message, never a crash', () => {
  const random = seededRandom('damage');
  const [roots, sound] = [certificates(root.der), [leaf.der, middle.der]];
  for (let round = 0; round < 400; round++) {
    const damaged = Buffer.concat(sound);
    const at = random.below(damaged.length);
    damaged[at] ^= 1 + random.below(255);
    try {
      verifyCertificate(certificates(damaged), { roots, usages: ['serverAuth'], hosts: ['a'] });
    } catch (error) {
      assert.ok(error instanceof UsageError, `byte ${at}: ${error.stack}`);
    }
  }
});

test(
  "OpenSSL's requests and RSA-PSS signatures",
  { skip: !findProgram('openssl') && 'needs openssl' },
  (t) => {
    const cwd = scratch(t, { key: rsa.export({ type: 'pkcs8', format: 'pem' }) });
    const request = (flags) =>
      execFileSync('openssl', `req -new -key key -subj /CN=pss ${flags}`.split(' '), { cwd, stdio: 'pipe' });
    for (const form of ['PEM', 'DER'])
      assert.throws(() => certificates(request(`-outform ${form}`)), refusal(/signing request/));

    const roots = certificates(request('-x509'));
    const refusals = (salt) => {
      const signed = request(
        `-x509 -addext subjectAltName=DNS:a -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:${salt}`,
      );
      return verifyCertificate(certificates(signed), { roots, usages: ['serverAuth'] }).map(
        ({ kind }) => kind,
      );
    };
    assert.deepEqual([refusals(32), refusals(40)], [[], ['chain']]);
  },
);
