// Defects of what the driver says about itself, and of every reply.
import { subscribe } from 'node:diagnostics_channel';
import { writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { socketFileOf } from '../../../harness/grpc/endpoint.js';
import { GrpcError } from '../../../harness/grpc/status.js';
import {
  ControllerCapability,
  CSI_RPCS,
  NodeCapability,
  PluginService,
  type Rpc,
} from '../../../harness/protocol/csi.js';
import { dig } from '../required-fields.js';
import {
  after,
  around,
  before,
  crash,
  fails,
  instead,
  linger,
  recoded,
  under,
  type Defects,
} from './defect.js';

/** A google.rpc.Status with one detail of the type "x". */
const STATUS_WITH_DETAILS = Uint8Array.of(0x1a, 3, 0x0a, 1, 0x78);

const secretsOf = (request: unknown): string => JSON.stringify(dig(request, 'secrets') ?? {});
const OPTIONAL: Rpc[] = ['ControllerPublishVolume', 'NodeStageVolume'];
const pending = new Set<string>();
let calls = 0;

function drop<Value>(list: Value[], value: Value): void {
  list.splice(list.indexOf(value), 1);
}

export const identityDefects: Defects = {
  'plugin-info-fails': fails('GetPluginInfo', 'fails GetPluginInfo'),
  'plugin-capabilities-fail': fails('GetPluginCapabilities', 'fails GetPluginCapabilities'),
  'controller-capabilities-fail': fails('ControllerGetCapabilities', 'fails ControllerGetCapabilities'),
  'group-capabilities-fail': fails(
    'GroupControllerGetCapabilities',
    'advertises a group controller that it lacks',
    undefined,
    'UNIMPLEMENTED',
  ),
  'node-capabilities-fail': fails('NodeGetCapabilities', 'fails NodeGetCapabilities'),
  'node-info-fails': fails('NodeGetInfo', 'fails NodeGetInfo'),
  'probe-fails': fails('Probe', 'has no Probe', undefined, 'UNIMPLEMENTED'),
  'name-has-underscore': after(
    'GetPluginInfo',
    'has an underscore in its name',
    (reply) => (reply.name = 'mock_driver'),
  ),
  'name-is-too-long': after(
    'GetPluginInfo',
    'has a name of 64 characters',
    (reply) => (reply.name = 'm'.repeat(64)),
  ),
  'version-is-empty': after('GetPluginInfo', 'has no version', (reply) => (reply.vendorVersion = '')),
  'version-is-too-long': after(
    'GetPluginInfo',
    'has a version of 129 bytes',
    (reply) => (reply.vendorVersion = '1'.repeat(129)),
  ),
  'plugin-capabilities-change': after(
    'GetPluginCapabilities',
    'drops a capability after the first call',
    (reply) => calls++ > 0 && reply.capabilities.pop(),
  ),
  'capability-is-unknown': {
    about: 'advertises the capability UNKNOWN',
    atStart: ({ features }) => features.node.push(NodeCapability.UNKNOWN),
  },
  'online-without-expansion': {
    about: 'advertises ONLINE and no way to expand',
    atStart({ features }) {
      drop(features.controller, ControllerCapability.EXPAND_VOLUME);
      drop(features.node, NodeCapability.EXPAND_VOLUME);
    },
  },
  'node-id-is-empty': after('NodeGetInfo', 'gives an empty node ID', (reply) => (reply.nodeId = '')),
  'node-id-changes': under(
    'shared-filesystem',
    after('NodeGetInfo', 'makes up its node ID at each call', (reply) => (reply.nodeId += calls++)),
  ),
  'node-id-is-long': under(
    'shared-filesystem',
    after('NodeGetInfo', 'has a node ID of 150 bytes', (reply) => (reply.nodeId = 'n'.repeat(150))),
  ),

  'topology-key-is-invalid': after('NodeGetInfo', 'has a space in a topology key', (reply) =>
    Object.assign(reply.accessibleTopology?.segments ?? {}, { 'my rack': 'r1' }),
  ),
  'topology-has-two-prefixes': after('NodeGetInfo', 'has topology keys with two prefixes', (reply) =>
    Object.assign(reply.accessibleTopology?.segments ?? {}, { 'other.test/rack': 'r1' }),
  ),
  'topology-is-not-advertised': after(
    'GetPluginCapabilities',
    'gives topologies without the capability',
    (reply) => {
      reply.capabilities = reply.capabilities.filter(
        ({ type }) =>
          type.case !== 'service' || type.value.type !== PluginService.VOLUME_ACCESSIBILITY_CONSTRAINTS,
      );
    },
  ),

  'errors-have-no-message': instead(
    CSI_RPCS,
    'INVALID_ARGUMENT',
    'leaves the message of INVALID_ARGUMENT empty',
    ({ code }) => Promise.reject(new GrpcError(code, '')),
  ),
  'errors-have-details': instead(
    CSI_RPCS,
    'INVALID_ARGUMENT',
    'adds details to INVALID_ARGUMENT',
    ({ code, message }) => Promise.reject(new GrpcError(code, message, STATUS_WITH_DETAILS)),
  ),
  'error-code-is-made-up': instead(
    'CreateSnapshot',
    'NOT_FOUND',
    'answers with the code 404',
    recoded('CODE_404'),
  ),
  'pending-call-has-wrong-code': around(
    'CreateVolume',
    'answers INTERNAL while another call is pending',
    async ({ name }, next, mock) => {
      mock.refuse(pending.has(name), 'INTERNAL', 'another operation is pending');
      pending.add(name);
      await linger();
      return next().finally(() => pending.delete(name));
    },
  ),
  'unadvertised-calls-pretend': under(
    'minimal',
    instead(OPTIONAL, 'UNIMPLEMENTED', 'answers OK to calls that it does not have', () => ({})),
  ),
  'wrong-secrets-have-wrong-code': under(
    'needs-secrets',
    instead('CreateVolume', 'UNAUTHENTICATED', 'answers INTERNAL to a wrong token', recoded('INTERNAL')),
  ),
  'secret-in-context': after(
    'ControllerPublishVolume',
    'passes its secrets on in the publish context',
    (reply, request) =>
      (reply.publishContext.auth = Buffer.from(Object.values(request.secrets).join()).toString('base64')),
  ),
  'escaped-secret-in-context': after(
    'ControllerPublishVolume',
    'passes its secrets on in the publish context, as JSON with every character escaped',
    (reply, request) => {
      const escaped = Object.values(request.secrets)
        .join()
        .replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
      reply.publishContext.auth = `"${escaped}"`;
    },
  ),
  'logs-basic-header': before(
    'NodePublishVolume',
    'logs the Basic header for its backend',
    (request, mock) => {
      const login = Buffer.from(`user:${Object.values(request.secrets).join()}`);
      mock.log(`Authorization: Basic ${login.toString('base64')}`);
    },
  ),
  'secret-in-error': instead(
    'CreateVolume',
    'INVALID_ARGUMENT',
    'quotes the request in an error',
    ({ code, message }, request) =>
      Promise.reject(new GrpcError(code, `${message} in ${secretsOf(request)}`)),
  ),
  'logs-requests': before('NodePublishVolume', 'logs whole requests, secrets and all', (request, mock) =>
    mock.log(`NodePublishVolume ${request.volumeId} ${secretsOf(request)}`),
  ),

  'writes-beside-socket': {
    about: 'keeps a lock file beside its socket',
    atStart: (_, endpoint) => socketFileOf(endpoint) && writeFileSync(`${socketFileOf(endpoint)}.lock`, ''),
  },
  'exits-when-connection-ends': {
    about: 'crashes when its first client leaves',
    atStart() {
      let clients = 0;
      subscribe('net.server.socket', (message) => {
        const socket = dig(message, 'socket');
        if (clients++ === 0 && socket instanceof Socket) socket.on('end', crash).on('close', crash);
      });
    },
  },
  'crashes-after-delete': after(
    'DeleteVolumeGroupSnapshot',
    'crashes once, just after it first deletes a group snapshot',
    (_, __, { disk }) => {
      try {
        writeFileSync(`${disk.path('')}.crashed`, '', { flag: 'wx' });
      } catch {
        return;
      }
      crash();
    },
  ),
};
