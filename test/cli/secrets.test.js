import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { GrpcChannel } from '../../dist/harness/grpc/channel.js';
import { parseEndpoint } from '../../dist/harness/grpc/endpoint.js';
import { CSI_METHODS } from '../../dist/harness/protocol/csi.js';
import { pollUntil } from '../../dist/harness/support/wait.js';
import { runSuite, startFake } from '../../dist/library/index.js';
import { JournalSecrets } from '../../dist/suites/csi/journal/secrets.js';
import { secretsIn } from '../../dist/testbed/cluster/manifests.js';
import { anyLeak, encoders } from '../harness/secrets/encoders.js';
import { launchedMock } from '../suites/csi/drivers.js';
import { kubeproof, scratch, startKubeproof } from '../support/cli.js';

const DRIVER = [process.execPath, fileURLToPath(new URL('leaky-driver.js', import.meta.url))];
const FILES = ['tap', 'junit', 'json', 'html', 'markdown'];
const DEADLINE = { timeoutMs: 30_000 };
const PASSWORD = 'Tr0ub4dor&3xyzzy';
const PEM = generateKeyPairSync('rsa', { modulusLength: 2048 })
  .privateKey.export({
    type: 'pkcs8',
    format: 'pem',
  })
  .toString();

/** The six formats of a run on a driver that has these secrets and says these texts. */
async function runLeaking(t, secrets, texts) {
  const cwd = scratch(t, { 'secrets.json': JSON.stringify(secrets), 'texts.json': JSON.stringify(texts) });
  const { stdout, stderr } = await kubeproof(
    [
      'csi',
      '--verbose',
      '--secrets=secrets.json',
      '--only=csi/create-volume/creates,csi/secrets/not-in-*',
      ...FILES.map((format) => `--${format}=${format}`),
      '--',
      ...DRIVER,
      join(cwd, 'texts.json'),
    ],
    { cwd },
  );
  const files = FILES.map((format) => [format, readFileSync(join(cwd, format), 'utf8')]);
  return { terminal: stdout + stderr, ...Object.fromEntries(files) };
}

