// What every suite does with a command after `--`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { kubeproof } from '../support/cli.js';

async function refusalOf(args) {
  const { code, stdout, stderr } = await kubeproof(args);
  assert.deepEqual([code, stdout], [2, '']);
  return stderr;
}

for (const suite of ['nft', 'tls', 'registrar', 'kube-proxy']) {
  test(`${suite} refuses a missing program before any scenario`, async () => {
    assert.match(
      await refusalOf([suite, '--', './absent']),
      /cannot run \.\/absent: there is no such program/,
    );
  });
}

for (const [line, meant] of [
  ['nft -- true {clustr}', 'cluster'],
  ['nft -- true {server} --config={kubecnfig}', 'kubeconfig'],
  ['csi -- true --endpoint={endpont}', 'endpoint'],
  ['tls -- true {inventroy}', 'inventory'],
  ['kube-proxy -- true --config={confg}', 'config'],
]) {
  test(`the misspelt placeholder is refused in: ${line}`, async () => {
    assert.match(await refusalOf(line.split(' ')), new RegExp(`Did you mean '${meant}'`));
  });
}
