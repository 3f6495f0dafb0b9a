// One run of the whole suite as a new user starts it, which takes too long to make twice.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { reportOf, scratch, withoutRoot } from '../../support/cli.js';
import { scripted } from './drivers.js';

test('a whole run', { skip: withoutRoot }, async (t) => {
  const folder = scratch(t);
  const [log, junit, state] = ['empty', 'out.xml', 'state'].map((name) => join(folder, name));
  const recordsEmptyFields = `({ rpc, request, fs }, next) => {
    const optional = { ControllerUnpublishVolume: 'nodeId', NodeGetVolumeStats: 'stagingTargetPath', NodeExpandVolume: 'stagingTargetPath', NodeGetVolumeHealth: 'stagingTargetPath volumePublishPath' }[rpc] ?? '';
    for (const [key, value] of Object.entries(request))
      if (value === '' && /^name$|Id$|Path$/.test(key) && !optional.includes(key) && !rpc.includes('List')) fs.appendFileSync('${log}', rpc + ' ' + key + '\\n');
    return next();
  }`;
  const driver = [...scripted(recordsEmptyFields), `--state=${state}`];
  const { code, ids } = await reportOf(['csi', '--strict', '--junit', junit, '--', ...driver]);

  await t.test('needs no other option for a driver that reads CSI_ENDPOINT', () => {
    assert.deepEqual([code, ids('fail')], [0, []]);
    assert.match(readFileSync(junit, 'utf8'), /failures="0" errors="0"/);
  });

  await t.test('leaves no data', () => assert.deepEqual(readdirSync(join(state, 'data')), []));

  await t.test('sends an empty ID or path only to a copy of the driver', () => {
    assert.equal(existsSync(log) && readFileSync(log, 'utf8'), false);
    assert.ok(ids('pass').includes('csi/unpublish/missing-target-path'));
  });
});
