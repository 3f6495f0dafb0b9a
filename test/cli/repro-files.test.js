import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { createAuthority, issue } from '../../dist/fakes/certificate-authority/authority.js';
import { splitCommand } from '../../dist/harness/support/shell-words.js';
import { loadCatalogue } from '../../dist/library/catalogue.js';
import { loadReproductions } from '../../dist/library/repro/load.js';
import { writeTemplate } from '../../dist/library/repro/template.js';
import { kubeproof, reportOf, scratch } from '../support/cli.js';

const authority = createAuthority();
const certificate = (name) => issue({ commonName: name, entries: [`DNS:${name}`] }, authority).pem;
const FILES = {
  'ca.crt': authority.pem,
  'a.crt': certificate('a.example'),
  'b.crt': certificate('b.example'),
};

const moduleOf = (fields) => `export default { suite: 'tls', title: 'A bug', ${fields} };`;
const NEEDS_A = `run: ({ certificate, check }) => check(certificate.subject === 'CN=a.example', 'a', 'another')`;

describe('reproductions in files', { concurrency: 2 }, () => {
  test('--new writes one that works where kubeproof is not installed, and replaces nothing', async (t) => {
    const cwd = scratch(t, { 'package.json': '{ "type": "commonjs" }' });
    const create = () => kubeproof(['repro', '--new', 'tls', 'bug.js'], { cwd });
    assert.equal((await create()).code, 0);
    const { code, stdout, stderr } = await kubeproof(['repro', 'bug.js'], { cwd });
    assert.match(
      stdout,
      /with expired: the bug is there\n {2}FAIL .* repro\/tls\/bug [^]*the bug is not there/,
    );
    assert.deepEqual([code, stderr], [0, '']);
    assert.match((await create()).stderr, /exists already/);
  });

  test('there is a template for each kind of target', async (t) => {
    const folder = scratch(t);
    const labels = (await loadCatalogue()).map(({ label }) => label);
    for (const label of labels)
      await writeTemplate(
        label,
        join(folder, label.replace(':', '-') + (label === 'csi:explore' ? '.json' : '.js')),
      );
    const loaded = await loadReproductions(folder);
    assert.deepEqual(
      new Set(loaded.map(({ name, defect }) => defect && name)),
      new Set(labels.map((label) => label.replace(':', '-'))),
    );
  });

  test('one takes a target and --bisect, and a mistake in it is never the bug', async (t) => {
    const cwd = scratch(t, {
      ...FILES,
      'bug.js': moduleOf(`settings: { ca: 'ca.crt' }, ${NEEDS_A}`),
      'typo.js': moduleOf(`settings: { ca: 'ca.crt' }, ${NEEDS_A.replace('.subject', '.subjet')}`),
    });
    const codeOf = async (...words) => (await kubeproof(['repro', ...words], { cwd })).code;
    assert.equal(await codeOf('--cert', 'a.crt', 'bug.js'), 0);
    assert.equal(await codeOf('./bug.js', '--bisect', '--cert', 'b.crt'), 1);
    assert.equal(await codeOf('typo.js', '--bisect', '--cert', 'b.crt'), 125);
    assert.equal(await codeOf('absent.js', '--bisect', '--cert', 'b.crt'), 128);
  });

  test('a folder is a regression suite, with a result for each bug', async (t) => {
    const cwd = scratch(t, {
      ...FILES,
      'proxy.yaml': 'apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmod: a',
      'kubeproof.yaml':
        'targets:\n- { suite: tls, name: edge, cert: b.crt, ca: ca.crt }\n- { suite: kube-proxy, check: proxy.yaml }',
      'known.txt': 'open',
      '_helper.js': 'export const unused = 1;',
      'back.js': moduleOf(
        `url: 'https://github.com/acme/edge/issues/7', cause: 'A reason.', impact: 'outage', ${NEEDS_A}`,
      ),
      'open.cjs': `module.exports = { suite: 'kube-proxy', title: 'Open', scenarios: ['kube-proxy/check/known-fields'] };`,
    });
    mkdirSync(join(cwd, 'old'));
    writeFileSync(
      join(cwd, 'old/fixed.mjs'),
      moduleOf(`settings: { cert: '../a.crt', ca: '../ca.crt' }, ${NEEDS_A}`),
    );
    const words = [
      'repro',
      '.',
      '--config=kubeproof.yaml',
      '--known-failures=known.txt',
      '--junit=junit.xml',
    ];
    const { code, report, result } = await reportOf(words, { cwd });
    assert.deepEqual(
      report.results.map(({ id, target, status }) => `${id} ${target} ${status}`),
      ['repro/tls/edge-7 edge fail', 'repro/tls/fixed fixed pass', 'repro/kube-proxy/open kube-proxy known'],
    );
    const { impact, source, rerun } = result('repro/tls/edge-7');
    assert.deepEqual([code, impact, source.url], [1, 'outage', 'https://github.com/acme/edge/issues/7']);
    assert.match(readFileSync(join(cwd, 'junit.xml'), 'utf8'), /A reason\./);
    const again = await reportOf(splitCommand(rerun).slice(1), { cwd });
    assert.deepEqual([again.report.results.length, again.code], [1, 1]);
    writeFileSync(join(cwd, 'report.json'), JSON.stringify(report));
    assert.equal((await kubeproof(['report', 'report.json', '--html=report.html'], { cwd })).code, 1);
    assert.ok(existsSync(join(cwd, 'report.html')));
  });

  test('a mistake in a file is refused with its cause', async (t) => {
    const mistakes = [
      ['export const bug = {};', /must export a reproduction/],
      ['', /must export a reproduction/],
      [Buffer.from(`// Zoë\n${moduleOf("cause: 'Zoë'")}`, 'latin1'), /bug\.js:2: .*save it as UTF-8/],
      [Buffer.from(`\ufeff${moduleOf('run() {}')}`, 'utf16le'), /bug\.js:1: .*save it as UTF-8/],
      ['export default {\n  suite: "tls"\n  title: 1 };', /bug\.js:3: Unexpected identifier/],
      ['\nexport default missing;', /bug\.js:2: missing is not defined/],
      [moduleOf(''), /either 'run' or 'scenarios'/],
      [moduleOf('run() {}, causes: 1'), /unknown key 'causes'.*'cause'/],
      [moduleOf(`run() {}, suite: 'tsl'`), /Did you mean 'tls'/],
      [moduleOf(`run() {}, defect: 'expird'`), /no defect 'expird'.*'expired'/],
      [moduleOf(`run() {}, settings: { hosts: 'a' }`), /in 'settings', there is no option 'hosts'/],
      [moduleOf(`run() {}, needs: ['Probe']`), /does not go with the suite tls/],
      [moduleOf(`scenarios: ['tls/certificate/names-host']`), /Did you mean 'tls\/certificate\/names-hosts'/],
      [`const a = { suite: 'tls', title: '', run() {} };\nexport default [a, a];`, /both have the name bug/],
    ];
    for (const [text, message] of mistakes)
      await assert.rejects(loadReproductions(scratch(t, { 'bug.js': text })), message);
    await assert.rejects(loadReproductions(scratch(t, { 'a.yaml': 'a: b' })), /holds no reproduction/);
    await assert.rejects(loadReproductions(scratch(t, { 'a.json': '{ "kind": "csi-seq' })), /a\.json:1/);
  });
});
