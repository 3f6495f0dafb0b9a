import type { Family } from '../../../harness/address.js';
import { check, Violation } from '../../../harness/model/outcomes.js';
import type { Exit } from '../../../harness/process/launch.js';
import type { Host } from '../../../harness/sandbox/host.js';
import type { Cluster } from '../../../testbed/cluster/cluster.js';
import { crashOf, diedOfSignal, type SupervisedProcess } from '../../../testbed/process.js';
import { eventually } from '../../../testbed/wait.js';
import { mentions, readRules, type ProxyMode } from './kernel-rules.js';
import type { Machine } from './machine.js';
import { SampleService, type ServiceOptions } from './objects.js';
import type { RuleTools } from './rule-tools.js';

export interface Timing {
  /** The longest wait for any sign of life. */
  timeoutMs: number;
  /** How long it gets to act on a change. */
  patienceMs: number;
  /** Its sync period where a scenario waits for a retry. */
  retryMs: number;
  signal: AbortSignal;
}

export interface ProxyParts extends Machine {
  mode: ProxyMode;
  /** The families in which it is expected to write rules. */
  families: readonly Family[];
  process: SupervisedProcess;
  tools?: RuleTools;
  timing: Timing;
}

/** Each look at the rules starts a process, which takes the CPU from what we wait for. */
export const GENTLE_POLLING = { fastestMs: 40, slowestMs: 500 };

/** A kube-proxy that runs on a host of its own. */
export class Proxy {
  readonly host: Host;
  readonly cluster: Cluster;
  readonly process: SupervisedProcess;
  readonly #spentMarkers: SampleService[] = [];
  #services = 0;
  #lastSync: Promise<unknown> = Promise.resolve();
  #nextSync?: Promise<void>;
  /** The scenario judges an exit itself. */
  mayExit = false;

  constructor(readonly parts: ProxyParts) {
    ({ host: this.host, cluster: this.cluster, process: this.process } = parts);
  }

  /** A Service with addresses of its own. `publish` makes it exist. */
  service(options: Partial<ServiceOptions> = {}): SampleService {
    return new SampleService(++this.#services, { families: this.parts.families, ...options });
  }

  async publish(service: SampleService): Promise<SampleService> {
    for (const object of service.objects()) await this.cluster.apply(object);
    return service;
  }

  async withdraw(service: SampleService): Promise<void> {
    for (const { kind, metadata } of service.objects()) await this.cluster.delete(kind, metadata.name);
  }

  rules(family: Family): Promise<string> {
    return readRules(this.host, this.parts.mode, family);
  }

  /** Returns once a new Service is in the rules, and so all that was published before it. */
  sync({ families = this.parts.families, extraMs = 0 } = {}): Promise<void> {
    if (families !== this.parts.families || extraMs > 0) return this.#awaitMarker(families, extraMs);
    // Scenarios that ask while one marker is on its way share the next.
    return (this.#nextSync ??= this.#lastSync.then(() => {
      const sync = this.#awaitMarker(families, 0);
      [this.#nextSync, this.#lastSync] = [undefined, sync.catch(() => {})];
      return sync;
    }));
  }

  async #awaitMarker(families: readonly Family[], extraMs: number): Promise<void> {
    const { signal } = this.parts.timing;
    const timeoutMs = this.parts.timing.timeoutMs + extraMs;
    for (const spent of this.#spentMarkers.splice(0)) await this.withdraw(spent);
    const marker = await this.publish(this.service({ families }));
    const missing = [...families];
    let looks = 0;
    const arrives = async (): Promise<void> => {
      this.#checkProgress(marker);
      const mayHave =
        looks++ > 0 && this.cluster.records.requests.some(({ resource }) => resource === 'services');
      for (let family = missing[0]; family; missing.shift(), family = missing[0]) {
        const rules = mayHave ? await this.rules(family) : '';
        const isThere = mentions(rules, marker.clusterIP(family)) && mentions(rules, marker.podIP(family));
        check(isThere, 'a rule', `no ${family} rule for it after ${timeoutMs / 1000} s`);
      }
    };
    await eventually(arrives, { timeoutMs, signal, ...GENTLE_POLLING }).catch((error: unknown) => {
      throw error instanceof Violation ? this.#stalled(error.seen) : error;
    });
    this.#spentMarkers.push(marker);
  }

  /** Two syncs: whatever it does after loading the rules of the first is done by then. */
  async settle(families = this.parts.families): Promise<void> {
    await this.sync({ families });
    await this.sync({ families });
  }

  /**
   * Runs `assertion` until it throws no violation. A slow machine cannot fail it: the last try comes after
   * the patience has run out and kube-proxy has also shown that it is through with all earlier changes.
   */
  async expectSoon(
    assertion: () => Promise<unknown>,
    { extraMs = 0, families = this.parts.families } = {},
  ): Promise<void> {
    const { patienceMs, signal } = this.parts.timing;
    try {
      await eventually(assertion, { timeoutMs: patienceMs + extraMs, signal, ...GENTLE_POLLING });
    } catch (error) {
      if (!(error instanceof Violation)) throw error;
      await this.settle(families);
      await assertion();
    }
  }

  /** How it ended, or `undefined` if it outlasts the patience and goes on syncing. */
  async exit(): Promise<Exit | undefined> {
    const { patienceMs, signal } = this.parts.timing;
    this.mayExit = true;
    await this.process.whileRunning(() => false, { timeoutMs: patienceMs, signal });
    await this.settle().catch((error: unknown) => {
      if (!(error instanceof Violation)) throw error;
    });
    return this.process.ending ? this.process.current!.exited : undefined;
  }

  /** Its rules outlast it, so traffic alone would not show its end. Old releases leave by a panic on purpose. */
  expectNoCrash(): void {
    const { current } = this.process;
    if (current?.exit && (!this.mayExit || diedOfSignal(current))) throw crashOf(current);
  }

  #checkProgress(marker: SampleService): void {
    if (this.process.ending) throw this.#stalled(`that it ${this.process.ending}`);
    const clusterIPs = marker.options.families.map(marker.clusterIP);
    const refused = (this.parts.tools?.loads() ?? []).filter(
      ({ input, error }) => error !== undefined && clusterIPs.some((address) => mentions(input, address)),
    );
    // One refusal in a family may be a race, which the retry mends.
    if (refused.length > clusterIPs.length) {
      throw this.#stalled(
        `its rules refused: ${refused.at(-1)!.error!.trim().split('\n').slice(0, 2).join(' ')}`,
      );
    }
  }

  #stalled(seen: string): Violation {
    const expected = `kube-proxy to put a new Service into its ${this.parts.mode} rules`;
    return new Violation(expected, seen, { cause: `stalled ${this.host.pid}`, fatal: true });
  }
}
