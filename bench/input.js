// Usage: node bench/input.js [PART]. Time and peak memory of refusing input past each limit, and of reading input just below it.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { COMMAND } from './measure.js';

const MIB = 2 ** 20;
const MOST = { seconds: 2, megabytes: 300 };

const built = (module) => new URL(`../dist/${module}.js`, import.meta.url).href;

/** The module of each kind's reader, and the call that reads `file`. */
const READERS = {
  secrets: ['suites/csi/input-files', 'readSecrets(file)'],
  data: ['harness/input/data-file', 'readDataDocuments(file)'],
  config: ['library/config-file', 'readConfig(file)'],
  'kube-proxy': ['harness/input/component-config', "readObjects(file, 'Service')"],
  replay: ['suites/csi/explore/replay-file', 'readReplayFile(file)'],
  'known failures': ['harness/runner/known-failures', 'readKnownFailures(file)'],
  report: ['reports/saved/read', 'readReport(file)'],
  PEM: ['harness/x509/files', 'parseCertificates(readFileSync(file), file)'],
  nft: ['suites/nft/inputs', `readInputs({ files: [file], command: [] })`],
};

/** These run the whole command, since their limits are met in several places. The memory is that of its largest process. */
const COMMANDS = {
  certificate: (file) => ['tls', '--cert', file, '--ca', file],
  etcd: (file) => ['tls', '--cluster', file],
  ruleset: (file) => ['nft', file],
};

const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('');
const keys = (count) => lines(count, (n) => `key${n}: value`);
const deep = '['.repeat(100_000);
const doubling = `k0: &k0 a\n${lines(40, (n) => `k${n + 1}: &k${n + 1} [*k${n}, *k${n}]`)}`;
const unit = (body) => `[Service]\n${body}\n`;
const service = (n) => `---\napiVersion: v1\nkind: Service\nmetadata:\n  name: s${n}`;

async function report(count) {
  const { render, reportWith, result } = await import('../test/reports/support.js');
  const log = ['a line of the log of a driver, '.repeat(20)];
  return render(
    'json',
    reportWith(Array.from({ length: count }, (_, n) => result(`csi/a/${n}`, 'fail', { log }))),
  );
}

async function certificates(count) {
  const { createAuthority } = await import('../dist/fakes/certificate-authority/authority.js');
  return createAuthority().pem.repeat(count);
}

const PAST = [
  ['secrets', '17 MiB', () => 'a'.repeat(17 * MIB)],
  ['secrets', 'a list of 14 MiB', () => '- a\n'.repeat(3.5 * MIB)],
  ['secrets', 'a list of 14 MiB on one line', () => `a: [${'a,'.repeat(7 * MIB)}]`],
  ['secrets', '16 MiB of CRLF', () => '\r\n'.repeat(8 * MIB)],
  ['secrets', 'one quoted value of 15 MiB', () => `key: "${'v'.repeat(15 * MIB)}"`],
  [
    'data',
    'aliases that double after the longest quoted value',
    () => `a: "${'v'.repeat(2.9 * MIB)}"\n${doubling}`,
  ],
  ['secrets', '45,000 keys', () => keys(45_000)],
  ['config', 'YAML nested 100,000 deep', () => `a: ${deep}`],
  ['config', 'JSON nested 100,000 deep', () => deep],
  ['config', 'a JSON list of 14 MiB', () => `[${'1,'.repeat(7 * MIB)}]`],
  ['config', 'aliases that double 40 times', () => doubling],
  ['data', 'deep nesting after the most values', () => `a: [${'a,'.repeat(99_000)}${'['.repeat(200)}`],
  ['data', 'aliases that double after the most values', () => `a: [${'a,'.repeat(99_000)}]\n${doubling}`],
  ['replay', '15,000 steps', () => `format: 1\nkind: csi-sequence\nsteps:\n${'- do: list\n'.repeat(15_000)}`],
  ['known failures', '14 MiB of patterns', () => 'a\n'.repeat(7 * MIB)],
  ['report', '65 MiB', () => ' '.repeat(65 * MIB)],
  ['report', 'a list of 63 MiB', () => `[${'1,'.repeat(31.5 * MIB)}]`],
  ['report', 'deep nesting after 50 MiB', async () => `[${await report(50_000)},${deep}`],
  ['PEM', '20,000 certificates', () => certificates(20_000)],
  ['certificate', '20,000 certificates', () => certificates(20_000)],
  ['certificate', '17 MiB', () => 'a'.repeat(17 * MIB)],
  ['certificate', '15 MiB of empty blocks', () => '-----BEGIN A-----\n-----END A-----\n'.repeat(450_000)],
  [
    'certificate',
    'a block of 15 million lines',
    () => `-----BEGIN A-----${'\n'.repeat(15e6)}-----END A-----\n`,
  ],
  ['certificate', '15 MiB of DER', () => Buffer.alloc(15 * MIB, Buffer.from('3003020100', 'hex'))],
  ['etcd', '2 MiB of variables', () => 'ETCD_NAME=a\n'.repeat(180_000)],
  ['etcd', 'variables that double 40 times', () => `ETCD_A=a\n${'ETCD_A=$ETCD_A$ETCD_A\n'.repeat(40)}`],
  [
    'etcd',
    'a unit that repeats a long variable',
    () => unit(`Environment=A=${'a'.repeat(1e5)}\nExecStart=etcd${' $A'.repeat(1e5)}`),
  ],
  ['etcd', '40,000 URLs', () => `ETCD_LISTEN_PEER_URLS=${'https://127.0.0.1:1,'.repeat(40_000)}`],
  ['etcd', 'a script of 1 MB', () => `etcd${' --a'.repeat(250_000)}`],
  ['etcd', 'aliases that double 40 times', () => `name: a\n${doubling}`],
  ['ruleset', 'a million empty includes', () => 'include "./none/*"\n'.repeat(1e6)],
  ['ruleset', 'a million different empty includes', () => lines(1e6, (n) => `include "${n}*.none"`)],
  ['ruleset', 'a million includes of an empty file', () => 'include "/dev/null"\n'.repeat(1e6)],
  [
    'ruleset',
    'defines that double 40 times',
    () =>
      `define d0 = 1\n${lines(40, (n) => `define d${n + 1} = { $d${n}, $d${n} }`)}add rule t c mark $d40\n`,
  ],
  ['nft', '30 million signs', () => ','.repeat(30e6)],
  ['nft', 'deep nesting after 7 million tokens', () => '1,'.repeat(3.5e6) + '{'.repeat(200)],
  ['nft', '33 MiB', () => '#'.repeat(33 * MIB)],
];

