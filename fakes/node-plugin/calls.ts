import {
  VolumeCapability_AccessMode_Mode as Mode,
  type NodePublishVolumeRequest,
} from '../../harness/protocol/generated/csi_pb.js';

export const METHOD_OF = {
  stage: 'NodeStageVolume',
  publish: 'NodePublishVolume',
  unpublish: 'NodeUnpublishVolume',
  unstage: 'NodeUnstageVolume',
} as const;

export type VolumeStep = keyof typeof METHOD_OF;

type Strings = Record<string, string>;

export type Capability = { accessType?: string; accessMode: string; fsType?: string; mountFlags?: string[] };

/** The fields of any of the four requests, as plain JSON. Those that a request lacks are `undefined`. */
export type VolumeRequest = {
  volumeId: string;
  stagingTargetPath?: string;
  targetPath?: string;
  volumeCapability?: Capability;
  readonly?: boolean;
  volumeContext?: Strings;
  publishContext?: Strings;
};

export interface VolumeCall {
  step: VolumeStep;
  request: VolumeRequest;
  /** Apart from the request, so that they are shown nowhere by accident. */
  secrets: Strings;
  /** A gRPC code, or `abandoned` if the caller left first. It is `undefined` while the call is under way. */
  outcome?: string;
}

export type AnyRequest = Partial<Omit<NodePublishVolumeRequest, '$typeName'>> & { volumeId: string };

export function callOf(step: VolumeStep, message: AnyRequest): VolumeCall {
  const { volumeId, stagingTargetPath, targetPath, readonly, volumeContext, publishContext } = message;
  const { volumeCapability: given, secrets = {} } = message;
  const mount = given?.accessType.case === 'mount' ? given.accessType.value : undefined;
  const volumeCapability = given && {
    accessType: given.accessType.case,
    accessMode: Mode[given.accessMode?.mode ?? Mode.UNKNOWN] ?? 'UNKNOWN',
    fsType: mount?.fsType,
    mountFlags: mount?.mountFlags,
  };
  return {
    step,
    secrets,
    request: {
      volumeId,
      stagingTargetPath,
      targetPath,
      volumeCapability,
      readonly,
      volumeContext,
      publishContext,
    },
  };
}
