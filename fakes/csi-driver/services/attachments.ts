import { AccessMode } from '../../../harness/protocol/csi.js';
import type { Handlers } from '../mock.js';
import { NODE_IDS } from '../variations.js';
import { supports } from './capabilities.js';
import { ATTACH_LIMIT } from './identity.js';

export const isMultiNode = (mode = AccessMode.UNKNOWN): boolean =>
  AccessMode[mode]?.startsWith('MULTI_NODE') ?? false;

export const attachmentHandlers: Handlers = {
  ControllerPublishVolume({ volumeId, nodeId, volumeCapability, readonly }, mock) {
    const volume = mock.volume(volumeId);
    const { attachments } = volume;
    const known = NODE_IDS.some((id) => id === nodeId);
    mock.refuse(!known, 'NOT_FOUND', `there is no node ${nodeId}`, 'attach-accepts-unknown-node');
    const earlier = attachments.get(nodeId);
    const unsupported = !supports(mock, volumeCapability, volume);
    if (earlier) {
      mock.refuse(
        unsupported,
        'ALREADY_EXISTS',
        'attached with another capability',
        'attach-ignores-capability-conflict',
      );
      mock.refuse(
        earlier.readonly !== readonly,
        'ALREADY_EXISTS',
        'attached with the other readonly flag',
        'attach-ignores-readonly-conflict',
      );
    } else {
      mock.refuse(unsupported, 'INVALID_ARGUMENT', 'the volume lacks that capability');
      const [holder] = attachments.keys();
      const shareable =
        isMultiNode(volumeCapability?.accessMode?.mode) && !mock.has('attach-locks-out-readers');
      mock.refuse(
        holder && !shareable,
        'FAILED_PRECONDITION',
        `the volume is attached to ${holder}`,
        'attach-allows-second-node',
      );
      const used = [...mock.store.volumes.values()].filter((other) => other.attachments.has(nodeId)).length;
      mock.refuse(
        used >= ATTACH_LIMIT,
        'RESOURCE_EXHAUSTED',
        `${nodeId} has no free slot`,
        'attach-ignores-limit',
      );
      attachments.set(nodeId, { readonly: readonly && !mock.has('attach-ignores-readonly') });
      mock.store.save();
    }
    return { publishContext: { device: `/dev/mock/${volumeId}` } };
  },

  ControllerUnpublishVolume({ volumeId, nodeId }, mock) {
    const attachments = mock.lookUp(mock.store.volumes, volumeId)?.attachments;
    const everywhere =
      nodeId === '' ? !mock.has('detach-ignores-empty-node') : mock.has('detach-ignores-node-id');
    if (everywhere) attachments?.clear();
    else attachments?.delete(nodeId);
    mock.store.save();
    return {};
  },
};
