// node main.js FOLDER ESTALE|EIO|hang: a FUSE file system that fails each request with that error, or answers none.
// It prints `mounted`, and `asked` for each request that it leaves waiting. Its end leaves a dead mount.
import { execFileSync } from 'node:child_process';
import { openSync, readSync, writeSync } from 'node:fs';
import { constants } from 'node:os';

/** The numbers of FUSE's requests. FORGET, INTERRUPT and BATCH_FORGET get no reply. */
const INIT = 26;
const UNANSWERED = [2, 36, 42];

/** Protocol 7.22, with no features, and writes of one page. */
const INIT_REPLY = Buffer.from(Uint32Array.of(7, 22, 0, 0, 0, 4096).buffer);

const [folder, symptom] = process.argv.slice(2) as [string, 'ESTALE' | 'EIO' | 'hang'];
const device = openSync('/dev/fuse', 'r+');
const options = 'fd=3,rootmode=40000,user_id=0,group_id=0,allow_other';
execFileSync('mount', ['-i', '-n', '-c', '-t', 'fuse', '-o', options, 'failing', folder], {
  stdio: ['ignore', 'inherit', 'inherit', device],
});
writeSync(1, 'mounted\n');

const request = Buffer.alloc(2 ** 17);

function reply(errno: number, body = Buffer.alloc(0)): void {
  const header = Buffer.from(Int32Array.of(16 + body.length, -errno).buffer);
  writeSync(device, Buffer.concat([header, request.subarray(8, 16), body]));
}

// Once the folder is unmounted, reading fails, and that ends the program.
while (readSync(device, request) > 0) {
  const opcode = request.readUInt32LE(4);
  if (opcode === INIT) reply(0, INIT_REPLY);
  else if (symptom === 'hang') writeSync(1, 'asked\n');
  else if (!UNANSWERED.includes(opcode)) reply(constants.errno[symptom]);
}
