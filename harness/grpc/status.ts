export const STATUS_NAMES = [
  'OK',
  'CANCELLED',
  'UNKNOWN',
  'INVALID_ARGUMENT',
  'DEADLINE_EXCEEDED',
  'NOT_FOUND',
  'ALREADY_EXISTS',
  'PERMISSION_DENIED',
  'RESOURCE_EXHAUSTED',
  'FAILED_PRECONDITION',
  'ABORTED',
  'OUT_OF_RANGE',
  'UNIMPLEMENTED',
  'INTERNAL',
  'UNAVAILABLE',
  'DATA_LOSS',
  'UNAUTHENTICATED',
] as const;

/** A canonical code by its name, or `CODE_42` for one that gRPC does not define. */
export type Code = (typeof STATUS_NAMES)[number] | `CODE_${number}`;

export function codeName(number: number): Code {
  return STATUS_NAMES[number] ?? `CODE_${number}`;
}

export function codeNumber(code: Code): number {
  return code.startsWith('CODE_') ? Number(code.slice(5)) : STATUS_NAMES.findIndex((name) => name === code);
}

/** Thrown by a handler to answer with this status. */
export class GrpcError extends Error {
  constructor(
    readonly code: Code,
    message: string,
    /** An encoded `google.rpc.Status`. */
    readonly details?: Uint8Array,
  ) {
    super(message);
  }
}

export function encodeStatusMessage(message: string): string {
  return message.replace(/[^ -$&-~]+|^ | $/g, (run) =>
    [...Buffer.from(run)].map((byte) => `%${byte.toString(16).padStart(2, '0').toUpperCase()}`).join(''),
  );
}

/** A broken escape stays as it is, as gRPC asks. */
export function decodeStatusMessage(header: string): string {
  const bytes = header.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return Buffer.from(bytes, 'latin1').toString();
}
