import type { Family } from '../../harness/address.js';
import { Violation } from '../../harness/model/outcomes.js';
import type { Cost } from '../../harness/model/result.js';
import { scenario, type Scenario } from '../../harness/model/scenario.js';
import { IP_FAMILY_CASES, NODE_PORT_CASES, type Expected, type Given } from './configuration-cases.js';
import { inMode, type Context } from './context.js';
import { verdictOn, type StartAttempt } from './proxy/verdict.js';
import { startUp } from './sources.js';

/** A node of each family, with nothing else for kube-proxy to warn about. */
const NODES = {
  IPv4: { ip: '192.168.1.1', metricsBindAddress: '127.0.0.1:10249' },
  IPv6: { ip: 'fd00:1234::1', metricsBindAddress: '[::1]:10249' },
};
const SOUND_NODE_PORT_ADDRESSES = ['192.168.0.0/24', 'fd03::/64'];

const OUTCOMES = {
  ok: 'a start without a warning',
  warning: 'a start with a warning',
  fatal: 'a refusal to start',
};
const DOES = { ok: 'starts without a warning', warning: 'starts with a warning', fatal: 'refuses to start' };
const ABOUT =
  'A warning is a log line with "configuration may be incomplete or incorrect". ' +
  'A refusal is an exit with a status other than 0, and no crash.';

const NODE_PORT_COSTS = {
  ok: {
    impact: 'misreport',
    consequence: 'Operators are warned about nodePortAddresses that are right.',
    advice: 'Give no warning when nodePortAddresses has a range for each family in use.',
    group: 'warns about sound nodePortAddresses',
  },
  warning: {
    impact: 'misreport',
    consequence: 'Operators get no warning that NodePorts may be open on every address of the node.',
    advice: 'Log a warning when nodePortAddresses is unset, or lacks a family that is in use.',
    group: 'does not warn about incomplete nodePortAddresses',
  },
} satisfies Partial<Record<Expected, Cost>>;

const IP_FAMILY_COSTS: Record<Expected, Cost> = {
  ok: {
    impact: 'misreport',
    consequence: 'Operators are warned about the IP families of a configuration that works.',
    advice: 'Accept a setting that is unset, or has a value in any place that the node can use.',
    group: 'warns about settings whose IP families are sound',
  },
  warning: {
    impact: 'misreport',
    consequence: 'Operators get no warning that a setting is of the wrong IP family for the node.',
    advice: "Log a warning when a setting has no value of the node's primary family.",
    group: 'does not warn about a setting of the wrong IP family',
  },
  fatal: {
    impact: 'misreport',
    consequence: "kube-proxy looks healthy although it cannot tell pods' traffic from outside traffic.",
    advice: 'Exit with an error when the CIDR that detects local traffic is of the wrong family.',
    group: 'starts with a pod range of the wrong IP family',
  },
};

const NEEDLESS_REFUSAL: Cost = {
  impact: 'outage',
  consequence: 'kube-proxy exits on a configuration that it could run with, and no Service works.',
  advice: 'Refuse to start only when the CIDR that detects local traffic cannot be used.',
  group: 'refuses to start with a usable configuration',
};

const isAboutNodePorts = (warning: string): boolean => /node.?port/i.test(warning);

interface Case extends Pick<StartAttempt, 'mode' | 'host'> {
  primary: Family;
  given: Given;
  expected: Expected;
  /** Picks the warnings of this topic. */
  counts(warning: string): boolean;
}

async function judge(context: Context, { primary, given, expected, counts, ...where }: Case): Promise<void> {
  const { ip, metricsBindAddress } = NODES[primary];
  const { podCIDRs, ...settings } = given;
  const config = { metricsBindAddress, nodePortAddresses: SOUND_NODE_PORT_ADDRESSES, ...settings };
  const { refusal, warnings } = await verdictOn(context, { ...where, config, node: { ips: [ip], podCIDRs } });
  const warning = warnings.find(counts);
  const seen = refusal !== undefined ? 'fatal' : warning !== undefined ? 'warning' : 'ok';
  if (seen === expected) return;
  throw new Violation(OUTCOMES[expected], [OUTCOMES[seen], refusal ?? warning].filter(Boolean).join(': '), {
    cost: seen === 'fatal' ? NEEDLESS_REFUSAL : undefined,
  });
}

function titleOf(primary: Family, given: Given, expected: Expected, host = 'host'): string {
  const settings = Object.entries(given).map(([name, value]) => `${name} ${JSON.stringify(value)}`);
  return `On a ${host} whose primary family is ${primary}, kube-proxy ${DOES[expected]}, given ${settings.join(' and ') || 'the defaults'}`;
}

export const nodePortScenarios = NODE_PORT_CASES.map(([name, primary, given, expected]): Scenario<Context> =>
  scenario({
    id: `kube-proxy/node-port/${name}`,
    title: titleOf(primary, given, expected),
    source: startUp('checkBadConfig'),
    ...NODE_PORT_COSTS[expected],
    about: ABOUT,
    // In nftables mode, an unset nodePortAddresses means `primary`.
    needs: name === 'unset' ? [inMode('iptables')] : [],
    catches: [expected === 'ok' ? 'warns-on-sound-node-port-addresses' : 'skips-node-port-warnings'],
    run: (context) =>
      judge(context, { mode: context.usualMode, primary, given, expected, counts: isAboutNodePorts }),
  }),
);

function defectsFor(name: string, given: Given, expected: Expected): string[] {
  if (expected !== 'ok') return [expected === 'fatal' ? 'wrong-family-not-fatal' : 'skips-family-warnings'];
  const groundless = given.clusterCIDR ? 'warns-on-sound-cluster-cidr' : 'warns-on-unset-cluster-cidr';
  return name.endsWith('-reversed') ? [groundless, 'checks-first-cidr-only'] : [groundless];
}

export const ipFamilyScenarios = IP_FAMILY_CASES.flatMap(([name, primary, given, onSingle, onDual]) =>
  (['single', 'dual'] as const).map((stack): Scenario<Context> => {
    const expected = stack === 'single' ? onSingle : onDual;
    return scenario({
      id: `kube-proxy/ip-family/${name}-on-${stack}-stack`,
      title: titleOf(primary, given, expected, `${stack}-stack host`),
      source: startUp('checkBadIPConfig'),
      ...IP_FAMILY_COSTS[expected],
      about: `${ABOUT} A single-stack host has only one family's iptables on its PATH.`,
      needs: stack === 'single' ? [inMode('iptables')] : [],
      catches: defectsFor(name, given, expected),
      async run(context) {
        const host = stack === 'single' ? { onlyToolsOf: primary } : undefined;
        const mode = host ? 'iptables' : context.usualMode;
        const counts = (warning: string): boolean => !isAboutNodePorts(warning);
        await judge(context, { mode, host, primary, given, expected, counts });
        return given.detectLocal
          ? 'seen in part: an empty detectLocalMode is defaulted to ClusterCIDR, so InterfaceNamePrefix stands in'
          : '';
      },
    });
  }),
);
