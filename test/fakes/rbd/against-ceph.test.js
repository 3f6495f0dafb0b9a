// Every command that real Ceph can run with no kernel module, on both, in the same order.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { spawnGroup } from '../../../dist/harness/process/launch.js';
import { runCommand } from '../../../dist/harness/process/run-command.js';
import { splitCommand } from '../../../dist/harness/support/shell-words.js';
import { pollUntil } from '../../../dist/harness/support/wait.js';
import { withoutNamespaces } from '../../support/cli.js';
import { startRealCeph, withoutCeph } from './real-ceph.js';
import { CLUSTER, fakeCluster, KEY, LOGIN, MONITOR } from './support.js';

const DEAD = '127.0.0.1:9';
const WRONG_KEY = KEY.replace(/.{4}==$/, 'AAAA==');

const linesOf = (text) => text.trim().split(/\n\s*/);

const IMAGES = linesOf(`
  --version
  ls
  ls --format json
  ls nopool
  create kube/a --size 8
  create kube/a --size 8
  create nopool/a --size 8
  create kube/b
  create kube/b -s x
  create b --pool kube -s 1G --image-format 2 --image-feature layering
  create --image c -p kube -s 1500K --image-feature ''
  create kube/d -s 1 --image-feature bogus
  create kube/d -s 1 --image-format 3
  create plain -s 12345K --image-feature exclusive-lock,layering
  list kube
  ls -p kube --format=json
  info kube/a
  info a --pool kube --format json
  info kube/b
  info kube/c
  info plain
  info kube/missing
  info
  status kube/a
  status kube/a --format json
  status kube/missing
  status nopool/a
  resize kube/a -s 16
  resize kube/a -s 16
  resize kube/a -s 4
  resize kube/a -s 4 --allow-shrink
  resize kube/a -s 8 --no-progress
  resize kube/missing -s 4
  rm kube/c
  remove kube/c
  rm plain --no-progress
  ls --bogus
  ls --size 1
  ls a b
  ls --format yaml
  ls --format
  unmap /dev/rbd99
  device unmap kube/a
  unmap
`);

const LOCKS = linesOf(`
  lock ls kube/a
  lock ls kube/a --format json
  lock add kube/a
  lock add kube/a one
  lock add kube/a one
  lock add kube/a two --shared tag
  lock list a --pool kube
  lock list kube/a --format json
  lock add kube/b first --shared tag
  lock ls kube/b
  lock add kube/b second-lock --shared tag
  lock add kube/b third
  lock add kube/b third --shared other
  lock ls kube/b
  lock rm kube/a
  lock rm kube/a one
  lock rm kube/a one client.1
  lock rm kube/a one junk
  lock remove kube/a one '{holder} '
  lock remove kube/a one {holder}
  lock ls kube/a
  lock ls kube/missing
`);

const WATCHED = ['status kube/a', 'status kube/a --format json', 'rm kube/a'];

const LOGINS = linesOf(`
  --id kube -m ${MONITOR} -k keyring
  --id kube -m ${MONITOR} -k keyring --key=
  --name client.kube --mon_host ${MONITOR} --keyfile key
  --id kube -m ${MONITOR} -k missing
  --id kube -m ${MONITOR} --key=${WRONG_KEY}
  --id kube -m ${MONITOR} --key=junk
  --id nobody -m ${MONITOR} --key=${KEY}
  --id kube -m 127.0.0.1 --key=${KEY}
  --id kube -m ${DEAD},${MONITOR} --key=${KEY}
  --id kube -m '${MONITOR};${DEAD}' --key=${KEY}
  --id kube -m ${DEAD} --key=${KEY} -c impatient.conf
`);

/** Leaves out what differs between two runs of real Ceph too. */
function comparable({ code, stdout, stderr }) {
  return {
    code,
    stdout: stdout
      .replace(/\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}/g, 'TIME')
      .replace(/(\tid: |"id":"|rbd_data\.)[0-9a-f]{8,}/g, '$1ID')
      .replace(/(client\.|:0\/|cookie=|"client":|"cookie":)\d+/g, '$1N')
      .replace(/(Address|:0\/N) +$/gm, '$1')
      .replace(/(?<=version 16\.2\.)\d+ \(\w+\)/, 'N'),
    // The library's log lines have a time, and can land in the middle of another line.
    stderr: stderr
      .replace(/\d{4}-\d\d-\d\dT.*\n/g, '')
      .replace(/\r.*?(?=\r)/g, '')
      .replaceAll('\n', ''),
  };
}

test('the fake rbd answers as real Ceph does', { skip: withoutCeph || withoutNamespaces }, async (t) => {
  const { ceph, workspace, addNode, defer } = fakeCluster(t, { connectTimeoutMs: 1 });
  const files = {
    keyring: `[client.other]\n\tkey = ${WRONG_KEY}\n[client.kube]\n\tkey = ${KEY}\n`,
    key: KEY,
    'client.conf': '[global]\nkeyring = /dev/null\n',
    'impatient.conf': '[global]\nkeyring = /dev/null\nclient mount timeout = 1\n',
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(workspace, name), text);
  const { enter } = await startRealCeph(workspace, defer, CLUSTER);
  const realCommand = (line) =>
    enter(['env', '-C', workspace, 'CEPH_CONF=client.conf', 'rbd', ...splitCommand(line)]);
  const real = (line) => runCommand(realCommand(line), { timeoutMs: 120_000 });
  const { run: fake } = await addNode();

  async function answerOf(rbd, line) {
    if (!line.includes('{holder}')) return comparable(await rbd(line));
    const [{ locker }] = JSON.parse((await rbd(`lock ls kube/a --format json ${LOGIN}`)).stdout);
    return comparable(await rbd(line.replace('{holder}', locker)));
  }
  const compare = (name, line) =>
    t.test(name, async () => assert.deepEqual(await answerOf(fake, line), await answerOf(real, line)));

  for (const line of [...IMAGES, ...LOCKS]) await compare(line, `${line} ${LOGIN}`);
  for (const login of LOGINS) await compare(login.replace(/AQ\S+/, 'KEY'), `ls kube ${login}`);

  // It watches until its input ends.
  const watcher = await spawnGroup(realCommand(`watch kube/a ${LOGIN}`), ['pipe', 'ignore', 'ignore']);
  defer(() => watcher.kill());
  const isWatched = async () => (await real(`status kube/a ${LOGIN}`)).stdout.includes('watcher=');
  assert.ok(await pollUntil(isWatched, { timeoutMs: 120_000 }));
  ceph.watch(ceph.image('kube', 'a'), ceph.newClient('127.0.0.1'));
  for (const line of WATCHED) await compare(`watched: ${line}`, `${line} ${LOGIN}`);
});
