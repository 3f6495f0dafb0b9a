import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { reportOf, scratch } from '../../support/cli.js';

const ID = 'csi/identity/probe';

function runListing(t, entry, ...flags) {
  const list = join(scratch(t, { list: entry }), 'list');
  return reportOf(['run', 'csi:driver', '--only', ID, '--known-failures', list, ...flags]);
}

test('a listed scenario that passes fails the run, unless it fails only sometimes', async (t) => {
  assert.equal((await runListing(t, ID)).code, 1);
  const { code, result } = await runListing(t, `sometimes ${ID} # under load`);
  assert.deepEqual([code, result(ID).status], [0, 'pass']);
});

test('a failure that is listed as coming sometimes is known', async (t) => {
  const { code, result } = await runListing(t, `sometimes ${ID}`, '--defect=probe-fails');
  assert.deepEqual([code, result(ID).status], [0, 'known']);
});
