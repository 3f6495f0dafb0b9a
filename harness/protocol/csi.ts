// The CSI calls by name, for code that treats them all alike.
import type { DescMethod, Message, MessageInitShape, MessageShape } from '@bufbuild/protobuf';
import { Controller, GroupController, Identity, Node, SnapshotMetadata } from './generated/csi_pb.js';

export {
  VolumeCapability_AccessMode_Mode as AccessMode,
  ControllerServiceCapability_RPC_Type as ControllerCapability,
  NodeServiceCapability_RPC_Type as NodeCapability,
  PluginCapability_Service_Type as PluginService,
  PluginCapability_VolumeExpansion_Type as Expansion,
  GroupControllerServiceCapability_RPC_Type as GroupCapability,
} from './generated/csi_pb.js';

const SERVICES = [Identity, Controller, Node, GroupController, SnapshotMetadata] as const;

type Methods = (typeof Identity)['method'] &
  (typeof Controller)['method'] &
  (typeof Node)['method'] &
  (typeof GroupController)['method'] &
  (typeof SnapshotMetadata)['method'];

type ByName = { [Name in keyof Methods as Capitalize<Name>]: Methods[Name] };

export type Rpc = keyof ByName;
export type MethodOf<Name extends Rpc> = Extract<ByName[Name], DescMethod>;

/** A request as a caller writes it, with every field optional. */
export type Request<Name extends Rpc> = Exclude<MessageInitShape<MethodOf<Name>['input']>, Message>;
export type ReceivedRequest<Name extends Rpc> = MessageShape<MethodOf<Name>['input']>;
export type Response<Name extends Rpc> = MessageShape<MethodOf<Name>['output']>;

export const CSI_METHODS = Object.fromEntries(
  SERVICES.flatMap(({ methods }) => methods.map((method) => [method.name, method])),
) as Record<Rpc, DescMethod>;

export const CSI_RPCS = Object.keys(CSI_METHODS) as Rpc[];
