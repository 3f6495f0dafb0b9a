// What Kubernetes asks of a driver before it registers it, beyond the CSI specification.
import {
  validateLabels,
  validateName,
  validateNodeId,
  validateReservedKeys,
} from '../../../fakes/kubelet-registrar/validation.js';
import { notApplicable, Skip, Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { csiNodeObject, kubernetesDocs, reported } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { describeKubelets, refusalOfPath } from './kubelets.js';

function expectNo(objection: string | undefined, expected: string): void {
  if (objection) throw new Violation(expected, `that ${objection}`);
}

async function segmentsOf({ requireAnswers, profile }: CsiContext): Promise<Record<string, string>> {
  await requireAnswers('NodeGetInfo');
  const segments = profile.reply('NodeGetInfo')?.accessibleTopology?.segments ?? {};
  if (Object.keys(segments).length === 0) throw notApplicable('NodeGetInfo gives no topology');
  return segments;
}

export const registrationScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/registration/name',
    level: 'interop',
    title: "A kubelet can record the driver's name in its CSINode",
    source: csiNodeObject,
    impact: 'outage',
    consequence: 'No kubelet registers the driver, so no pod with its volumes starts.',
    advice: 'Use a domain name of at most 63 characters.',
    catches: ['name-has-empty-label', 'name-has-underscore', 'name-is-too-long'],
    async run({ requireAnswers, profile }) {
      await requireAnswers('NodeGetCapabilities', 'GetPluginInfo');
      expectNo(validateName(profile.reply('GetPluginInfo')?.name ?? ''), 'a name that the API server takes');
    },
  }),
  scenario({
    id: 'csi/registration/node-id',
    level: 'interop',
    title: 'A kubelet gets a node ID that it can record',
    source: csiNodeObject,
    impact: 'outage',
    consequence: 'No kubelet registers the driver, so no pod with its volumes starts.',
    advice: 'Answer NodeGetInfo with a node ID of at most 256 bytes.',
    catches: ['node-info-left-out'],
    about:
      'CSI lets a driver that attaches nothing leave NodeGetInfo out, but a kubelet refuses to register it.',
    async run({ requireAnswers, profile, nodeInfo }) {
      await requireAnswers('NodeGetCapabilities');
      const absence = profile.failure('NodeGetInfo');
      if (absence instanceof Skip && absence.reason === 'not-advertised')
        throw new Violation('an answer to NodeGetInfo, which every kubelet calls', 'UNIMPLEMENTED');
      expectNo(validateNodeId((await nodeInfo()).nodeId), 'a node ID that the API server takes');
    },
  }),
  scenario({
    id: 'csi/registration/topology-labels',
    level: 'interop',
    title: "A kubelet can turn the node's topology into labels",
    source: kubernetesDocs(
      'Labels',
      'concepts/overview/working-with-objects/labels/#syntax-and-character-set',
    ),
    impact: 'outage',
    consequence: 'No kubelet registers the driver, so no pod with its volumes starts.',
    advice: 'Use keys and segments that are valid as labels.',
    catches: ['topology-prefix-has-empty-label', 'topology-key-is-invalid'],
    run: async (context) =>
      expectNo(validateLabels(await segmentsOf(context)), 'segments that are valid labels'),
  }),
  scenario({
    id: 'csi/registration/topology-not-reserved',
    level: 'interop',
    title: 'No topology key is one that a kubelet is forbidden to set',
    source: kubernetesDocs(
      'NodeRestriction',
      'reference/access-authn-authz/admission-controllers/#noderestriction',
    ),
    impact: 'outage',
    consequence: "The API server refuses the node's labels, so the driver is not registered.",
    advice: 'Put the topology keys under a domain of your own.',
    catches: ['topology-key-reserved'],
    about: 'The well-known zone, region and host name keys pass, as do those under node.kubernetes.io.',
    run: async (context) =>
      expectNo(validateReservedKeys(await segmentsOf(context)), 'keys that a kubelet may set'),
  }),
  scenario({
    id: 'csi/registration/old-kubelets',
    level: 'interop',
    title: "The driver survives a socket's path as :authority, which kubelets up to 1.25 send",
    source: reported(108254),
    impact: 'outage',
    consequence: 'A kubelet up to 1.25 crashes or hangs the driver when it registers it.',
    advice: 'Answer or refuse a request whatever its :authority is.',
    catches: ['crashes-on-path-authority'],
    about:
      "The fault is in those kubelets, so a server that refuses them, as nghttp2 and Rust's h2 do, passes. The " +
      "report's table then says which kubelets can register the driver. Later ones send localhost, as all other scenarios do.",
    phase: 'last',
    async run(context) {
      await context.requireAnswers('NodeGetCapabilities');
      // In case the call below cannot be made.
      if (context.profile.failure('NodeGetInfo')) describeKubelets(context, false);
      await context.requireAnswers('NodeGetInfo');
      const refusal = await refusalOfPath(context);
      describeKubelets(context, refusal !== undefined);
      return refusal && `kubelets up to 1.25 cannot register it: ${refusal}`;
    },
  }),
];
