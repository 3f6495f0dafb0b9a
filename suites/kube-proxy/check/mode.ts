import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { NodeIPs } from '../../../fakes/kube-proxy/logic/node-ips.js';
import { configDefects, sampleConfigMap } from '../../../fakes/kube-proxy/sample-config.js';
import { needsOption, Violation } from '../../../harness/model/outcomes.js';
import type { Finding } from '../../../harness/model/result.js';
import { scenario, type Scenario } from '../../../harness/model/scenario.js';
import type { Mode } from '../../../harness/model/suite.js';
import type { ProxySettings } from '../options.js';
import { configApi, startUp } from '../sources.js';

/** What kube-proxy would make of a configuration on one node. */
export interface Answers {
  mode: string;
  nodeIPs: NodeIPs;
  hasNodeAddresses: boolean;
  lacksPodCIDRs: boolean;
  releaseNote?: string;
  fatal: Finding[];
  familyWarnings: Finding[];
  nodePortWarnings: Finding[];
  unknownFields: Finding[];
}

function expectNone(what: string, findings: Finding[]): void {
  if (findings.length === 0) return;
  const seen = findings.map(({ message }) => message).join('; ');
  throw new Violation(`no ${what}`, seen, { message: `kube-proxy would give a ${what}: ${seen}`, findings });
}

const scenarios: Scenario<Answers>[] = [
  scenario({
    id: 'kube-proxy/check/starts',
    title: 'kube-proxy starts with this configuration on this node',
    source: startUp('checkBadIPConfig'),
    impact: 'outage',
    consequence: 'kube-proxy exits at each start, and no Service works on the node.',
    advice: "Give the setting that the message names a value in the node's primary IP family.",
    catches: ['config-pod-cidr-of-other-family'],
    run({ fatal, lacksPodCIDRs, nodeIPs, releaseNote }) {
      expectNone('fatal error', fatal);
      if (lacksPodCIDRs) throw needsOption('--pod-cidr or --node, since detectLocalMode is NodeCIDR');
      const addresses = `primary family ${nodeIPs.primary}, node IPs ${nodeIPs.IPv4} and ${nodeIPs.IPv6}`;
      return releaseNote ? `${addresses}; ${releaseNote}` : addresses;
    },
  }),
  scenario({
    id: 'kube-proxy/check/ip-families',
    title: "Each setting with addresses has one of the node's primary IP family",
    level: 'should',
    source: startUp('checkBadIPConfig'),
    impact: 'outage',
    consequence: "What the setting controls does not work for the node's primary IP family.",
    advice: "Add a value of the node's primary family to each setting that the message names.",
    catches: ['config-cluster-cidr-of-other-family'],
    run: ({ familyWarnings }) => expectNone('warning', familyWarnings),
  }),
  scenario({
    id: 'kube-proxy/check/node-port-addresses',
    title: 'nodePortAddresses limits NodePorts in each family that is in use',
    level: 'should',
    source: startUp('checkBadConfig'),
    impact: 'exposure',
    consequence: 'NodePorts can be open on every address of the node, public ones too.',
    advice: 'Set nodePortAddresses to primary, or to a CIDR of each family that is in use.',
    catches: ['config-node-ports-everywhere'],
    run: ({ nodePortWarnings }) => expectNone('warning', nodePortWarnings),
  }),
  scenario({
    id: 'kube-proxy/check/known-fields',
    title: 'Every field is one that kube-proxy knows',
    level: 'should',
    source: configApi,
    impact: 'misreport',
    consequence: 'kube-proxy ignores the field, so the file shows a setting that is not in force.',
    advice: 'Correct the spelling or the indentation of the field, or remove it.',
    catches: ['config-misspelt-field'],
    run: ({ unknownFields }) => expectNone('warning', unknownFields),
  }),
];

export const checkMode: Mode<ProxySettings & { answers: Answers }, Answers> = {
  scenarios,
  timeoutMs: 1000,
  mock: {
    defects: configDefects,
    settings({ defects }, scratch) {
      const check = join(scratch, 'kube-proxy.yaml');
      writeFileSync(check, sampleConfigMap(defects));
      return { check };
    },
  },
  async open({ check, singleStack, answers }, run) {
    const { primary, IPv4, IPv6 } = answers.nodeIPs;
    const facts = {
      mode: answers.mode,
      host: singleStack ? 'single-stack' : 'dual-stack',
      primaryFamily: primary,
      nodeIPs: primary === 'IPv4' ? [IPv4, IPv6] : [IPv6, IPv4],
      ...(answers.releaseNote && { releases: answers.releaseNote }),
      ...(!answers.hasNodeAddresses && {
        note: 'no Node is assumed. Give its addresses with --node-ip or --node',
      }),
    };
    run.describe({ name: check, facts });
    return { jobs: 1, context: () => answers };
  },
};
