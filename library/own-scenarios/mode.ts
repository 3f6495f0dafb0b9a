// Makes scenarios of the one form out of users' own, for any mode of any suite.
import { scenario, type Scenario, type ScenarioTools } from '../../harness/model/scenario.js';
import type { Mode, RunTools, Settings } from '../../harness/model/suite.js';
import { parseDuration } from '../../harness/options/units.js';
import { Guard } from './guard.js';
import { importList } from './import-module.js';
import { joins, type Joining } from './join.js';
import type { OwnScenario } from './load.js';
import { commonTools, type ToolFactory } from './tools/common.js';
import { TOOL_FACTORIES } from './tools/table.js';

/** Without a `timeLimit`, a scenario may take this many times `--timeout`. */
const TIMEOUTS = 10;

interface Code {
  run(tools: object): unknown;
}

/** A mode's context need not hold the runner's tools, so each scenario gets both. */
interface Context {
  context: unknown;
  tools: ScenarioTools;
  run: RunTools;
  settings: Settings;
  makeTools: ToolFactory<never> | undefined;
  code: Map<string, Code>;
}

function scenarioOf(own: OwnScenario): Scenario<Context> {
  const { id, alone, timeLimit, catches = [] } = own;
  return scenario({
    ...own,
    // The tools of CSI see to the user's needs.
    needs: [],
    catches,
    phase: alone ? 'alone' : 'normal',
    async run({ context, tools, run, settings, makeTools, code }) {
      const guard = new Guard();
      const inputs = { guard, tools, run, settings, own };
      const argument = guard.wrap('the argument of run', {
        ...commonTools(inputs),
        ...(await makeTools?.(context as never, inputs)),
      });
      const timeoutMs = timeLimit === undefined ? TIMEOUTS * run.timeoutMs : parseDuration(timeLimit);
      const outcome = await guard.run(() => code.get(id)!.run(argument), { timeoutMs, signal: tools.signal });
      if (outcome === false)
        guard.mistake('it returned false, which fails nothing: use check or node:assert');
      return typeof outcome === 'string' ? outcome : undefined;
    },
  });
}

const onContext = (builtIn: Scenario<unknown>): Scenario<Context> => ({
  ...builtIn,
  needs: builtIn.needs.map(
    (need) =>
      ({ context }: Context) =>
        need(context),
  ),
  run: ({ context }) => builtIn.run(context),
});

export function modeWith(mode: Mode, key: string, { suite, scenarios }: Joining): Mode {
  const own = scenarios.filter((one) => joins(one, suite, key));
  if (own.length === 0) return mode;
  const isOwn = (id: string): boolean => own.some((one) => one.id === id);
  // A profile narrows the built-in scenarios. The user has asked for the others by name.
  const profiles = Object.entries(mode.profiles ?? {}).map(([name, selects]): [string, typeof selects] => [
    name,
    (one) => isOwn(one.id) || selects(one),
  ]);
  const joined: Mode<Settings, Context> = {
    ...mode,
    scenarios: [...mode.scenarios.map(onContext), ...own.map(scenarioOf)],
    profiles: Object.fromEntries(profiles),
    async open(settings, run) {
      // Before the suite opens, which may hide folders of the host.
      const makeTools = await TOOL_FACTORIES[`${suite}:${key}`]?.();
      const code = new Map<string, Code>();
      for (const { id, file, index } of own)
        code.set(id, (await importList(file, 'scenario'))[index] as Code);
      const session = await mode.open(settings, run);
      return {
        ...session,
        context: async (tools) => ({
          context: await session.context(tools),
          tools,
          run,
          settings,
          makeTools,
          code,
        }),
      };
    },
  };
  return joined as unknown as Mode;
}
