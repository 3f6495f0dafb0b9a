import { createCipheriv, createHash } from 'node:crypto';

export interface Random {
  bytes(length: number): Buffer;
  hex(length: number): string;
  /** A whole number from 0 up to, but without, `limit`. */
  below(limit: number): number;
}

/** The same labels give the same stream, on every machine. */
export function seededRandom(...labels: (string | number)[]): Random {
  const key = createHash('sha256').update(labels.join('\0')).digest();
  const stream = createCipheriv('aes-256-ctr', key, Buffer.alloc(16));
  const bytes = (length: number): Buffer => stream.update(Buffer.alloc(length));
  return {
    bytes,
    hex: (length) => bytes(length).toString('hex').slice(0, length),
    below: (limit) => bytes(6).readUIntBE(0, 6) % limit,
  };
}
