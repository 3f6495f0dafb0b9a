import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { resolveUnder } from '../../../dist/harness/sandbox/resolve-under.js';
import { scratch } from '../../support/cli.js';

test('links are followed within the root, and never out of it', (t) => {
  const root = scratch(t);
  mkdirSync(join(root, 'a/b'), { recursive: true });
  const links = { absolute: '/a/b', 'a/relative': 'b', upwards: '../../a', ours: '/etc', loop: '/loop' };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name));
  const resolved = (path) => resolveUnder(root, path)?.slice(root.length);
  assert.equal(resolved('/absolute'), '/a/b');
  assert.equal(resolved('/absolute/..'), '/a');
  assert.equal(resolved('/upwards/relative/'), '/a/b');
  for (const path of ['/ours', '/loop', '/a/missing']) assert.equal(resolved(path), undefined);
});
