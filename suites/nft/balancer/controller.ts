// One run of the user's controller on the gateway, and the wait for its rules.
import { mkdtempSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { BalancerInput } from '../../../fakes/load-balancer/input.js';
import type { DropInNft } from '../../../fakes/nft/drop-in.js';
import { writtenFamily } from '../../../harness/address.js';
import { Violation } from '../../../harness/model/outcomes.js';
import type { ScenarioTools } from '../../../harness/model/scenario.js';
import type { RunTools } from '../../../harness/model/suite.js';
import { formatDuration } from '../../../harness/options/units.js';
import { fillPlaceholders } from '../../../harness/process/placeholders.js';
import { quoteCommand } from '../../../harness/support/shell-words.js';
import type { Cluster } from '../../../testbed/cluster/cluster.js';
import { SupervisedProcess } from '../../../testbed/process.js';
import { eventually } from '../../../testbed/wait.js';
import type { Ruleset } from '../ruleset.js';
import type { NftSettings } from '../suite.js';
import { ingressOf, publish } from './api-objects.js';
import type { Delivery } from './delivery.js';
import { expectationsOf, type BalancerContext, type Expectation } from './expectations.js';
import { expectBaseKept, servable } from './gateway.js';
import { RefusedCalls } from './refused-calls.js';

/** What all scenarios share. */
export interface Environment {
  settings: NftSettings;
  run: RunTools;
  cluster: Cluster;
  nft: DropInNft;
  delivery: Delivery;
  base: Ruleset | undefined;
  startTimeoutMs: number;
  /** The causes that have failed a scenario. */
  waitedOut: Set<string | undefined>;
}

/** Each look sends traffic, which takes the CPU from the controller. */
const POLLING = { fastestMs: 25, slowestMs: 250 };
/** A cause that has failed a scenario can only block a later one, which is not worth a whole deadline. */
const REPEAT_WAIT_MS = 3000;
const SHOWN_CHARACTERS = 4000;

export function launchController(
  { settings, cluster, nft }: Environment,
  controller: SupervisedProcess,
  dir: string,
): Promise<unknown> {
  const { kubeconfig, url: server } = cluster;
  const command = fillPlaceholders(settings.command, { kubeconfig, server, dir });
  const env = { KUBECONFIG: kubeconfig, PATH: `${nft.bin}${delimiter}${process.env.PATH}` };
  return controller.launch(nft.executor.host.enter(command), { env });
}

export class Controller implements BalancerContext {
  readonly cluster: Cluster;
  readonly #process: SupervisedProcess;
  readonly #dir: string;
  readonly #refusals: RefusedCalls;
  readonly #addresses = new Map<string, string>();
  /** When the running process first called nft. */
  #firstCallAt: number | undefined;

  constructor(
    readonly environment: Environment,
    readonly tools: ScenarioTools,
  ) {
    this.cluster = environment.cluster;
    this.#process = new SupervisedProcess('the controller', tools, { cause: 'exit' });
    this.#dir = mkdtempSync(join(environment.run.workspace, 'controller-'));
    this.#refusals = new RefusedCalls(environment.nft);
    environment.nft.on('call', (call) => {
      this.#firstCallAt ??= performance.now();
      this.#refusals.see(call);
      const outcome = `${call.injected ? 'made to fail with' : 'status'} ${call.status}`;
      tools.step({
        action: quoteCommand(['nft', ...call.args]),
        input: call.input?.slice(0, SHOWN_CHARACTERS),
        outcome,
      });
    });
    tools.watchLog(this.#process.log);
    tools.defer(async () => {
      await this.stop();
      environment.nft.removeAllListeners('call');
    });
  }

  /** Starts the controller with the first cluster, unless it is running. */
  async follow(clusters: BalancerInput[], closedPorts?: number[]): Promise<void> {
    for (const expectation of expectationsOf(servable(clusters, this.environment.settings), closedPorts)) {
      const { nodes, services } = expectation.cluster;
      this.tools.step({ action: `publish ${nodes.length} Nodes and ${services.length} Services` });
      await this.environment.delivery.serve(expectation);
      await publish(this.cluster, expectation.cluster);
      if (!this.#process.current) await launchController(this.environment, this.#process, this.#dir);
      await this.#awaitTraffic(expectation);
    }
  }

  get settings(): NftSettings {
    return this.environment.settings;
  }

  expectBaseKept(): Promise<void> {
    return expectBaseKept(this.environment.nft.executor, this.environment.base!);
  }

  failNextCall(): void {
    this.tools.defer(this.environment.nft.inject({ times: 1 }));
  }

  /** Kills it, so that the rules stay as they are. */
  async stop(): Promise<void> {
    await this.#process.kill();
    await this.environment.nft.idle();
    this.#firstCallAt = undefined;
  }

  /** Tries the traffic until it is right, or can no longer become so. */
  async #awaitTraffic(expectation: Expectation): Promise<void> {
    const { run, waitedOut, startTimeoutMs } = this.environment;
    const published = performance.now();
    const verdict = async (): Promise<Violation | undefined> => {
      const [now, firstCallAt] = [performance.now(), this.#firstCallAt];
      const steps: Parameters<ScenarioTools['step']>[0][] = [];
      const traffic = await this.#sendTraffic(expectation, (step) => void steps.push(step));
      if (!this.#refusals.isFinal) await this.#process.expectRunning();
      if (!traffic && !this.#refusals.isFinal) return undefined;

      const violation = (await this.#refusals.violation()) ?? traffic!;
      const { cause } = violation.details;
      const changeMs = waitedOut.has(cause) ? Math.min(REPEAT_WAIT_MS, run.timeoutMs) : run.timeoutMs;
      const limitMs = firstCallAt === undefined ? startTimeoutMs : changeMs;
      const isLate = now - Math.max(published, firstCallAt ?? 0) >= limitMs;
      if (!isLate && !this.#refusals.isFinal) throw violation;
      for (const step of steps) this.tools.step(step);
      waitedOut.add(cause);
      if (isLate) violation.message += ` (after ${formatDuration(limitMs)})`;
      return violation;
    };
    // The deadline moves with its first call of nft, so `verdict` keeps it.
    const violation = await eventually(verdict, { ...POLLING, timeoutMs: Infinity, signal: run.signal });
    if (violation) throw violation;
  }

  async #sendTraffic({ routes }: Expectation, step: ScenarioTools['step']): Promise<Violation | undefined> {
    const { delivery, run } = this.environment;
    const current = routes.map(async ({ service, ...route }) => {
      const { name, family } = service;
      const ingress = await ingressOf(this.cluster, service);
      const own = ingress.find((ip) => writtenFamily(ip) === family);
      // Its status may say that it serves a dual-stack Service in one family only.
      const isDualStack = routes.some(
        (other) => other.service.name === name && other.service.family !== family,
      );
      if (isDualStack && ingress.length > 0 && !own) return [];
      const address = own ?? ingress[0] ?? this.#addresses.get(`${name} ${family}`) ?? service.address;
      this.#addresses.set(`${name} ${family}`, address);
      return { ...route, service: { ...service, address } };
    });
    return delivery.firstViolation((await Promise.all(current)).flat(), { step, signal: run.signal });
  }
}
