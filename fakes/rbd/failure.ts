import type { Reply } from '../stand-in.js';

/** Linux's numbers and words, whatever the platform. The number is also the exit status. */
const ERRORS = {
  ENOENT: [2, 'No such file or directory'],
  EACCES: [13, 'Permission denied'],
  EBUSY: [16, 'Device or resource busy'],
  EEXIST: [17, 'File exists'],
  EINVAL: [22, 'Invalid argument'],
  EOPNOTSUPP: [95, 'Operation not supported'],
  ETIMEDOUT: [110, 'Connection timed out'],
} as const;

export type ErrorName = keyof typeof ERRORS;

/** Such as `(2) No such file or directory`. */
export const errorText = (name: ErrorName): string => `(${ERRORS[name][0]}) ${ERRORS[name][1]}`;

/** Ends a command. `usage` is for arguments that cannot be parsed. */
export class RbdFailure extends Error {
  constructor(
    override readonly cause: ErrorName | 'usage',
    ...lines: string[]
  ) {
    super(lines.map((line) => `${line}\n`).join(''));
  }

  get reply(): Reply {
    return { status: this.cause === 'usage' ? 1 : ERRORS[this.cause][0], stdout: '', stderr: this.message };
  }
}

/** The commonest form: `rbd: WHAT: (2) No such file or directory`, after any other lines. */
export const failed = (cause: ErrorName, what: string, ...before: string[]): RbdFailure =>
  new RbdFailure(cause, ...before, `rbd: ${what}: ${errorText(cause)}`);

export const invalid = (what: string): RbdFailure => new RbdFailure('EINVAL', `rbd: ${what}`);

export const misused = (what: string): RbdFailure => new RbdFailure('usage', `rbd: ${what}`);
