// Turns crashes and hangs into violations of the call that caused them, and keeps the run going.
import type { Breakdown, CallOptions } from '../../../harness/grpc/channel.js';
import { blockedBy, Violation, type CannotRun } from '../../../harness/model/outcomes.js';
import { describeExit } from '../../../harness/process/launch.js';
import type { Rpc } from '../../../harness/protocol/csi.js';
import { TIMED_OUT, within } from '../../../harness/support/wait.js';
import type { Driver } from './driver.js';
import { describeRequest, type AnyAnswer, type Exchange } from './exchange.js';

/** After so many hangs in a row, of one call or of any, waiting for more tells nothing new. */
const HANGS_OF_ONE_RPC = 2;
const HANGS_OF_ANY_RPC = 3;

export interface Crash {
  what: string;
  /** The calls that were under way, or else the last one before. */
  calls: Exchange[];
  log: string[];
}

export class Supervisor {
  /** Counts the times that the driver went away. A scenario that sees it change was disturbed. */
  life = 0;
  readonly crashes: Crash[] = [];
  readonly #underWay = new Set<Exchange>();
  readonly #hangs = new Map<Rpc | 'any', string[]>();
  #last?: Exchange;
  #recovery: Promise<unknown> = Promise.resolve();
  /** The scenario in which the driver went away for good. */
  #lostIn?: string;

  constructor(readonly driver: Driver) {}

  /** Makes a call. Anything but a gRPC status throws. */
  async exchange(call: Exchange, options: CallOptions): Promise<AnyAnswer> {
    await this.settle(call.scenario);
    const blocker =
      this.#lostIn ??
      this.#firstOfHangs(call.rpc, HANGS_OF_ONE_RPC) ??
      this.#firstOfHangs('any', HANGS_OF_ANY_RPC);
    if (blocker) throw blockedBy(blocker);
    const { life } = this;
    const start = performance.now();
    this.#underWay.add(call);
    this.#last = call;
    try {
      let reply = await this.driver.send(call.rpc, call.request, options);
      // A server may retire a connection. It has not begun a call that it refuses this way.
      if (reply.broken === 'refused' && reply.message.includes('REFUSED_STREAM'))
        reply = await this.driver.send(call.rpc, call.request, options);
      call.reply = reply;
      call.durationMs = Math.round(performance.now() - start);
      if (reply.broken) throw await this.#diagnose(call, reply, life, start);
      this.#hangs.delete(call.rpc);
      this.#hangs.delete('any');
      return reply;
    } finally {
      this.#underWay.delete(call);
    }
  }

  /** Waits for a restart that is under way, and notices a driver that ended between calls. */
  async settle(scenario: string): Promise<void> {
    await this.#recovery;
    const { life } = this;
    const launched = this.driver.process?.current;
    if (launched?.exit && !this.#lostIn)
      await this.#noteCrash(describeExit(await launched.exited), life, scenario, performance.now() - 1000);
  }

  /** Kills the driver on purpose and starts it again. Returns why that failed; the run goes on all the same. */
  restart(scenario: string, options?: { keepSocket: boolean }): Promise<CannotRun | undefined> {
    this.life++;
    const recovery = this.#bringBack(scenario, options);
    this.#recovery = recovery;
    return recovery;
  }

  #firstOfHangs(of: Rpc | 'any', atLeast: number): string | undefined {
    const scenarios = this.#hangs.get(of) ?? [];
    return scenarios.length >= atLeast ? scenarios[0] : undefined;
  }

  async #bringBack(scenario: string, options?: { keepSocket: boolean }): Promise<CannotRun | undefined> {
    const { driver } = this;
    const failure = await driver.restart(options);
    if (!failure || (options?.keepSocket && !(await driver.restart()))) return failure;
    driver.process?.abandonState();
    if (!driver.process || (await driver.restart())) this.#lostIn = scenario;
    return failure;
  }

  async #noteCrash(what: string, life: number, scenario: string, since: number): Promise<void> {
    if (life === this.life) {
      const calls =
        this.#underWay.size > 0 ? [...this.#underWay] : [this.#last].filter((call) => call !== undefined);
      this.crashes.push({ what, calls, log: this.driver.process?.log.since(since) ?? [] });
      void this.restart(scenario);
    }
    await this.#recovery;
  }

  /** How the driver ended, or nothing if it still answers. */
  async #fate(rpc: Rpc): Promise<string | undefined> {
    const launched = this.driver.process?.current;
    const probe = await this.driver.send('Probe', {}, { timeoutMs: 2000 }, this.driver.channelFor(rpc));
    if (probe.broken !== 'unreachable' && probe.broken !== 'dropped') return undefined;
    // One that is on its way out still has a panic to print.
    const exit = launched ? await within(launched.exited, { timeoutMs: 1000 }) : TIMED_OUT;
    return exit === TIMED_OUT ? 'went away' : describeExit(exit);
  }

  async #diagnose(
    call: Exchange,
    { broken, message }: Breakdown,
    life: number,
    start: number,
  ): Promise<Violation> {
    const { rpc, scenario } = call;
    const expected = `a gRPC status from ${rpc}`;
    const others = [...this.#underWay].filter((other) => other.scenario !== scenario);
    if (broken === 'timeout') {
      const hint = 'Raise --timeout if its backend is that slow';
      call.hungAlone = others.length === 0;
      for (const key of call.hungAlone ? [rpc, 'any' as const] : [])
        this.#hangs.set(key, [...(this.#hangs.get(key) ?? []), scenario]);
      if (this.driver.process && life === this.life) await this.restart(scenario);
      return new Violation(expected, message, {
        fatal: true,
        cause: `hang ${rpc}`,
        message: `The driver hung: ${message} to ${describeRequest(call)}. ${hint}`,
      });
    }
    const gone = broken === 'dropped' || broken === 'unreachable';
    const fate = gone && life === this.life ? await this.#fate(rpc) : undefined;
    if (fate) await this.#noteCrash(fate, life, scenario, start);
    const crash = gone ? this.crashes.findLast(({ calls }) => calls.includes(call)) : undefined;
    if (!crash) return new Violation(expected, message, { fatal: true, cause: `${broken} ${rpc}` });
    const beside = others.length > 0 ? ` Also under way: ${others.map(describeRequest).join('; ')}` : '';
    return new Violation(expected, `that the driver ${crash.what}`, {
      fatal: true,
      log: crash.log,
      message: `The driver crashed: it ${crash.what} on ${describeRequest(call)}.${beside}`,
    });
  }
}
