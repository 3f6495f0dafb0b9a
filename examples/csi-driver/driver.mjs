#!/usr/bin/env node
// A small CSI driver for the guides in docs/guides/. Each volume is a folder, and publishing is a bind mount.
// It has two bugs on purpose: NodePublishVolume ignores `readonly` and the mount flags. Keep no real data in it.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, realpathSync, rmdirSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { parseArgs } from 'node:util';

// To stay short, it borrows kubeproof's own gRPC server, which is not part of the public API. A copy of this file
// therefore runs only inside the clone.
const internal = (path) => import(new URL(`../harness/${path}.js`, import.meta.resolve('kubeproof')));
const { serveGrpc } = await internal('grpc/server');
const { GrpcError } = await internal('grpc/status');
const { CSI_METHODS, ControllerCapability, PluginService } = await internal('protocol/csi');

const { values: flags } = parseArgs({ options: { endpoint: { type: 'string' }, data: { type: 'string' } } });
if (!flags.endpoint || !flags.data) {
  console.error('Usage: driver.mjs --endpoint unix:///PATH --data FOLDER');
  process.exit(2);
}

function required(value, name) {
  if (!value) throw new GrpcError('INVALID_ARGUMENT', `${name} is missing`);
  return value;
}

const digest = (text) => createHash('sha256').update(text).digest('hex').slice(0, 16);

/** The digest keeps any ID from leading out of the data folder. */
const folderOf = (volumeId) => join(flags.data, digest(required(volumeId, 'volume_id')));

function existingFolderOf(volumeId) {
  if (!existsSync(folderOf(volumeId))) throw new GrpcError('NOT_FOUND', `there is no volume ${volumeId}`);
  return folderOf(volumeId);
}

const areSupported = (capabilities) => capabilities.every(({ accessType }) => accessType.case === 'mount');

/** The mount table has a path with its symbolic links resolved. */
function isMounted(path) {
  if (!existsSync(dirname(path))) return false;
  const resolved = join(realpathSync(dirname(path)), basename(path));
  const mounts = readFileSync('/proc/self/mountinfo', 'utf8').split('\n');
  return mounts.some((line) => line.split(' ')[4] === resolved);
}

/** A mount whose server has gone is still in the mount table. */
const isAlive = (path) => spawnSync('ls', [path]).status === 0;

function unmount(path) {
  if (isMounted(path)) execFileSync('umount', [path]);
}

const handlers = {
  GetPluginInfo: () => ({ name: 'folders.example.com', vendorVersion: '1.0.0' }),
  GetPluginCapabilities: () => ({
    capabilities: [{ type: { case: 'service', value: { type: PluginService.CONTROLLER_SERVICE } } }],
  }),
  Probe: () => ({}),

  ControllerGetCapabilities: () => ({
    capabilities: [{ type: { case: 'rpc', value: { type: ControllerCapability.CREATE_DELETE_VOLUME } } }],
  }),
  CreateVolume({ name, volumeCapabilities }) {
    if (!areSupported(volumeCapabilities)) throw new GrpcError('INVALID_ARGUMENT', 'no block volumes');
    const volumeId = `vol-${digest(required(name, 'name'))}`;
    mkdirSync(folderOf(volumeId), { recursive: true });
    return { volume: { volumeId } };
  },
  DeleteVolume({ volumeId }) {
    rmSync(folderOf(volumeId), { recursive: true, force: true });
    return {};
  },
  ValidateVolumeCapabilities({ volumeId, volumeCapabilities }) {
    existingFolderOf(volumeId);
    return areSupported(volumeCapabilities) ? { confirmed: { volumeCapabilities } } : {};
  },

  NodeGetCapabilities: () => ({}),
  NodeGetInfo: () => ({ nodeId: hostname() }),
  NodePublishVolume(request) {
    const target = required(request.targetPath, 'target_path');
    const folder = existingFolderOf(request.volumeId);
    if (isMounted(target) && isAlive(target)) return {};
    unmount(target);
    mkdirSync(target, { recursive: true });
    const options = ['bind'];
    execFileSync('mount', ['-o', options.join(), folder, target]);
    return {};
  },
  NodeUnpublishVolume({ targetPath }) {
    unmount(required(targetPath, 'target_path'));
    if (existsSync(targetPath)) rmdirSync(targetPath);
    return {};
  },
};

const path = flags.endpoint.replace('unix://', '');
rmSync(path, { force: true });
await serveGrpc(
  { path },
  Object.entries(handlers).map(([rpc, handle]) => ({ method: CSI_METHODS[rpc], handle })),
);
process.on('SIGTERM', () => process.exit(0));
