// What a CSI scenario may need before it can run.
import { needsOption, notApplicable } from '../../harness/model/outcomes.js';
import type { Need } from '../../harness/model/scenario.js';
import type { Rpc } from '../../harness/protocol/csi.js';
import { isAtLeast, type Capability } from './capabilities.js';
import type { CsiContext } from './context.js';
import { whyNoOutage, whyNotSandboxed } from './node/events.js';
import { localFiles } from './node/local-files.js';
import type { SpecVersion } from './options.js';

/** The driver serves these calls, and has these capabilities. */
export const advertises =
  (...subjects: (Rpc | Capability)[]): Need<CsiContext> =>
  (t) =>
    t.require(...subjects).then(() => undefined);

/** The version of the specification that brought the rule. */
export const since =
  (version: SpecVersion): Need<CsiContext> =>
  ({ settings }) =>
    isAtLeast(settings.spec, version) ? undefined : notApplicable(`the rule came with version ${version}`);

/** kubeproof can see the node's mounts and files. */
export const dataPath: Need<CsiContext> = async (t) => {
  await t.require('NodePublishVolume');
  return t.node.whyMountsAreHidden;
};

export const launched: Need<CsiContext> = ({ settings }) =>
  settings.command.length > 0 ? undefined : needsOption('a driver that kubeproof launches (-- COMMAND…)');

export const sandboxed: Need<CsiContext> = ({ shared }) => whyNotSandboxed(shared.run);

export const sharesMounts: Need<CsiContext> = ({ node }) =>
  node.files === localFiles ? undefined : needsOption("a driver whose mounts propagate to kubeproof's");

export const outages: Need<CsiContext> = ({ settings }) => whyNoOutage(settings);
