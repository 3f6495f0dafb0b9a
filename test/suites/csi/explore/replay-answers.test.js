import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { readReplayFile, readReplays } from '../../../../dist/suites/csi/explore/replay-file.js';
import { kubeproof, scratch, withoutNamespaces } from '../../../support/cli.js';

// Format 2, as users have it. Never change it.
const STORED = fileURLToPath(new URL('format-2.json', import.meta.url));

const create = { do: 'create', volume: 'A' };
const call = (rpc, more) => ({ do: 'call', rpc, expect: 'OK', ...more });
const fileOf = (t, steps, more) =>
  join(
    scratch(t, { 'f.json': JSON.stringify({ format: 2, kind: 'csi-sequence', steps, ...more }) }),
    'f.json',
  );

test(
  'a stored file of format 2 holds on the sound mock, and not on its defect',
  { skip: withoutNamespaces },
  async () => {
    const { code, stdout } = await kubeproof(['repro', STORED]);
    assert.match(
      stdout,
      /^every-answer: Every form[^]*from ListSnapshots\s+in step 12, but saw[^]*sound mock: the bug is not/,
    );
    assert.equal(code, 0);
  },
);

test('its settings apply under those that are given', (t) => {
  const { replays: _, ...settings } = readReplays([STORED], {
    size: 1024,
    parameter: { zone: 'a' },
    fsType: 'xfs',
  });
  assert.deepEqual(settings, {
    size: 1024,
    accessType: 'mount',
    parameter: { tier: 'fast', zone: 'a' },
    replayRuns: 1,
  });
  assert.throws(() => readReplays([STORED, fileOf(t, [create])], {}), /different settings/);
});

test('a wrong code is the bug, and a set-up that fails is not', { skip: withoutNamespaces }, async (t) => {
  const repro = (...steps) => kubeproof(['repro', fileOf(t, [create, ...steps])]);
  const [wrong, broken] = await Promise.all([
    repro({ do: 'delete', volume: 'A', expect: 'NOT_FOUND' }),
    repro({ do: 'call', rpc: 'ControllerGetVolume', request: { volumeId: '{missing}' } }, call('Probe')),
  ]);
  assert.match(wrong.stdout, /Expected NOT_FOUND from DeleteVolume in step 2, but saw OK/);
  assert.match(broken.stdout, /cannot tell: .*set-up failed in step 2.*NOT_FOUND/);
  assert.deepEqual([wrong.code, broken.code], [1, 2]);
});

test('a mistake is refused with its step and its cause', (t) => {
  const mistakes = [
    [
      { ...create, volume: 'B', expect: 'NotFound' },
      /step 2: 'expect.code' must be a gRPC code.*'NOT_FOUND'/,
    ],
    [{ ...create, volume: 'B', expect: null }, /'expect.code' must be a gRPC code/],
    [{ do: 'read', volume: 'A', expect: 'INTERNAL' }, /can only expect OK/],
    [call('Probe', { expect: { reply: { redy: true } } }), /'redy' is no field of ProbeResponse.*'ready'/],
    [
      call('GetCapacity', { expect: { reply: { availableCapacity: { atLeast: 'much' } } } }),
      /'atLeast' must be/,
    ],
    [call('GetPluginInfo', { expect: { reply: { name: { atLeast: 1 } } } }), /'name' must be text/],
    [call('DeleteVolum'), /Did you mean 'DeleteVolume'/],
    [call('DeleteVolume', { request: { volume_id: '{A}' } }), /Did you mean 'volumeId'/],
    [call('DeleteVolume', { request: { volumeId: '{B}' } }), /there is no \{B\}/],
    [call('DeleteVolume', { request: { volumeId: '{A}0' } }), /'volumeId' must be a placeholder/],
    [call('DeleteVolume', { volume: 'B' }), /there is no volume B/],
    [call('DeleteVolume', { request: { volumeId: 'vol-1' } }), /'volumeId' must be a placeholder/],
    [
      call('NodeUnpublishVolume', { volume: 'A', request: { targetPath: '{A.path}/..' } }),
      /must be a placeholder/,
    ],
    [call('Probe', { expect: undefined }), /needs a step with 'expect'/],
    [call('Probe'), /need "format": 2/, { format: 1 }],
    [{ do: 'list' }, /'settings' needs "format": 2/, { format: 1, settings: {} }],
    [{ do: 'list' }, /'settings' has the unknown key 'nodeExec'/, { settings: { nodeExec: 'true' } }],
    [{ do: 'list' }, /'size': 'large' is not a size/, { settings: { size: 'large' } }],
  ];
  for (const [step, message, more] of mistakes)
    assert.throws(() => readReplayFile(fileOf(t, [create, step], more)), message);
});
