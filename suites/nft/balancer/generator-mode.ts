import type { Cluster } from '../../../fakes/load-balancer/cluster.js';
import { GENERATOR_DEFECTS, GENERATOR_VARIATIONS } from '../../../fakes/load-balancer/defects.js';
import { loadRuleset } from '../../../fakes/nft/dry-run.js';
import { startNftExecutor, type NftExecutor } from '../../../fakes/nft/executor.js';
import { Skip, Violation } from '../../../harness/model/outcomes.js';
import type { Scenario, ScenarioTools } from '../../../harness/model/scenario.js';
import type { Mode, RunTools } from '../../../harness/model/suite.js';
import { mockFlags, nodeCommand } from '../../../harness/process/node-script.js';
import { quoteCommand } from '../../../harness/support/shell-words.js';
import { REFUSED_KINDS, SILENT_KINDS } from '../analysis/findings.js';
import { expectNone } from '../files/context.js';
import { nftManual } from '../sources.js';
import type { Ruleset } from '../ruleset.js';
import type { NftSettings } from '../suite.js';
import { balancerScenarios, dualStackCluster, plainestCase } from './cases.js';
import { stagesOf, type BalancerContext, type Stage } from './stages.js';
import { Delivery } from './delivery.js';
import { openNetwork, servable } from './gateway.js';
import { generate } from './generator.js';
import { refusedRuleset } from './refused-ruleset.js';

export interface GeneratorContext extends BalancerContext {
  generate(cluster: Cluster): Promise<Ruleset>;
}

const noSilentMistakes: Scenario<GeneratorContext> = {
  id: 'nft/generator/no-silent-mistakes',
  level: 'should',
  title: 'The ruleset has nothing that nft loads as something else',
  source: nftManual('Data types'),
  about: 'Runs the checks of `kubeproof nft FILE` that need no nft on the ruleset for a dual-stack cluster.',
  catches: ['writes-mapped-addresses', 'modulus-counts-both-families'],
  async run(target) {
    const { findings } = (await target.generate(dualStackCluster(4))).analysis;
    expectNone(findings.of(...SILENT_KINDS), 'a silent mistake');
  },
};

interface Gateway {
  nft: NftExecutor;
  delivery: Delivery;
}

async function openGateway(run: RunTools): Promise<Gateway | Skip> {
  try {
    const network = await openNetwork(run);
    const nft = await startNftExecutor({ host: network.gateway, signal: run.signal });
    run.describe({ facts: { nft: await nft.version() } });
    return { nft, delivery: new Delivery(network, run.timeoutMs) };
  } catch (error) {
    if (error instanceof Skip) return error;
    throw error;
  }
}

const RELOAD_ADVICE =
  'Each ruleset is loaded over the last: if your reload flushes first, give a --base that does';

async function loadAndSend(
  { nft, delivery }: Gateway,
  ruleset: Ruleset,
  stage: Stage,
  tools: ScenarioTools,
): Promise<void> {
  const { findings } = ruleset.analysis;
  const errors = await loadRuleset(nft, ruleset.file);
  if (errors.length > 0) throw refusedRuleset(ruleset.locate(errors), findings);
  await delivery.serve(stage);
  const fault = await delivery.firstFault(stage.routes, tools);
  if (!fault) return;
  const message = stage.isFirst ? fault.message : `${fault.message}. ${RELOAD_ADVICE}`;
  throw new Violation(fault.expected, fault.seen, {
    ...fault.details,
    message,
    findings: findings.of(...SILENT_KINDS),
  });
}

/** Without nft, reading the rulesets can still fail a scenario, but cannot pass it. */
async function readOnly(
  stages: Stage[],
  rulesetFor: GeneratorContext['generate'],
  lack: Skip,
): Promise<never> {
  for (const { cluster } of stages) {
    const { findings } = (await rulesetFor(cluster)).analysis;
    if (REFUSED_KINDS.some((kind) => findings.count(kind) > 0)) throw refusedRuleset([], findings);
  }
  throw lack;
}

export const generatorMode: Mode<NftSettings, GeneratorContext> = {
  scenarios: [...balancerScenarios('generator'), noSilentMistakes],
  timeoutMs: 30_000,
  mock: {
    defects: GENERATOR_DEFECTS,
    variations: GENERATOR_VARIATIONS,
    settings: (choice) => ({
      command: nodeCommand(
        new URL('../../../fakes/load-balancer/generator.js', import.meta.url),
        ...mockFlags(choice),
      ),
    }),
  },
  async open(settings, run) {
    run.describe({ name: quoteCommand(settings.command) });
    const gateway = await openGateway(run);
    return {
      jobs: 1,
      maxJobs: 1,
      async context(tools) {
        await tools.given(plainestCase('generator'), async () => {});
        return {
          generate: (cluster) => generate(servable([cluster], settings)[0]!, settings, run, tools),
          async follow(given, closedPorts) {
            const stages = stagesOf(servable(given, settings), closedPorts);
            const rulesetFor = (cluster: Cluster): Promise<Ruleset> =>
              generate(cluster, settings, run, tools);
            if (gateway instanceof Skip) return readOnly(stages, rulesetFor, gateway);
            await gateway.nft.apply('flush ruleset\n');
            for (const stage of stages)
              await loadAndSend(gateway, await rulesetFor(stage.cluster), stage, tools);
          },
        };
      },
    };
  },
};
