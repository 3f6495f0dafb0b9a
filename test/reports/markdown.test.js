import assert from 'node:assert/strict';
import { test } from 'node:test';
import { marked } from 'marked';
import { everyStatus, forAnyText, render, reportSaying, reportWith, result } from './support.js';

const tagsOf = (report) =>
  marked
    .parse(render('markdown', report))
    .match(/<\w+/g)
    .filter((tag) => tag !== '<code');

void test('the summary has the verdict, the failures before the rest, and what was not run', () => {
  const summary = render('markdown', reportWith(everyStatus()));
  assert.match(summary, /^## kubeproof: nonconformant\n\n1 rule is broken\./);
  assert.match(summary, /\| csi \| `disk\.example\.com` \| 1\.2\.3 \| 1 \| 1 \| 1 \| 1 \| 2 \| 0 \|/);
  assert.match(summary, /fail: `csi\/a\/fails`[^]*warn: `csi\/a\/warns`[^]*\| known \| csi\/b\/is-known/);
  assert.match(summary, /\| 1 \| yes \| this machine lacks loop devices \|\n\| 1 \| no \|/);
});

void test('no text adds or removes an element', () => {
  const plain = tagsOf(reportSaying('plain'));
  forAnyText((text) => assert.deepEqual(tagsOf(reportSaying(`x${text}`)), plain));
});

void test("it stays within GitHub's limit, and says so", () => {
  const log = Array.from({ length: 40 }, () => 'é'.repeat(4000));
  const results = Array.from({ length: 40 }, (_, index) => result(`csi/a/${index}`, 'fail', { log }));
  const summary = render('markdown', reportWith(results));
  assert.ok(Buffer.byteLength(summary) < 2 ** 20);
  assert.match(summary, /too long for a job page\.\n$/);
});