/** A text's letters and digits, without those that a format's own escapes add. */
const essence = (text) => text.replace(/\\+n|&(?:amp|lt|gt|quot|#39);/g, '').replace(/[^a-z\d]/gi, '');

/** No 12 characters in a row of what was printed. A frame, such as a user name in base64, is shorter. */
function assertAbsent(printed, shown, where) {
  const [wanted, all] = [essence(printed), essence(shown)];
  for (let at = 0; at + 12 <= wanted.length; at++)
    assert.ok(!all.includes(wanted.slice(at, at + 12)), `${where} shows ${wanted.slice(at, at + 12)}`);
}

const leakStatuses = ({ json }) =>
  JSON.parse(json)
    .results.filter(({ id }) => id.startsWith('csi/secrets/not-in-'))
    .map(({ status }) => status);

void test('random secrets in a log, an error and a reply reach none of the six formats', async (t) => {
  const property = fc.asyncProperty(fc.array(anyLeak, { minLength: 12, maxLength: 12 }), async (leaks) => {
    const secrets = Object.fromEntries(leaks.map(({ secret }, index) => [`password${index}`, secret]));
    const texts = leaks.map(({ printed }) => printed);
    const outputs = await runLeaking(t, secrets, texts);
    for (const [format, shown] of Object.entries(outputs)) {
      assert.match(shown, /\(0\) .*\[redacted\]/, `${format} quotes the driver`);
      for (const text of texts) assertAbsent(text, shown, format);
    }
    assert.deepEqual(leakStatuses(outputs), ['warn', 'warn']);
  });
  await fc.assert(property, { seed: 12, numRuns: 4, endOnFailure: true });
});

for (const encoding of ['JSON from Go', 'Basic, two bytes on']) {
  void test(`a password in ${encoding} is a finding, and is not shown`, async (t) => {
    const printed = encoders[encoding](PASSWORD);
    const outputs = await runLeaking(t, { password: PASSWORD }, [printed]);
    assert.deepEqual(leakStatuses(outputs), ['warn', 'warn']);
    for (const [format, shown] of Object.entries(outputs)) assertAbsent(printed, shown, format);
  });
}

void test("a private key in a driver's log is hidden, although the excerpt cuts it", async (t) => {
  const outputs = await runLeaking(t, { password: PASSWORD }, ['first', PEM, 'between', PEM]);
  assert.deepEqual(leakStatuses(outputs), ['pass', 'pass']);
  for (const [format, shown] of Object.entries(outputs)) assertAbsent(PEM, shown, format);
});

void test('a private key in the wrong place is in no error and no report', async (t) => {
  const authority = await startFake('tls-endpoint');
  t.after(authority.stop);
  const cwd = scratch(t, { 'k.pem': PEM, 'c.pem': readFileSync(authority.ca) });
  const commands = [
    ['tls', '--cert=c.pem', '--ca=c.pem', `--key=${PEM}`],
    ['tls', '--ca=c.pem', `--cert=${PEM}`],
    ['tls', '--cert=c.pem', '--ca=c.pem', '--key', PEM],
    ['tls', PEM],
    ['tls', '--cluster=k.pem'],
    ['nft', 'k.pem'],
    ['kube-proxy', '--check=k.pem'],
    ['run', '--config=k.pem'],
    ['run', 'tls', '--known-failures=k.pem'],
    ['report', 'k.pem'],
  ];
  for (const args of commands) {
    const { code, stdout, stderr } = await kubeproof(args, { cwd });
    assert.notEqual(code, 0);
    assertAbsent(PEM.replace(/-----.*/g, ''), stdout + stderr, args.join(' ').slice(0, 30));
  }
});

void test("the library's rejections and results hold no secret", async (t) => {
  const outcome = await runSuite('tls', { cert: PEM, ca: PEM }).catch((error) => error);
  assert.match(inspect(outcome, { depth: 9 }), /\[redacted\]/);
  assertAbsent(PEM, inspect(outcome, { depth: 9 }), 'the rejection');

  const folder = scratch(t, {
    's.json': JSON.stringify({ password: PASSWORD }),
    't.json': `["${PASSWORD}"]`,
  });
  const results = [];
  await runSuite('csi', {
    secrets: join(folder, 's.json'),
    only: ['csi/create-volume/creates'],
    command: [...DRIVER, join(folder, 't.json'), '--api-token=f3Kq9ZpL0aVx7TbN2m'],
    onResult: (result) => results.push(result),
  });
  assert.match(results[0].message, /\(0\) \[redacted\]/);
  assert.match(results[0].rerun, /--api-token=\[redacted\]/);
  assertAbsent(PASSWORD, JSON.stringify(results), 'onResult');
});

void test('a fake that leaks to its caller prints neither a secret nor a command for CI', async (t) => {
  const defects = ['secret-in-error', 'logs-requests', 'logs-basic-header'].map((name) => `--defect=${name}`);
  const { child, output, ended } = startKubeproof(['fake', 'csi-driver', ...defects]);
  t.after(() => child.kill() && ended);
  await pollUntil(() => output.stdout.includes('\n'), DEADLINE);
  const channel = new GrpcChannel(parseEndpoint(JSON.parse(output.stdout.split('\n')[0]).endpoint));
  t.after(() => channel.close());
  const secrets = { password: PASSWORD };
  const answer = await channel.call(CSI_METHODS.CreateVolume, { secrets }, DEADLINE);
  assert.ok(answer.message.includes(PASSWORD));
  await channel.call(CSI_METHODS.NodePublishVolume, { volumeId: '##[error]', secrets }, DEADLINE);
  assert.ok(await pollUntil(() => output.stdout.split('"type":"log"').length === 3, DEADLINE));
  for (const printed of [PASSWORD, encoders['Basic, two bytes on'](PASSWORD)])
    assertAbsent(printed, output.stdout, 'an event');
  assert.doesNotMatch(output.stdout, /##\[/);
});

void test('the fake rbd does not repeat a key that it was given', async (t) => {
  const key = 'AQBvaBFZAAAAABAA9VHgwCg3rWn8fMaX8KL01A==';
  const rbd = await startFake('rbd', { user: { admin: key } });
  t.after(rbd.stop);
  assert.deepEqual(rbd.users, { admin: '[redacted]' });
  const { code, stderr } = await kubeproof(['fake', 'rbd', `--user=${key}`]);
  assert.equal(code, 2);
  assertAbsent(key, stderr, 'the error');
});

test('a password in a parameter is in no report, and the name of a Secret is', async (t) => {
  const parameters = {
    adminPassword: PASSWORD,
    server: 'nfs://admin:0ther-Pa55word@filer',
    secretName: 'backend-login',
  };
  const storageClass = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', parameters };
  const cwd = scratch(t, { 'class.json': JSON.stringify(storageClass) });
  const flags = [
    '--parameters=class.json',
    '--parameter=apiToken=thirdS3cret9',
    '--only=csi/create-volume/creates',
  ];
  const { stdout } = await kubeproof(
    [
      'csi',
      '--verbose',
      ...flags,
      ...FILES.map((format) => `--${format}=${format}`),
      ...launchedMock('--defect=create-fails'),
    ],
    { cwd },
  );
  for (const text of [stdout, ...FILES.map((format) => readFileSync(join(cwd, format), 'utf8'))])
    assert.doesNotMatch(text, /Tr0ub4dor|Pa55word|thirdS3cret9/);
  assert.match(stdout, /backend-login/);
});

test("the passwords in a deployment's classes are secrets", () => {
  const object = {
    kind: 'StorageClass',
    parameters: { adminPassword: PASSWORD, pool: 'fast' },
    mountOptions: ['vers=3', 'password=0ther'],
  };
  assert.deepEqual(secretsIn([{ object }]), [PASSWORD, '0ther']);
});

test('the journal holds neither a secret ID nor a password of --other-parameter', () => {
  const settings = {
    inputs: {},
    parameter: { secretId: 'r0le-S3cret' },
    otherParameter: { password: PASSWORD },
  };
  const request = { parameters: { secretId: 'r0le-S3cret', password: PASSWORD } };
  const secrets = new JournalSecrets(settings);
  const stored = secrets.hide(request);
  assert.deepEqual(stored.parameters, {
    secretId: '{{--parameter secretId}}',
    password: '{{--other-parameter password}}',
  });
  assert.deepEqual(secrets.reveal(stored), request);
});
