// The node's files through `--node-exec`. It takes a POSIX shell there, with coreutils or BusyBox.
import { CannotRun } from '../../../harness/model/outcomes.js';
import { describeOutcome, runCommand } from '../../../harness/process/run-command.js';
import { parseMountTable } from '../../../harness/sandbox/mount-table.js';
import { quoteCommand } from '../../../harness/support/shell-words.js';
import type { NodeFiles, PathKind } from './files.js';

const SECTOR_BYTES = 4096;

const ERRNOS: Record<string, string> = {
  'Read-only file system': 'EROFS',
  'Permission denied': 'EACCES',
  'Operation not permitted': 'EPERM',
  'No such file or directory': 'ENOENT',
  'No space left on device': 'ENOSPC',
  'Input/output error': 'EIO',
  'Not a directory': 'ENOTDIR',
};

const KIND_SCRIPT = `if [ -b "$1" ]; then echo 'a block device'; elif [ -d "$1" ]; then echo 'a folder'
elif [ -f "$1" ]; then echo 'a file'; elif [ -e "$1" ]; then echo 'something else'; else echo nothing; fi`;

export async function openRemoteFiles(prefix: string[], timeoutMs: number): Promise<NodeFiles> {
  // `docker exec` passes words on as they are, while `ssh` joins them and has a shell split them again.
  const trial = await runCommand([...prefix, 'printf', '%s.', 'a b'], { timeoutMs });
  if (trial.code !== 0)
    throw new CannotRun(`--node-exec: ${quoteCommand([...prefix, 'printf'])} ${describeOutcome(trial)}`);
  const keepsWords = trial.stdout.includes('a b.');

  const shell = async (script: string, ...args: string[]): Promise<string> => {
    const command = ['sh', '-c', `export LC_ALL=C; ${script}`, 'sh', ...args];
    const outcome = await runCommand([...prefix, ...(keepsWords ? command : [quoteCommand(command)])], {
      timeoutMs,
    });
    if (outcome.code === 0) return outcome.stdout;
    const code = Object.entries(ERRNOS).find(([text]) => outcome.stderr.includes(text))?.[1];
    if (!code)
      throw new CannotRun(
        `--node-exec: ${quoteCommand([script, ...args.slice(0, 1)])} ${describeOutcome(outcome)}`,
      );
    throw Object.assign(new Error(`${code}: ${outcome.stderr.trim()}`), { code });
  };
  const line = async (script: string, path: string): Promise<string> =>
    (await shell(script, path)).replace(/\n$/, '');

  return {
    async makeFolder(path) {
      await shell('mkdir -p "$1" && chmod 777 "$1"', path);
    },
    kind: async (path) => (await line(KIND_SCRIPT, path)) as PathKind,
    list: async (folder) => (await shell('ls -A "$1"', folder)).split('\n').filter(Boolean),
    async write(path, data, offset) {
      const placing =
        offset === undefined ? 'conv=fsync' : `seek=${offset / SECTOR_BYTES} conv=notrunc,fsync`;
      await shell(
        `printf %s "$2" | base64 -d | dd of="$1" bs=${SECTOR_BYTES} ${placing}`,
        path,
        data.toString('base64'),
      );
    },
    async read(path, offset, length) {
      const sectors = `skip=${offset / SECTOR_BYTES} count=${Math.ceil(length / SECTOR_BYTES)}`;
      const text = await shell(
        `dd if="$1" count=0 && dd if="$1" bs=${SECTOR_BYTES} ${sectors} | base64`,
        path,
      );
      return Buffer.from(text, 'base64').subarray(0, length);
    },
    async remove(path) {
      await shell('rm -rf "$1"', path);
    },
    mounts: async () => parseMountTable(await shell('cat /proc/self/mountinfo')),
    realPath: (path) => line('readlink -f "$1" || echo "$1"', path),
    run: (command) => shell('"$@"', ...command),
  };
}
