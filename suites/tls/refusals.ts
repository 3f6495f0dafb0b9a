import { Violation, type ViolationDetails } from '../../harness/model/outcomes.js';
import type { Finding } from '../../harness/model/result.js';

const IN_MESSAGE = 3;

/** Fails if there are any findings. The message spells out the first few, since each names its remedy. */
export function expectNone(findings: Finding[], expected: string, details: ViolationDetails = {}): void {
  if (findings.length === 0) return;
  const sentences = findings
    .slice(0, IN_MESSAGE)
    .map(({ file, message }) => (file ? `${file}: ${message}` : message));
  const more = findings.length > IN_MESSAGE ? [`And ${findings.length - IN_MESSAGE} more`] : [];
  const seen = [...sentences, ...more].join('. ');
  throw new Violation(expected, seen, {
    message: seen,
    findings: findings.length > 1 ? findings : undefined,
    ...details,
  });
}
