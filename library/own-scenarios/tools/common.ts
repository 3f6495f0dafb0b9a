import { CannotRun, notApplicable, Violation } from '../../../harness/model/outcomes.js';
import type { ScenarioTools } from '../../../harness/model/scenario.js';
import type { RunTools, Settings } from '../../../harness/model/suite.js';
import { parseDuration } from '../../../harness/options/units.js';
import { pollUntil } from '../../../harness/support/wait.js';
import { eventually } from '../../../testbed/wait.js';
import type { CommonTools } from '../../tools/common.js';
import { show, type Guard } from '../guard.js';
import type { OwnScenario } from '../load.js';

/** What the tools of one scenario are made from, besides its suite's context. */
export interface ToolInputs {
  guard: Guard;
  tools: ScenarioTools;
  run: RunTools;
  settings: Settings;
  own: OwnScenario;
}

type Own<Tools> = Omit<Tools, keyof CommonTools>;

/** Gives a user's scenario its narrow view of a suite's context. */
export type ToolFactory<Context, Tools = object> = (
  context: Context,
  inputs: ToolInputs,
) => Own<Tools> | Promise<Own<Tools>>;

export function commonTools({ guard, tools, run }: ToolInputs): CommonTools {
  const { signal } = tools;
  const durationArgument = (name: string, duration: unknown): number =>
    typeof duration === 'string'
      ? guard.argument(name, () => parseDuration(duration))
      : guard.mistake(`${name}: the duration needs a unit, as in '500ms' or '30s'`);
  const judge = async <T>(name: string, assertion: () => T | Promise<T>): Promise<T> => {
    const outcome = await guard.attempt(assertion);
    if (outcome === false)
      guard.mistake(`${name}: its function returned false. Use check or node:assert in it`);
    return outcome;
  };
  return {
    check(holds, expected, seen) {
      if (holds instanceof Promise || typeof holds === 'function')
        guard.mistake('check: its first argument is a promise or a function, which always holds');
      if (typeof expected !== 'string') guard.mistake('check: its second argument must say what is expected');
      if (holds) return;
      throw new Violation(expected, /^(string|bigint)$/.test(typeof seen) ? String(seen) : show(seen));
    },
    eventually(assertion, duration) {
      const timeoutMs = duration === undefined ? run.timeoutMs : durationArgument('eventually', duration);
      return eventually(() => judge('eventually', assertion), { timeoutMs, signal });
    },
    async throughout(assertion, duration) {
      const timeoutMs = durationArgument('throughout', duration);
      await pollUntil(() => judge('throughout', assertion).then(() => false), { timeoutMs, signal });
    },
    setUp: (steps) => guard.setUp(steps),
    note: (text) => tools.step({ action: String(text) }),
    skip(why) {
      throw notApplicable(why);
    },
    defer(undo) {
      if (typeof undo !== 'function') guard.mistake('defer takes a function');
      tools.defer(() =>
        guard.run(undo, { timeoutMs: run.timeoutMs }).catch((error: unknown) => {
          const isLost = error instanceof Violation && !error.details.fatal;
          throw isLost ? new CannotRun(`its clean-up failed: ${error.message}`) : error;
        }),
      );
    },
  };
}