const BELOW = [
  ['secrets', '1,000 keys of 16,000 characters', () => lines(1000, (n) => `k${n}: ${'v'.repeat(16_000)}`)],
  ['secrets', 'one quoted value of 2.9 MiB', () => `key: "${'v'.repeat(2.9 * MIB)}"`],
  ['data', '49,000 keys', () => keys(49_000)],
  ['data', '30,000 aliases', () => `a: &a b\nc:\n${'- *a\n'.repeat(30_000)}`],
  ['data', 'a JSON list of 99,000', () => `[${'1,'.repeat(99_000)}]`],
  ['kube-proxy', '11,000 objects', () => lines(11_000, service)],
  ['replay', '1,000 steps', () => `format: 1\nkind: csi-sequence\nsteps:\n${'- do: list\n'.repeat(1000)}`],
  ['known failures', '10,000 patterns', () => lines(10_000, (n) => `csi/a/${n}`)],
  ['report', '60,000 results', () => report(60_000)],
  ['nft', '7 million tokens, counted and not parsed', () => '1,'.repeat(3.5e6)],
  ['PEM', '1,000 certificates', () => certificates(1000)],
];

function read(kind, file) {
  const [module, call] = READERS[kind];
  const program = `
    import { readFileSync } from 'node:fs';
    import * as reader from '${built(module)}';
    const file = process.argv[1];
    let refusal;
    try { reader.${call}; } catch (error) { refusal = error.message.replaceAll(file, 'FILE'); }
    const { userCPUTime, systemCPUTime } = process.resourceUsage();
    const peak = /VmHWM:\\s*(\\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1];
    console.log(JSON.stringify({ refusal, megabytes: peak * 1024e-6, cpu: (userCPUTime + systemCPUTime) / 1e6 }));`;
  const start = performance.now();
  const { stdout } = spawnSync(process.execPath, ['--input-type=module', '-e', program, file], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  return { ...JSON.parse(stdout), seconds: (performance.now() - start) / 1000 };
}

function runCommand(kind, file) {
  const log = `${file}.usage`;
  const note = `process.on('exit', () => process.getBuiltinModule('fs').appendFileSync(${JSON.stringify(log)},
    JSON.stringify([process.cpuUsage(), process.getBuiltinModule('fs').readFileSync('/proc/self/status', 'utf8')]) + '\\n'));`;
  const env = { ...process.env, NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(note)}` };
  writeFileSync(log, '');
  const start = performance.now();
  const { stdout, stderr } = spawnSync(process.execPath, [COMMAND, ...COMMANDS[kind](file)], { env });
  const seconds = (performance.now() - start) / 1000;
  const processes = readFileSync(log, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  return {
    seconds,
    refusal: /.*(limit of|than) \d.*/
      .exec((String(stderr) + String(stdout)).replace(/\n +/g, ' '))?.[0]
      .replaceAll(file, 'FILE'),
    cpu: processes.reduce((sum, [{ user, system }]) => sum + (user + system) / 1e6, 0),
    megabytes: Math.max(...processes.map(([, status]) => /VmHWM:\s*(\d+)/.exec(status)[1] * 1024e-6)),
  };
}

const folder = mkdtempSync(join(tmpdir(), 'kp-bench-'));
try {
  for (const row of [...PAST, ...BELOW]) {
    const [kind, what, content] = row;
    const label = [kind, what].join(', ');
    if (!label.includes(process.argv[2] ?? '')) continue;
    writeFileSync(join(folder, 'input'), await content());
    const { refusal, seconds, cpu, megabytes } = (kind in COMMANDS ? runCommand : read)(
      kind,
      join(folder, 'input'),
    );
    const holds = PAST.includes(row)
      ? /(limit of|than) \d/.test(refusal) && seconds <= MOST.seconds && megabytes <= MOST.megabytes
      : refusal === undefined;
    if (!holds) process.exitCode = 1;
    const figures = `${seconds.toFixed(2)} s (${cpu.toFixed(2)} s of CPU), ${Math.round(megabytes)} MB`;
    console.log(`${holds ? '' : 'MISSED '}${label}: ${figures}: ${refusal ?? 'read'}`);
  }
} finally {
  rmSync(folder, { recursive: true });
}
