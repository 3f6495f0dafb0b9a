// node bench/nft.js [--against BUILD], as root: a user namespace cannot load 10,000 elements in one batch.
// It exits 1 if a role takes over 5 s, or a file longer than with the build in that folder.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { runTool } from '../dist/harness/process/run-command.js';
import { mockFirewall } from '../dist/fakes/nft/node-firewall.js';
import { timeCommand } from './limits.js';
import { measure, print } from './measure.js';

const { against } = parseArgs({ options: { against: { type: 'string' } } }).values;

const address = (index) => `10.${(index >> 16) & 255}.${(index >> 8) & 255}.${index & 255}`;
const list = (count, element) => Array.from({ length: count }, (_, index) => element(index)).join(',\n');
const table = (body) => `flush ruleset\ntable ip t {\n${body}\n}\n`;

const SHAPES = {
  'named set': (count) => table(`set s { type ipv4_addr; elements = { ${list(count, address)} }; }`),
  'DNAT map': (count) =>
    table(`chain c {
      type nat hook prerouting priority -100;
      tcp dport 80 dnat to numgen inc mod ${count} map { ${list(count, (key) => `${key} : ${address(key)}`)} }
    }`),
};

const FIREWALLS = [
  ['a sound firewall', /^conformant/m, mockFirewall({ defects: [], variations: ['worker-firewall'] }).text],
  [
    'one that drops all',
    /^nonconformant/m,
    `table inet t {\n${['input', 'forward', 'output'].map((hook) => `chain ${hook} { type filter hook ${hook} priority 0; policy drop; }`).join('\n')}\n}\n`,
  ],
];

const folder = mkdtempSync(join(tmpdir(), 'kp-bench-'));
const file = join(folder, 'ruleset.nft');

const check = ['nft', file, '--strict', '--require-all'];

try {
  writeFileSync(file, SHAPES['DNAT map'](6));
  await timeCommand('one small file', check, { against, runs: 21 });
  for (const [label, verdict, text] of FIREWALLS) {
    writeFileSync(file, text);
    for (const role of ['control-plane', 'worker'])
      await timeCommand(`${label}, --role ${role}`, ['nft', file, '--role', role], { verdict, seconds: 5 });
  }
  for (const [shape, ruleset] of Object.entries(SHAPES)) {
    const medians = [];
    for (const count of [10_000, 100_000]) {
      writeFileSync(file, ruleset(count));
      const alone = await measure(() =>
        runTool(['unshare', '--net', 'nft', '-f', file], { timeoutMs: 600_000 }),
      );
      print(`${shape} of ${count}, nft -f`, alone);
      const checked = await timeCommand(`${shape} of ${count}, kubeproof`, check, { against });
      console.log(`  ${(checked.medianMs / alone.medianMs).toFixed(1)} times nft -f`);
      medians.push(checked.medianMs);
    }
    console.log(`  ten times the elements take ${(medians[1] / medians[0]).toFixed(1)} times as long`);
  }
} finally {
  rmSync(folder, { recursive: true });
}
