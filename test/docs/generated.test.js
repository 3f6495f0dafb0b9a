import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { loadCatalogue, scenarioIds } from '../../dist/library/catalogue.js';
import { SANITY_SPECS } from '../../dist/suites/csi/sanity-table.js';
import { generatedPages } from '../../scripts/docs/pages.js';
import { built } from '../support/cli.js';

test('the generated pages are current', async () => {
  for (const [name, text] of Object.entries(await generatedPages()))
    assert.ok(
      readFileSync(built(`../docs/generated/${name}`), 'utf8') === text,
      `docs/generated/${name} is out of date: run npm run docs`,
    );
});

test("each of csi-sanity's 96 specs maps to scenarios that exist", async () => {
  const ids = scenarioIds(await loadCatalogue(['csi']));
  assert.equal(SANITY_SPECS.length, 96);
  assert.deepEqual(
    SANITY_SPECS.filter(([, own]) => own.length === 0 || own.some((id) => !ids.includes(id))),
    [],
  );
});
