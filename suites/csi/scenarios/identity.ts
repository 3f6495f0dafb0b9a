import { check, notApplicable } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Response } from '../../../harness/protocol/csi.js';
import { Identity } from '../../../harness/protocol/generated/csi_pb.js';
import { csiNodeObject, csiSpec } from '../../../testbed/sources.js';
import { isAtLeast, type Capability } from '../capabilities.js';
import { describeAnswer } from '../client/exchange.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { advertises, launched } from '../needs.js';
import { QUESTIONS, type Question } from '../profile.js';

async function pluginInfo(t: CsiContext): Promise<Response<'GetPluginInfo'>> {
  await t.requireAnswers('GetPluginInfo');
  return t.profile.reply('GetPluginInfo')!;
}

function answers(rpc: Question, before: Question[], catches: string[]): CsiScenario {
  return scenario({
    id: QUESTIONS[rpc],
    title: `${rpc} answers`,
    source: csiSpec(rpc),
    impact: 'outage',
    consequence:
      'The sidecars and the kubelet give up at their first calls, so no volume of the driver can be used.',
    advice: 'Answer this call with OK, and fill in its required fields.',
    after: before.map((question) => QUESTIONS[question]),
    phase: 'first',
    basic: rpc !== 'GetPluginInfo' && rpc !== 'GroupControllerGetCapabilities',
    catches,
    async run(t) {
      await t.requireAnswers(...before);
      const failure = t.profile.failure(rpc);
      if (failure) t.step({ action: rpc, input: {}, outcome: failure.message });
      await t.requireAnswers(rpc);
      if (rpc === 'NodeGetInfo') await t.nodeInfo();
    },
  });
}

const describeCapabilities = ({ capabilities }: Response<'GetPluginCapabilities'>): string =>
  [...new Set(capabilities.map(({ type }) => `${type.case} ${type.value?.type}`))].sort().join(', ');

/** Each capability, and those of which it needs one. */
const DEPENDENCIES: [Capability, Capability[]][] = [
  ['plugin ONLINE', ['controller EXPAND_VOLUME', 'node EXPAND_VOLUME']],
  ['plugin OFFLINE', ['controller EXPAND_VOLUME']],
  ['controller LIST_VOLUMES_PUBLISHED_NODES', ['controller PUBLISH_UNPUBLISH_VOLUME']],
  ['controller LIST_VOLUME_HEALTH', ['controller GET_VOLUME_HEALTH']],
];

