import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseAddress } from '../../../dist/harness/x509/address.js';

for (const [text, host, port] of [
  ['Etcd1.example.test.', 'Etcd1.example.test.'],
  ['etcd1:2380', 'etcd1', 2380],
  ['https://user@etcd1:2379/health?x', 'etcd1', 2379],
  ['2001:DB8:0::1', '2001:db8::1'],
  ['[::1]:2380', '::1', 2380],
  ['https://[fe80::1%25eth0]:2380', 'fe80::1', 2380],
  ['::ffff:10.0.0.1', '10.0.0.1'],
  ['010.0.0.1', '010.0.0.1'],
  ['bücher.example', 'xn--bcher-kva.example'],
]) {
  test(`${text} is the host ${host}`, () => {
    const address = parseAddress(text);
    assert.deepEqual([address.host, address.port], [host, port]);
  });
}

for (const text of ['', 'a b', 'etcd1:port', 'etcd1:70000', '[etcd1]', '10.0.0.0/8', 'https://', '1:2:3']) {
  test(`'${text}' is no address`, () => assert.throws(() => parseAddress(text), /is not a name/));
}
