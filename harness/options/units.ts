import { UsageError } from '../model/outcomes.js';

const MS_PER_UNIT: Record<string, number> = { ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000 };
export const LONGEST_MS = 24 * 3_600_000;
const DURATION_PART = /(\d+(?:\.\d+)?|\.\d+) ?(ms|s|min|m|h)/g;

/** Reads `500ms`, `30s` or `1m30s`. A bare number is in seconds. Anything else is NaN. */
export function millisecondsOf(text: string): number {
  const withUnit = /^[\d.]+$/.test(text) ? `${text}s` : text;
  let ms = 0;
  const rest = withUnit.replace(DURATION_PART, (_, amount: string, unit: string) => {
    ms += Number(amount) * (MS_PER_UNIT[unit] ?? NaN);
    return '';
  });
  return rest.trim() === '' && rest !== withUnit ? ms : NaN;
}

export function parseDuration(text: string): number {
  const ms = millisecondsOf(text);
  if (ms >= 1 && ms <= LONGEST_MS) return Math.round(ms);
  throw new UsageError(`'${text}' is not a duration from 1ms to 24h, such as 500ms, 30s or 2m`);
}

export function formatDuration(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${Number((ms / 1000).toFixed(1))} s`;
}

/** Reads sizes as Kubernetes does: `1Gi` is 2^30 bytes, `1G` is 10^9, and a bare number is in bytes. */
export function parseSize(text: string): number {
  const [, amount, prefix, binary] = /^(\d+(?:\.\d+)?) ?(?:([kKMGTP])(i)?)?B?$/.exec(text) ?? [];
  const power = prefix === undefined ? 0 : 'KMGTP'.indexOf(prefix.toUpperCase()) + 1;
  const bytes = Math.ceil(Number(amount) * (binary ? 1024 : 1000) ** power);
  if (Number.isSafeInteger(bytes) && bytes > 0) return bytes;
  throw new UsageError(`'${text}' is not a size above zero and below 8Pi, such as 1048576, 64Mi or 10G`);
}
