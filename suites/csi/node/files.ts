import type { MountEntry } from '../../../harness/sandbox/mount-table.js';

export type PathKind = 'nothing' | 'a folder' | 'a file' | 'a block device' | 'something else';

/** The node's files, as the driver sees them. A failure throws an error whose `code` is the errno. */
export interface NodeFiles {
  /** With its parents. Anyone may write to it, since the driver may be another user. */
  makeFolder(path: string): Promise<void>;
  /** Follows symbolic links. */
  kind(path: string): Promise<PathKind>;
  list(folder: string): Promise<string[]>;
  /** Makes the file, or with an offset writes into what is there. Either way the data is flushed. */
  write(path: string, data: Buffer, offset?: number): Promise<void>;
  read(path: string, offset: number, length: number): Promise<Buffer>;
  /** Removes a tree. The caller makes sure that no mount is in it, but for the one that it means. */
  remove(path: string): Promise<void>;
  mounts(): Promise<MountEntry[]>;
  realPath(path: string): Promise<string>;
  /** Runs a program on the node, and returns its output. */
  run(command: string[]): Promise<string>;
}
