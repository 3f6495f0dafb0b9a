import { delimiter } from 'node:path';
import type { Configuration } from '../../../fakes/kube-proxy/logic/configuration.js';
import { FAMILIES, type Family } from '../../../harness/address.js';
import type { Json } from '../../../harness/model/result.js';
import type { ScenarioTools } from '../../../harness/model/scenario.js';
import type { RunTools } from '../../../harness/model/suite.js';
import type { Host } from '../../../harness/sandbox/host.js';
import { SupervisedProcess } from '../../../testbed/process.js';
import { withConntrackShielded } from '../../../testbed/shield.js';
import { conntrackTool, type ConntrackTool } from './conntrack-tool.js';
import type { ProxyMode } from './kernel-rules.js';
import { startMachine, writeConfiguration, type Machine } from './machine.js';
import { nodeObject, type NodeSpec } from './objects.js';
import { Proxy, type Timing } from './proxy.js';
import { startRuleTools } from './rule-tools.js';
import { pathWithOnly, withoutIPv6 } from './single-stack.js';
import { commandWith, type Target } from './target.js';

export interface StartOptions {
  mode: ProxyMode;
  config?: Configuration;
  /** The Node objects that exist as it starts. */
  nodes: readonly NodeSpec[];
  /** Those in which it has to write rules. The default is both. */
  families?: readonly Family[];
  /** Hides the other family's iptables, or the kernel's IPv6. */
  host?: { onlyToolsOf: Family } | 'without-ipv6';
  /** Puts `RuleTools` on its PATH, and makes it retry after `Timing.retryMs`. */
  watchTools?: boolean;
  beforeStart?(host: Host): Promise<void>;
}

/** Who cleans up after a start, and who keeps the evidence. */
export type Owner = Pick<ScenarioTools, 'defer'> & Partial<Pick<ScenarioTools, 'step' | 'watchLog'>>;

/** Starts the target, as often as the scenarios ask. */
export class Launcher {
  readonly timing: Timing;
  readonly conntrack: ConntrackTool;
  readonly #shared = new Map<string, Promise<unknown>>();

  constructor(
    readonly target: Target,
    readonly run: RunTools,
    patienceMs: number,
  ) {
    this.conntrack = conntrackTool(run.workspace);
    this.timing = {
      timeoutMs: run.timeoutMs,
      patienceMs,
      retryMs: Math.max(100, Math.round(patienceMs / 2)),
      signal: run.signal,
    };
  }

  /** Makes something once for the whole run. */
  share<T>(key: string, make: () => Promise<T>): Promise<T> {
    if (!this.#shared.has(key)) this.#shared.set(key, make());
    return this.#shared.get(key) as Promise<T>;
  }

  /** Runs it on a machine, with `bin` first on its PATH. */
  async launch(
    machine: Machine,
    {
      config,
      host,
      bin = [],
      flags = [],
    }: Pick<StartOptions, 'config' | 'host'> & { bin?: string[]; flags?: string[] },
    owner: Owner,
  ): Promise<SupervisedProcess> {
    const command = [...commandWith(this.target, writeConfiguration(machine, this.target, config)), ...flags];
    const path =
      typeof host === 'object' ? pathWithOnly(host.onlyToolsOf, this.run.workspace) : process.env.PATH;
    const confined = host === 'without-ipv6' ? withoutIPv6(command, machine.folder) : command;
    const supervised = new SupervisedProcess('kube-proxy', owner);
    await supervised.launch(machine.host.enter(withConntrackShielded(confined)), {
      env: { PATH: [...bin, path, ...this.conntrack.bin].join(delimiter) },
    });
    owner.watchLog?.(supervised.log);
    return supervised;
  }

  async start(options: StartOptions, owner: Owner): Promise<Proxy> {
    const { mode, nodes, families = FAMILIES, host, watchTools } = options;
    const machine = await startMachine(this.run.workspace, owner.defer);
    for (const node of nodes) await machine.cluster.apply(nodeObject(node));
    await options.beforeStart?.(machine.host);
    const tools = watchTools ? await startRuleTools(mode, machine.host, machine.folder) : undefined;
    owner.defer(() => tools?.close());

    const periods = { minSyncPeriod: '10ms', syncPeriod: watchTools ? `${this.timing.retryMs}ms` : '10s' };
    const config = { mode, ...options.config };
    const bin = tools && [tools.bin];
    const process = await this.launch(machine, { config: { [mode]: periods, ...config }, host, bin }, owner);
    owner.step?.({ action: 'start kube-proxy', input: { config, nodes } as unknown as Json });
    const proxy = new Proxy({ ...machine, mode, families, process, tools, timing: this.timing });
    owner.defer(() => proxy.expectNoCrash());
    return proxy;
  }
}
