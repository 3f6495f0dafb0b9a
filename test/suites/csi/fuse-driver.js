// The mock as a FUSE driver. It stages with a process of its own, which a kill takes along, and publishes by a bind mount.
// It refuses each call that would build on a dead mount.
import { findProgram } from '../../../dist/harness/process/run-command.js';
import { withoutRoot } from '../../support/cli.js';
import { launchedScript } from './drivers.js';

export const withoutBindfs = withoutRoot || (!findProgram('bindfs') && 'needs bindfs');

async function layer({ rpc, request, mock, fs }, next) {
  const { spawn, spawnSync: run } = process.getBuiltinModule('node:child_process');
  const { volumeId, volumeCapability, stagingTargetPath: staged, targetPath } = request;
  const about = (path, column) =>
    run('findmnt', ['-no', column, '-M', path], { encoding: 'utf8' }).stdout.trim();
  const isFuse = (path) => about(path, 'FSTYPE').startsWith('fuse');
  if (volumeCapability?.accessType.case !== 'mount') return next();
  if (/^Node(Stage|Publish|Expand)Volume$/.test(rpc) && staged && isFuse(staged))
    mock.refuse(run('stat', ['-f', staged]).status !== 0, 'INTERNAL', 'the staged mount is dead');
  const reply = await next();
  if (rpc === 'NodeStageVolume' && !isFuse(staged)) {
    run('umount', [staged]);
    spawn('bindfs', ['-f', '-o', 'attr_timeout=0', mock.disk.path(volumeId), staged], { stdio: 'ignore' });
    while (!isFuse(staged)) await fs.promises.stat('/');
  }
  if (rpc === 'NodePublishVolume' && !isFuse(targetPath)) {
    const options = about(targetPath, 'VFS-OPTIONS');
    run('umount', [targetPath]);
    run('mount', ['-o', `bind,${options}`, staged, targetPath]);
  }
  return reply;
}

export const launchedFuseDriver = () => launchedScript(String(layer));
