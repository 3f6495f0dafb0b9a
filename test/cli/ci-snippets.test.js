import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { built, scratch } from '../support/cli.js';

const page = readFileSync(built('../docs/ci.md'), 'utf8');
const [github, gitlab] = [...page.matchAll(/^```yaml\n([^]*?)^```/gm)].map(([, text]) => parse(text));
const scripts = {
  GitHub: Object.values(github.jobs).map(({ steps }) => steps.map(({ run = '' }) => run)),
  GitLab: [gitlab.conformance.script, gitlab.verdict.script],
};

for (const [service, jobs] of Object.entries(scripts)) {
  void test(`the kubeproof commands for ${service} leave a failure to the merge`, (t) => {
    const cwd = scratch(t, {
      'kubeproof.yaml': 'suite: kube-proxy\ncheck: proxy.yaml\nnode-ip: 192.0.2.1\nstrict: true',
      'proxy.yaml': 'apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmod: a',
    });
    mkdirSync(join(cwd, 'bin'));
    symlinkSync(built('cli/main.js'), join(cwd, 'bin/kubeproof'));
    const PATH = [join(cwd, 'bin'), dirname(process.execPath), process.env.PATH].join(':');
    const [run, merge] = jobs.map((lines) => /kubeproof (run|report) .*/.exec(lines.join('\n'))[0]);
    const exitOf = (line, CI_NODE_INDEX = '') => {
      const env = { PATH, CI_NODE_INDEX, CI_NODE_TOTAL: '2', GITHUB_STEP_SUMMARY: 'summary.md' };
      return spawnSync('sh', ['-ec', line.replaceAll('${{ matrix.shard }}', CI_NODE_INDEX)], { cwd, env })
        .status;
    };
    assert.deepEqual([exitOf(run, '1'), exitOf(run, '2'), exitOf(merge)], [0, 0, 1]);
    assert.match(readFileSync(join(cwd, 'report.html'), 'utf8'), /<h1>nonconformant/);
  });
}
