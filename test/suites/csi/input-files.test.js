import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { readParameters, readSecrets } from '../../../dist/suites/csi/input-files.js';
import { scratch } from '../../support/cli.js';

const fileOf = (t, content) => join(scratch(t, { 'in.yaml': content }), 'in.yaml');

test('parameters stay the text that was written, however the file was saved', (t) => {
  const text = 'zone: 007\nratio: 1.10\nencrypted: true\nowner: José\nnone:\n';
  const expected = { zone: '007', ratio: '1.10', encrypted: 'true', owner: 'José', none: '' };
  for (const content of [
    text,
    `\uFEFF${text.replaceAll('\n', '\r\n')}`,
    Buffer.from(`\uFEFF${text}`, 'utf16le'),
    Buffer.from(text, 'latin1'),
    JSON.stringify(expected, null, '\t'),
  ])
    assert.deepEqual(readParameters(fileOf(t, content)), expected);
});

test("a StorageClass gives its parameters, without the orchestrator's own", (t) => {
  const manifest =
    'apiVersion: storage.k8s.io/v1\nkind: StorageClass\nparameters:\n  tier: fast\n  csi.storage.k8s.io/fstype: xfs\n';
  assert.deepEqual(readParameters(fileOf(t, manifest)), { tier: 'fast' });
});

test("secrets are a mapping, a Secret, or csi-sanity's sections", (t) => {
  assert.deepEqual(readSecrets(fileOf(t, 'key: 0123\n')), { '*': { key: '0123' } });
  const manifest = 'apiVersion: v1\nkind: Secret\ndata:\n  a: b25l\nstringData:\n  b: two\n';
  assert.deepEqual(readSecrets(fileOf(t, manifest)), { '*': { a: 'one', b: 'two' } });
  const sections =
    'shared: &all\n  key: one\nCreateVolumeSecret: *all\nNodeStageVolumeSecret:\n  key: two\nNodeExpandVolumeSecret:\n  key: three\n';
  const { CreateVolume, NodeStageVolume, NodeExpandVolume, DeleteVolume } = readSecrets(fileOf(t, sections));
  assert.deepEqual(
    [CreateVolume, NodeStageVolume, NodeExpandVolume, DeleteVolume],
    [{ key: 'one' }, { key: 'two' }, { key: 'three' }, undefined],
  );
});

test('a wrong file is refused with its line, and no value', (t) => {
  assert.throws(
    () => readSecrets(fileOf(t, '\nCreateVolumeSecrets:\n  key: hunter2\n')),
    /in\.yaml:3: 'CreateVolumeSecrets' is no section.*CreateVolumeSecret\b/,
  );
  assert.throws(
    () => readParameters(fileOf(t, 'a: 1\nkey: [hunter2]\n')),
    /in\.yaml:2: 'key' must have one plain value$/,
  );
  assert.throws(() => readParameters(fileOf(t, 'key=value\n')), /in\.yaml:1: expected a mapping/);
});
