import { statSync } from 'node:fs';
import type { Context } from '../context.js';

/** Two values for `fsGroup`. Where only one group exists, the mode bits alone show that it was applied. */
export const groupsFor = ({ hasOneGroup }: Context): [number, number] =>
  hasOneGroup ? [0, 0] : [1234, 4321];

export function ownershipOf(path: string): string {
  const { gid, mode } = statSync(path);
  return `group ${gid} and mode ${(mode & 0o7777).toString(8)}`;
}
