import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { test } from 'node:test';
import fc from 'fast-check';
import { Redactor } from '../../../dist/harness/secrets/redactor.js';
import { anyLeak, encoders } from './encoders.js';

function redactorOf(...secrets) {
  const redactor = new Redactor();
  for (const secret of secrets) redactor.add(secret);
  return redactor;
}

const PASSWORD = 'Tr0ub4dor&3xyzzy';

void test('of a secret in any encoding, wrapped anywhere, only the encoding’s own frame stays', () => {
  const property = fc.property(anyLeak, ({ secret, printed }) => {
    const shown = redactorOf(secret).text(`before ${printed} after`).replaceAll('\n', '');
    // A Basic header keeps its user name, and base64 a character that the secret shares with its neighbour.
    assert.match(shown, /^before (?:[^]{0,8})\[redacted\](?:[^]{0,7}) after$/);
  });
  fc.assert(property, { seed: 12, numRuns: 1000 });
});

void test('a short secret is hidden as a word, and in every encoding', () => {
  const redactor = redactorOf('s3&cr');
  for (const [name, encode] of Object.entries(encoders))
    assert.match(redactor.text(`pw ${encode('s3&cr')} end`), /\[redacted\]/, name);
  assert.equal(redactorOf('pass').text('pass: it passes the bypass'), '[redacted]: it passes the bypass');
});

void test('a secret is hidden in part', () => {
  const redactor = redactorOf(PASSWORD);
  assert.equal(redactor.text('got Tr0ub4…'), 'got [redacted]…');
  assert.equal(redactor.text('…or&3xyzzy is wrong'), '…[redacted] is wrong');
  assert.deepEqual(redactor.clean({ log: ['I01 pw=Tr0ub4do', 'I02 r&3xyzzy', 'I03 done'] }).log, [
    'I01 pw=[redacted]',
    'I02 [redacted]',
    'I03 done',
  ]);
});

void test('one short line, one setting, one JSON field and the password of a URL are hidden', () => {
  const cases = [
    ['first line of it\nq7z\nlast line of it', 'q7z'],
    ['[default]\nuser = bob\npassword = "x9y"\n', 'x9y'],
    ['{\n  "auth": { "pin": 4711, "word": "a\\u0026b" }\n}', '4711'],
    ['{"auth":{"word":"a\\u0026b"}}', 'a&b'],
    ['postgres://bob:x9y@db.example/app', 'x9y'],
  ];
  for (const [secret, part] of cases)
    assert.equal(redactorOf(secret).text(`{ saw ${part} }`), '{ saw [redacted] }', secret);
});

void test('a text is redacted before it is cut', () => {
  const { message } = redactorOf(PASSWORD).clean({ message: `${'.'.repeat(3996)}${PASSWORD}` });
  assert.match(message, /\.\[red… \(6 more characters\)$/);
});

void test('a secret that is added later counts from then on', () => {
  const redactor = redactorOf('another secret');
  assert.equal(redactor.text(PASSWORD), PASSWORD);
  redactor.add(PASSWORD);
  assert.equal(redactor.text(PASSWORD), '[redacted]');
});

void test('ordinary words as secrets leave IDs, statuses, field names and our own words alone', () => {
  const redactor = redactorOf(
    'pass',
    'outage',
    'admin',
    'csi',
    'volume',
    'password',
    'redacted',
    'durationMs',
    '',
  );
  const result = {
    id: 'csi/volume/pass',
    status: 'pass',
    impact: 'outage',
    causes: ['csi/volume/admin'],
    message: "blocked by csi/volume/admin, and it holds the secret 'password'",
    steps: [{ durationMs: 1, input: { secrets: '[redacted]' } }],
    rerun: 'kubeproof csi --only csi/volume/pass --seed 1',
  };
  assert.deepEqual(redactor.clean(result), result);
});

void test('a secret is not spared for standing in one of our phrases', () => {
  const text = "it holds the secret 'hunter2hunter2', and the secret 'admin' is wrong";
  assert.equal(
    redactorOf('hunter2hunter2', 'admin').text(text),
    "it holds the secret '[redacted]', and the secret '[redacted]' is wrong",
  );
});

void test('passwords among the words of a launched command are secrets, and paths are not', () => {
  const redactor = new Redactor();
  const command = ['env', 'API_TOKEN=t0k3n', 'driver', '--db-password', 'hunter2', '--secret=/etc/secret'];
  redactor.addTarget({ command });
  assert.equal(
    redactor.text(command.join(' ')),
    'env API_TOKEN=[redacted] driver --db-password [redacted] --secret=/etc/secret',
  );
});

const pemOf = (kind, options, type) =>
  generateKeyPairSync(kind, options).privateKey.export({ type, format: 'pem' });
const KEYS = [
  pemOf('rsa', { modulusLength: 1024 }, 'pkcs1'),
  pemOf('ec', { namedCurve: 'P-256' }, 'sec1'),
  pemOf('ed25519', {}, 'pkcs8'),
];

function assertKeyless(shown, pem) {
  for (const line of pem.split('\n').filter((text) => /^[^-]{4}/.test(text)))
    assert.ok(!shown.includes(line.slice(0, 12)), `${line} is in ${shown}`);
}

void test('a private key is hidden wherever an excerpt starts or ends, and with a prefix on each line', () => {
  const styles = [(line) => line, (line) => `I0102 main.go:7] ${line}`, (line) => `{"msg":"${line}","v":1}`];
  for (const pem of KEYS) {
    for (const style of styles) {
      const lines = ['starting', ...pem.trim().split('\n'), 'it ended'].map(style);
      for (let from = 0; from < lines.length; from++) {
        for (let to = from + 2; to <= lines.length; to++)
          assertKeyless(new Redactor().clean({ log: lines.slice(from, to) }).log.join('\n'), pem);
      }
      const { log } = new Redactor().clean({ log: lines });
      assert.deepEqual([log.length, log[0], log[2]], [3, lines[0], lines.at(-1)]);
    }
  }
});

void test('a private key is hidden when it is escaped, or in base64 as a kubeconfig has it', () => {
  for (const name of ['json', 'JSON twice', 'URL', 'form', 'base64', 'HTML, decimal'])
    assert.match(new Redactor().text(encoders[name](KEYS[1])), /^.{0,3}\[redacted\].{0,6}$/, name);
});

void test('digests and paths are not taken for lines of a key', () => {
  const text = `sha256:${'0123456789abcdef'.repeat(4)} ${'/var/lib/Kubelet'.repeat(4)}`;
  assert.equal(new Redactor().text(text), text);
});
