// The ways out of a scenario or a suite. Any other error is kubeproof's own fault.
import { constants } from 'node:os';
import { withoutPrivateKeys } from '../secrets/private-keys.js';
import type { Cost, Finding, Level, OptionChanges, SkipReason, Step } from './result.js';

export interface ViolationDetails {
  /** Replaces "Expected …, but saw …". */
  message?: string;
  findings?: Finding[];
  /** Where this way of breaking the rule costs more than the scenario says, or has another cause. */
  cost?: Partial<Cost>;

  /** This way of breaking the rule breaks no specification and does break things, whatever the scenario's level. */
  level?: Extract<Level, 'interop'>;
  /** This way of breaking the rule is only advised against, whatever the scenario's level. */
  warning?: boolean;
  /** Violations with the same cause are one failure: the later ones are skipped as blocked by the first. */
  cause?: string;
  /** Evidence from outside this scenario, in place of its own steps or log lines. */
  steps?: Step[];
  log?: string[];
  rerunWith?: string[];
  rerunOptions?: OptionChanges;
  /** Fails even a `should` scenario, because what broke is more than its own rule: a crash, a hang. */
  fatal?: boolean;
}

/** The target broke a rule. */
export class Violation extends Error {
  constructor(
    readonly expected: string,
    readonly seen: string,
    readonly details: ViolationDetails = {},
  ) {
    super(details.message ?? `Expected ${expected}, but saw ${seen}`);
  }
}

export function check(
  holds: unknown,
  expected: string,
  seen: string | number | bigint | undefined,
): asserts holds {
  if (!holds) throw new Violation(expected, String(seen));
}

/** For `catch`, where one step's violation has another cost than its scenario's. */
export const withCost =
  (cost: Partial<Cost>, more?: Pick<ViolationDetails, 'warning'>) =>
  (error: unknown): never => {
    if (!(error instanceof Violation) || error.details.fatal) throw error;
    throw new Violation(error.expected, error.seen, { ...error.details, cost, ...more });
  };

/** The scenario cannot give a verdict here. */
export class Skip extends Error {
  constructor(
    readonly reason: SkipReason,
    message: string,
    readonly blockedBy?: string,
  ) {
    super(message);
  }
}

export const notAdvertised = (what: string): Skip => new Skip('not-advertised', `not advertised: ${what}`);
export const notApplicable = (why: string): Skip => new Skip('not-applicable', `not applicable: ${why}`);
export const blockedBy = (id: string): Skip => new Skip('blocked', `blocked by ${id}`, id);

/** The rule applies, but the user has to supply something first. */
export const needsOption = (what: string): Skip => new Skip('needs-option', `needs ${what}`);

export const machineLacks = (what: string, remedy: string): Skip =>
  new Skip('machine', `this machine lacks ${what}: ${remedy}`);

/** Wrong usage or unreadable input. The message names the cause, and is all that the user sees. */
export class UsageError extends Error {
  constructor(message: string, options?: ErrorOptions) {
    // A key is easily given in place of its file's name.
    super(withoutPrivateKeys(message), options);
  }
}

/** The target never came up, or the machine let us down: there is no verdict. */
export class CannotRun extends Error {
  constructor(
    message: string,
    readonly log: string[] = [],
  ) {
    super(withoutPrivateKeys(message));
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Node has no name for some errors of file systems, such as ESTALE. */
export const withErrnoNames = (text: string): string =>
  text.replace(
    /Unknown system error -(\d+)(?:: Unknown system error -\1)?/g,
    (all, number: string) =>
      Object.entries(constants.errno).find(([, errno]) => errno === Number(number))?.[0] ?? all,
  );

/** The `code` of a system error, such as ENOENT. */
export function errnoOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string'
    ? withErrnoNames(error.code)
    : undefined;
}