export const identityScenarios: CsiScenario[] = [
  answers('GetPluginInfo', [], ['plugin-info-fails']),
  answers('GetPluginCapabilities', [], ['plugin-capabilities-fail']),
  answers(
    'ControllerGetCapabilities',
    ['GetPluginCapabilities'],
    ['controller-capabilities-fail', 'unannounced-controller-fails'],
  ),
  answers('GroupControllerGetCapabilities', ['GetPluginCapabilities'], ['group-capabilities-fail']),
  answers('NodeGetCapabilities', [], ['node-capabilities-fail']),
  answers('NodeGetInfo', ['NodeGetCapabilities'], ['node-info-fails', 'node-id-is-empty']),

  scenario({
    id: 'csi/identity/probe',
    title: 'Probe answers OK, or FAILED_PRECONDITION if the plugin is not healthy',
    source: csiSpec('Probe', 714),
    impact: 'outage',
    consequence: 'The sidecars exit at their start, and the liveness probe restarts the driver.',
    advice: 'Answer Probe with OK.',
    catches: ['probe-fails'],
    async run({ csi }) {
      await csi.expect('Probe', {}, ['OK', 'FAILED_PRECONDITION']);
    },
  }),

  scenario({
    id: 'csi/identity/probe-while-starting',
    title: 'While the driver starts, Probe says that it is not ready, and gives no error',
    level: 'interop',
    source: csiSpec('Probe', 741),
    impact: 'outage',
    consequence: 'The sidecars exit whenever the driver starts, and come back only after a growing delay.',
    advice: 'Answer OK with ready set to false until the driver is ready.',
    needs: [launched],
    after: ['csi/identity/probe'],
    catches: ['probe-fails-while-starting'],
    async run(t) {
      const { probeError } = t.shared.supervisor.driver;
      await t.eventually(() => t.csi.ok('Probe', {}));
      check(!probeError, 'OK from Probe while the driver starts', probeError && describeAnswer(probeError));
    },
  }),

  scenario({
    id: 'csi/identity/name-format',
    title: 'The name has at most 63 letters, digits, dashes and dots, with a letter or digit at each end',
    source: csiSpec('GetPluginInfo', 574),
    impact: 'spec-only',
    consequence: 'Kubernetes has its own rule for the name, which csi/registration/name checks.',
    advice: 'Use a domain name of at most 63 characters.',
    catches: ['name-has-underscore', 'name-is-too-long', 'name-has-empty-label'],
    async run(t) {
      const { name } = await pluginInfo(t);
      const valid = /^[a-z\d]([a-z\d.-]{0,61}[a-z\d])?$/i.test(name) && !/\.[.-]|-\./.test(name);
      check(
        valid,
        'a name in domain notation, of 1 to 63 characters',
        `'${name}' (${name.length} characters)`,
      );
    },
  }),
  scenario({
    id: 'csi/identity/vendor-version',
    title: 'The plugin names its version',
    source: csiSpec('GetPluginInfo', 583),
    impact: 'spec-only',
    consequence: 'Nothing in Kubernetes reads the version.',
    advice: 'Set vendor_version, also in a development build.',
    catches: ['version-is-empty'],
    async run(t) {
      check((await pluginInfo(t)).vendorVersion, 'a vendor_version', 'an empty one');
    },
  }),

  scenario({
    id: 'csi/identity/same-everywhere',
    title: 'Every endpoint has the identity service, and always gives the same plugin capabilities',
    source: csiSpec('GetPluginCapabilities', 598),
    impact: 'spec-only',
    consequence: 'Each sidecar asks one endpoint, and only once.',
    advice: 'Give the capabilities of the whole driver from every instance.',
    catches: ['plugin-capabilities-change'],
    async run(t) {
      await t.requireAnswers('GetPluginCapabilities');
      const first = describeCapabilities(t.profile.reply('GetPluginCapabilities')!);
      const { supervisor, run } = t.shared;
      const replies = [await t.csi.ok('GetPluginCapabilities', {})];
      for (const channel of supervisor.driver.channels.slice(1)) {
        const reply = await channel.call(Identity.method.getPluginCapabilities, {}, run);
        check(
          !reply.broken && reply.messages[0],
          "GetPluginCapabilities to answer on the controller's endpoint",
          reply.broken ? reply.message : describeAnswer(reply),
        );
        replies.push(reply.messages[0]);
      }
      for (const again of replies.map(describeCapabilities))
        check(again === first, `the capabilities ${first}`, again);
    },
  }),
  scenario({
    id: 'csi/capabilities/consistent',
    title: 'A capability comes with those that it depends on',
    source: csiSpec('GetPluginCapabilities', 659),
    impact: 'spec-only',
    consequence: 'The sidecars read each capability by itself.',
    advice: 'Advertise the missing capability, or drop the one that needs it.',
    about:
      'ONLINE needs EXPAND_VOLUME on one side, OFFLINE on the controller, LIST_VOLUMES_PUBLISHED_NODES needs attaching, and LIST_VOLUME_HEALTH needs GET_VOLUME_HEALTH.',
    catches: ['online-without-expansion'],
    async run(t) {
      await t.requireAnswers('GetPluginCapabilities');
      const { profile } = t;
      const half = (question: Question): boolean => profile.reply(question) !== undefined;
      const seesAll =
        half('NodeGetCapabilities') &&
        (half('ControllerGetCapabilities') || !profile.has('plugin CONTROLLER_SERVICE'));
      for (const [capability, anyOf] of DEPENDENCIES) {
        if (!profile.has(capability) || (capability.startsWith('plugin') && !seesAll)) continue;
        check(
          anyOf.some((needed) => profile.has(needed)),
          `${anyOf.join(' or ')} beside ${capability}`,
          'none',
        );
      }
    },
  }),
  scenario({
    id: 'csi/capabilities/named',
    title: 'No capability is UNKNOWN or empty',
    level: 'should',
    source: csiSpec('GetPluginCapabilities'),
    impact: 'spec-only',
    consequence: 'Kubernetes ignores a capability that it does not know.',
    advice: 'Leave UNKNOWN out of the list.',
    about: 'A capability of a later version, which kubeproof does not know, is fine.',
    catches: ['capability-is-unknown'],
    async run(t) {
      await t.requireAnswers('GetPluginCapabilities');
      for (const rpc of [
        'GetPluginCapabilities',
        'ControllerGetCapabilities',
        'NodeGetCapabilities',
        'GroupControllerGetCapabilities',
      ] as const) {
        const blank = [...(t.profile.reply(rpc)?.capabilities ?? [])].some(
          ({ type, $unknown }) => !type.value?.type && !$unknown?.length,
        );
        check(!blank, `only real capabilities from ${rpc}`, 'one that is UNKNOWN or empty');
      }
    },
  }),

  scenario({
    id: 'csi/node-info/same-again',
    title: 'The node keeps its ID',
    level: 'interop',
    source: csiNodeObject,
    impact: 'outage',
    consequence:
      'After the driver registers again, its volumes are attached to a node ID that it no longer has.',
    advice: 'Derive the node ID from something that lasts.',
    needs: [advertises('NodeGetInfo')],
    catches: ['node-id-changes'],
    async run(t) {
      const first = await t.nodeInfo();
      const { nodeId } = await t.csi.ok('NodeGetInfo', {});
      check(nodeId === first.nodeId, `the node_id '${first.nodeId}' again`, `'${nodeId}'`);
    },
  }),
  scenario({
    id: 'csi/node-info/short-id',
    title: 'The node ID has at most 128 bytes, which older orchestrators need',
    level: 'should',
    source: csiSpec('NodeGetInfo', 2813),
    impact: 'spec-only',
    consequence: 'Kubernetes takes node IDs of up to 256 bytes.',
    advice: 'Keep the node ID to 128 bytes.',
    needs: [advertises('NodeGetInfo')],
    catches: ['node-id-is-long'],
    async run(t) {
      if (!isAtLeast(t.settings.spec, '1.4'))
        throw notApplicable('before 1.4, csi/reply/string-size holds it to that');
      const bytes = Buffer.byteLength((await t.nodeInfo()).nodeId);
      check(bytes <= 128, 'a node_id of at most 128 bytes', `${bytes} bytes`);
    },
  }),
];
