// A rule with a mistake would silently catch nothing, so all that can be checked is.
import type { z } from 'zod';
import { checked, documentOf, zod, type Zod } from '../../harness/input/schema.js';
import { UsageError } from '../../harness/model/outcomes.js';
import { LONGEST_MS, millisecondsOf } from '../../harness/options/units.js';
import { didYouMean } from '../../harness/support/nearest.js';
import type { Rule } from './rule.js';

/** What rules can say about the calls of one fake. */
export interface Protocol {
  /** The keys of `match`. */
  fields(z: Zod): Record<string, z.ZodType>;
  code(z: Zod): z.ZodType<string | number>;
  /** Tells of any further mistake. */
  mistakeIn?(rule: Rule): string | undefined;
}

export function oneOf(z: Zod, names: readonly string[]): z.ZodType<string> {
  const known = [...new Set(names)];
  const hint = (given: unknown): string =>
    (typeof given === 'string' && known.length > 8 && didYouMean(given, known)) || '';
  return z.enum(known, {
    error: ({ input }) => (hint(input) ? `is unknown.${hint(input)}` : `must be one of ${known.join(', ')}`),
  });
}

const ONLY_FOR = { code: 'fail', message: 'fail', duration: 'wait' } as const;

export function readRule(value: unknown, protocol: Protocol): Rule {
  const z = zod();
  const fields = protocol.fields(z);
  const match = z.strictObject(fields, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `has the unknown key '${issue.keys[0]}'. This fake's calls have ${Object.keys(fields).join(', ')}`
        : undefined,
  });
  const times = "must be a whole number from 1, or 'always'";
  const duration = "must be from 1ms to 24h with its unit, as in '500ms' or '30s'";
  const isDuration = (text: string): boolean =>
    /[a-z]$/.test(text) && millisecondsOf(text) >= 1 && millisecondsOf(text) <= LONGEST_MS;
  const schema = z.strictObject({
    match: match.partial().optional(),
    action: z.enum(['fail', 'wait', 'drop']),
    times: z.union([z.int().min(1, times), z.literal('always')], times).optional(),
    after: z.boolean().optional(),
    code: protocol.code(z).optional(),
    message: z.string().optional(),
    duration: z.string(duration).refine(isDuration, duration).optional(),
  });
  const rule: Rule = checked(schema, documentOf(value, 'the rule'));
  const stray = Object.entries(ONLY_FOR).find(([key, action]) => key in rule && rule.action !== action);
  const mistake = stray ? `'${stray[0]}' is for the action '${stray[1]}'` : protocol.mistakeIn?.(rule);
  if (mistake) throw new UsageError(`the rule: ${mistake}`);
  return rule;
}
