// One real monitor and one OSD in memory, on a network of their own.
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { launch } from '../../../dist/harness/process/launch.js';
import { findProgram, runTool } from '../../../dist/harness/process/run-command.js';
import { Host } from '../../../dist/harness/sandbox/host.js';

const absent = ['rbd', 'ceph', 'ceph-mon', 'ceph-osd', 'monmaptool'].find((name) => !findProgram(name));
export const withoutCeph = absent !== undefined && `needs ${absent}: see .ci/packages/volumes`;

const settings = (folder, fsid, monitor) => `[global]
fsid = ${fsid}
mon host = v1:${monitor}
public addr = 127.0.0.1
run dir = ${folder}
crash dir = ${folder}
log file = ${folder}/$name.log
admin socket = ""
keyring = ${folder}/all.keyring
mon data = ${folder}/mon
mon cluster log to file = false
mon data avail crit = 0
paxos propose interval = 0.05
osd data = ${folder}/osd
osd objectstore = memstore
osd pool default size = 1
osd crush chooseleaf type = 0
ms bind msgr2 = false
`;

const entry = (name, key, caps) => `[${name}]\nkey = ${key}\n${caps.map((cap) => `caps ${cap}\n`).join('')}`;
const EVERYTHING = ['mon = "allow *"', 'osd = "allow *"', 'mgr = "allow *"'];

/** Takes the options of the fake cluster. `enter` gives the command that runs a client beside it. */
export async function startRealCeph(folder, defer, { monitors: [monitor], pools, users }) {
  const host = await Host.create({ ownUsers: true });
  defer(() => host.close());
  const fsid = randomUUID();
  const config = join(folder, 'ceph.conf');
  writeFileSync(config, settings(folder, fsid, monitor));
  const names = ['mon.', 'osd.0', 'client.admin'].map((name) => [name, Object.values(users)[0]]);
  const clients = Object.entries(users).map(([user, key]) => [`client.${user}`, key]);
  const keyring = join(folder, 'all.keyring');
  writeFileSync(keyring, [...names, ...clients].map(([name, key]) => entry(name, key, EVERYTHING)).join(''));
  for (const name of ['mon', 'osd']) mkdirSync(join(folder, name));

  const configured = (program, ...args) => host.enter([program, '-c', config, ...args]);
  const run = (...command) => runTool(configured(...command), { timeoutMs: 180_000 });
  const serve = async (...command) => {
    const daemon = await launch(configured(...command, '-f'));
    defer(() => daemon.kill());
  };
  const map = join(folder, 'monmap');
  await run('monmaptool', '--create', '--fsid', fsid, '--addv', 'a', `[v1:${monitor}]`, map);
  await run('ceph-mon', '-i', 'a', '--mkfs', '--monmap', map, '--keyring', keyring);
  await serve('ceph-mon', '-i', 'a');
  const osd = randomUUID();
  await run('ceph', 'osd', 'create', osd);
  await run('ceph-osd', '-i', '0', '--mkfs', '--osd-uuid', osd);
  await serve('ceph-osd', '-i', '0');
  for (const pool of pools) await run('ceph', 'osd', 'pool', 'create', pool, '1');
  // It answers once the OSD serves the pool.
  for (const pool of pools) await run('rbd', 'ls', pool);
  return { enter: (command) => host.enter(command) };
}
