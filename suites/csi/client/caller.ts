import type { CallOptions } from '../../../harness/grpc/channel.js';
import type { Code } from '../../../harness/grpc/status.js';
import { needsOption, Skip, Violation } from '../../../harness/model/outcomes.js';
import type { ScenarioTools } from '../../../harness/model/scenario.js';
import type { Request, Response, Rpc } from '../../../harness/protocol/csi.js';
import { pollUntil } from '../../../harness/support/wait.js';
import { asKubernetes, KUBELET_DEADLINE_MS } from '../fixtures/kubernetes.js';
import { Owner } from '../fixtures/owners.js';
import { unmountAll } from '../node/mounts.js';
import type { Node } from '../node/node.js';
import type { Shared } from '../shared.js';
import {
  CHANGES,
  describeAnswer,
  stepOf,
  TRANSIENT,
  type AnswerTo,
  type AnyAnswer,
  type Exchange,
} from './exchange.js';
import type { Entry } from './ledger.js';
import { isDeletionOfUsed, patienceMs } from './retries.js';
import type { Tenant } from './room.js';
import { unwind, type UndoCall } from './unwind.js';

/** `awaited` has the codes that would do. */
type Limits = Pick<CallOptions, 'mostBytes' | 'signal'> & { awaited?: readonly Code[] };

/** How long clean-up waits for each reply after the scenario has hung the driver. */
const HURRIED_MS = 3000;

export function wrongCode(rpc: Rpc, accepted: readonly Code[], answer: AnyAnswer, when = ''): Violation {
  const { code } = answer;
  const cause = code === 'UNIMPLEMENTED' || TRANSIENT.has(code) ? `${code} ${rpc}` : undefined;
  return new Violation(`${accepted.join(' or ')} from ${rpc}${when && ` ${when}`}`, describeAnswer(answer), {
    cause,
  });
}

function mountPathOf({ rpc, request }: Exchange): string | undefined {
  const { targetPath, stagingTargetPath } = request as Request<'NodePublishVolume'>;
  return rpc === 'NodePublishVolume' ? targetPath : rpc === 'NodeStageVolume' ? stagingTargetPath : undefined;
}

/** One scenario's calls. It adds the secrets, retries as an orchestrator would, and undoes all that it made. */
export class Caller {
  /** How many calls have asked for a mount at each path. */
  readonly #mountings = new Map<string, number>();
  #life: number;

  #cleaning = false;
  #causedHang = false;
  #causedCrash = false;

  constructor(
    private readonly shared: Shared,
    private readonly tools: Pick<ScenarioTools, 'id' | 'signal' | 'step' | 'disturbed'>,
    private readonly node?: Pick<Node, 'mountsAt' | 'whyMountsAreHidden'>,
  ) {
    this.#life = shared.supervisor.life;
  }

  /** For calls that belong to no scenario. They are on the account of the one that checks them. */
  static of(shared: Shared, id: string = Owner.delete): Caller {
    return new Caller(shared, { id, signal: shared.run.signal, step: () => {}, disturbed: () => {} });
  }

  get #timeoutMs(): number {
    const { timeoutMs } = this.shared.run;
    return this.#cleaning && this.#causedHang ? Math.min(timeoutMs, HURRIED_MS) : timeoutMs;
  }

  get tenant(): Tenant {
    const { id, signal, disturbed } = this.tools;
    const evict = (orAny: boolean): Promise<void> | undefined => {
      const spare = this.shared.spares.takeNeedless(orAny);
      return spare && Caller.of(this.shared).hold(spare.info.volumeId).cleanUp();
    };
    return { id, signal, disturbed, evict, holder: this, running: this.shared.running };
  }

  /** Takes over a spare volume. */
  hold(volumeId: string): this {
    const { ledger } = this.shared;
    ledger.handOver(
      ledger.volumes.filter(({ request }) => request.volumeId === volumeId),
      this,
    );
    return this;
  }

  /** Waits for the room that a call needs, and writes it down. `record` has to follow the call. */
  async #admit(
    rpc: Rpc,
    request: object,
    awaited?: readonly Code[],
  ): Promise<[Exchange, record: () => void]> {
    const { ledger, room } = this.shared;
    const claim = (): [Exchange, () => void] => {
      const exchange = this.#begin(rpc, request);
      return [exchange, ledger.announce(this, exchange, awaited !== undefined && String(awaited) !== 'OK')];
    };
    if (this.#cleaning) return claim();
    if (rpc === 'ControllerPublishVolume')
      return room.forAttachment(this.tenant, (request as Request<typeof rpc>).volumeId, claim);
    if (!ledger.makesNew(rpc, request)) return claim();
    if (rpc === 'CreateVolume') return room.forVolume(this.tenant, claim);
    room.requireSnapshotsGo();
    return claim();
  }

  #begin(rpc: Rpc, request: object): Exchange {
    if (!this.#cleaning) this.tools.signal.throwIfAborted();
    const forbidden = this.shared.ownership.forbids(rpc, request);
    if (forbidden) throw forbidden;
    const secrets = this.shared.keyring.for(rpc);
    const exchange = {
      rpc,
      request: secrets ? { secrets, ...request } : request,
      scenario: this.tools.id,
      isCleanUp: this.#cleaning,
    };
    const path = mountPathOf(exchange);
    if (path) this.#mountings.set(path, (this.#mountings.get(path) ?? 0) + 1);
    if (!this.#cleaning) this.tools.step(() => stepOf(exchange));
    return exchange;
  }

  async #exchange(rpc: Rpc, request: object, { awaited, ...limits }: Limits = {}): Promise<AnyAnswer> {
    const { supervisor, audit, settings, run, throttle, running, spares, ledger } = this.shared;
    const [exchange, record] = await this.#admit(rpc, request, awaited);
    const mayTakeLong = asKubernetes(settings) && run.isDefaultTimeout && mountPathOf(exchange) !== undefined;
    let isPushBack = false;
    try {
      // After Ctrl-C a changing call still gets its time. Cut short, it might take effect after its undoing.
      const signal = this.#cleaning || CHANGES.test(rpc) ? undefined : this.tools.signal;
      const timeoutMs = mayTakeLong ? KUBELET_DEADLINE_MS : this.#timeoutMs;
      const answer = await supervisor.exchange(exchange, { timeoutMs, signal, ...limits });
      const lacksRoom =
        answer.code === 'RESOURCE_EXHAUSTED' && !!awaited?.length && !awaited.includes(answer.code);
      isPushBack = lacksRoom || answer.code === 'UNAVAILABLE';
      audit.inspect(exchange, answer);
      await this.#auditRefusedMount(exchange, answer);
      return answer;
    } catch (error) {
      this.#causedHang ||= !this.#cleaning && exchange.hungAlone === true;
      throw error;
    } finally {
      record();
      spares.see(exchange);
      throttle.see(exchange, isPushBack, running.size);
      const crash = supervisor.crashes.findLast(({ calls }) => calls.includes(exchange));
      if (crash?.calls.length === 1 && !exchange.isCleanUp) ledger.forget(exchange);
      this.#causedCrash ||= crash !== undefined && !this.#cleaning && this.shared.running.size === 1;
    }
  }

  /** After a final error the kubelet takes the path for unmounted, and never comes back for it. */
  async #auditRefusedMount(exchange: Exchange, answer: AnyAnswer): Promise<void> {
    const path = mountPathOf(exchange) ?? '';
    const isFinalError =
      !TRANSIENT.has(answer.code) && !/^(OK|CANCELLED|RESOURCE_EXHAUSTED)$/.test(answer.code);
    if (!isFinalError || this.#mountings.get(path) !== 1 || !this.node || this.node.whyMountsAreHidden)
      return;
    const { audit } = this.shared;
    audit.checked.add('mount-after-error');
    if ((await this.node.mountsAt(path)).length === 0) return;
    audit.note('mount-after-error', exchange.rpc, () => ({
      message: `a mount at ${path} after ${exchange.rpc} answered ${describeAnswer(answer)}`,
      scenarios: [exchange.scenario],
      step: stepOf(exchange),
    }));
  }

  /** A driver that needs no secrets may still refuse some that it does not know, in whatever words. */
  async #exchangeWithCanary(rpc: Rpc, request: object, limits?: Limits): Promise<AnyAnswer> {
    const { keyring } = this.shared;
    const isOnTrial = keyring.isOnTrial(rpc) && !('secrets' in request);
    const answer = await this.#exchange(rpc, request, limits);
    if (answer.code === 'OK') keyring.tolerated.add(rpc);
    if (!isOnTrial || answer.code === 'OK' || TRANSIENT.has(answer.code)) return answer;
    const without = await this.#exchange(rpc, { ...request, secrets: {} }, limits);
    if (without.code === answer.code) return answer;
    // The first error may have had another cause, which has passed.
    if ((await this.#exchange(rpc, request, limits)).code !== answer.code) return answer;
    keyring.dropCanary();
    return without;
  }

  /** Makes a call once, and returns whatever status it got. */
  async once<Name extends Rpc>(rpc: Name, request: Request<Name>, limits?: Limits): Promise<AnswerTo<Name>> {
    const answer = await this.#exchangeWithCanary(rpc, request, limits);
    const lack = this.shared.privileges.explains(rpc, answer);
    if (lack) throw lack;
    if (answer.code === 'RESOURCE_EXHAUSTED') this.tools.disturbed();
    return answer as AnswerTo<Name>;
  }

  /** Makes a call until its status is final, or one of `awaited`, or patience ends. */
  async call<Name extends Rpc>(
    rpc: Name,
    request: Request<Name>,
    awaited: readonly Code[] = [],
    limits?: Limits,
  ): Promise<AnswerTo<Name>> {
    const { stalled, learnt, room } = this.shared;
    const ask = (): Promise<AnswerTo<Name>> => this.once(rpc, request, { ...limits, awaited });
    let answer = await ask();
    const start = performance.now();
    const patience = (): number => patienceMs(this.shared, this.#timeoutMs, rpc, answer.code, awaited);
    // With a volume less, the backend may have room. A refusal that the scenario asks for seldom comes of that.
    const isForRoom = (): boolean =>
      rpc === 'CreateVolume' &&
      answer.code === 'RESOURCE_EXHAUSTED' &&
      awaited.includes('OK') &&
      (room.wasFull || !awaited.includes(answer.code));
    if (isForRoom() && !this.#cleaning && room.isFull(this)) answer = await ask();
    if (patience() === 0) return answer;
    const first = answer.code;
    const isFinal = async (): Promise<boolean> => {
      answer = await ask();
      return performance.now() - start >= patience();
    };
    await pollUntil(isFinal, { timeoutMs: Infinity, fastestMs: 10, slowestMs: 1000 });
    if (patience() > 0 && !awaited.includes(answer.code)) stalled.add(`${rpc} ${answer.code}`);
    if (isForRoom() && this.shared.running.size === 1) room.wasNotTheCause();
    if (answer.code === 'OK' && isDeletionOfUsed(rpc, first))
      learnt.inUseMs = Math.max(learnt.inUseMs ?? 0, performance.now() - start);
    return answer;
  }

  /** Makes a call that has to end in one of these codes. `when` completes the sentence "Expected CODE from RPC…". */
  async expect<Name extends Rpc>(
    rpc: Name,
    request: Request<Name>,
    accepted: readonly Code[],
    when?: string,
  ): Promise<AnswerTo<Name>> {
    const answer = await this.call(rpc, request, accepted);
    if (accepted.includes(answer.code)) return answer;
    if (answer.code === 'UNAUTHENTICATED' || answer.code === 'PERMISSION_DENIED') {
      throw needsOption(`secrets that allow ${rpc} (--secrets): it answered ${describeAnswer(answer)}`);
    }
    if (
      answer.code === 'RESOURCE_EXHAUSTED' &&
      accepted.includes('OK') &&
      /^(Create|ControllerPublish|ControllerExpand)/.test(rpc) &&
      !when
    ) {
      throw needsOption(
        `more room on the backend, or a smaller --size: ${rpc} answered ${describeAnswer(answer)}`,
      );
    }
    throw wrongCode(rpc, accepted, answer, when);
  }

  /** Makes a call that has to succeed, and returns its reply. */
  async ok<Name extends Rpc>(rpc: Name, request: Request<Name>, when?: string): Promise<Response<Name>> {
    return (await this.expect(rpc, request, ['OK'], when)).messages[0]!;
  }

  /** Makes a call that has to fail, with any code: the specification names none. */
  async fails<Name extends Rpc>(rpc: Name, request: Request<Name>, when: string): Promise<AnswerTo<Name>> {
    const answer = await this.call(rpc, request);
    // A driver that says "not now" for good has refused nothing, and its caller never stops asking.
    if (answer.code === 'OK' || answer.code === 'UNIMPLEMENTED' || TRANSIENT.has(answer.code))
      throw new Violation(`${rpc} to fail for good ${when}`, describeAnswer(answer));
    return answer;
  }

  /** Starts a call that we mean to cut short. However it ends is no violation. */
  async attempt<Name extends Rpc>(
    rpc: Name,
    request: Request<Name>,
    { onSend, ...options }: Partial<CallOptions> & { onSend?: () => void } = {},
  ): Promise<AnswerTo<Name> | undefined> {
    const { supervisor, audit } = this.shared;
    await supervisor.settle();
    const [exchange, record] = await this.#admit(rpc, request);
    exchange.sent = true;
    onSend?.();
    const cancelled = { broken: 'dropped', message: 'cancelled by the caller' } as const;
    const reply = await supervisor.driver
      .send(rpc, exchange.request, { timeoutMs: this.#timeoutMs, ...options })
      .catch(() => cancelled);
    exchange.reply = reply;
    record();
    this.shared.spares.see(exchange);
    if (reply.broken) return undefined;
    audit.inspect(exchange, reply);
    return reply as AnswerTo<Name>;
  }

  /** Kills a launched driver and starts it again. It has to come up. */
  async restartDriver({ keepSocket = false } = {}): Promise<void> {
    this.tools.step({ action: 'SIGKILL the driver, and start it again' });
    const failure = await this.shared.supervisor.restart({ keepSocket });
    this.#life = this.shared.supervisor.life;
    if (failure)
      throw new Violation('the driver to come up again after SIGKILL', `that ${failure.message}`, {
        log: failure.log,
        cause: 'no restart',
        fatal: true,
      });
  }

  /** Prepares for requests with an empty ID, name or path. Says why they cannot be sent, if they cannot. */
  async allowEmptyRequests(rpc: Rpc): Promise<Skip | undefined> {
    const skip = await this.shared.emptyRequests.prepare(rpc);
    this.#life = this.shared.supervisor.life;
    return skip;
  }

  /** Runs `work` as clean-up: its calls are no evidence, and go on after Ctrl-C. */
  async tidying<Outcome>(work: () => Promise<Outcome>): Promise<Outcome> {
    this.#cleaning = true;
    try {
      return await work();
    } finally {
      this.#cleaning = false;
    }
  }

  readonly #undo: UndoCall = async ({ rpc, request }, awaited) => {
    const tryOnce = (): Promise<AnyAnswer | undefined> =>
      this.call(rpc, request, awaited).catch((error: unknown) => {
        if (error instanceof Violation || error instanceof Skip) return undefined;
        throw error;
      });
    const answer = await tryOnce();
    const path = request.targetPath ?? request.stagingTargetPath;
    // A driver that cannot unmount a path may still let the volume go, once we have done that for it.
    const helped = answer && answer.code !== 'OK' && path && (await unmountAll(this.shared.files, path));
    return helped ? tryOnce() : answer;
  };

  /** Undoes what is left of the scenario. With `keepsSpares`, volumes in good order stay for later scenarios. */
  async cleanUp({ keepsSpares = false, jobs = 1 } = {}): Promise<void> {
    const { supervisor, ledger, room, spares } = this.shared;
    if (supervisor.life !== this.#life && !this.#causedHang && !this.#causedCrash) this.tools.disturbed();
    const held = (): Entry[] => ledger.entries.filter(({ holder }) => holder === this);
    const isSpare = ({ rpc, request }: Entry): boolean =>
      keepsSpares && rpc === 'DeleteVolume' && spares.isFit(request.volumeId);
    const undoAll = (due: () => Entry[], isPatient: boolean): ReturnType<typeof unwind> =>
      this.tidying(() => unwind(ledger, due, this.#undo, { jobs, isPatient }));
    const hadVolume = held().some((entry) => entry.rpc === 'DeleteVolume' && !isSpare(entry));
    try {
      const keepsAny = held().some(isSpare);
      let left = await undoAll(() => held().filter((entry) => !isSpare(entry)), !keepsAny);
      // What stays may hang on a volume that we meant to keep.
      if (keepsAny && left.size > 0) {
        const unanswered = [...left].filter(([, answer]) => !answer);
        const isDue = (entry: Entry): boolean => !unanswered.some(([other]) => other === entry);
        left = new Map([...unanswered, ...(await undoAll(() => held().filter(isDue), true))]);
      }
      for (const [entry, answer] of left) {
        entry.refusal = `${entry.rpc} ${answer ? `answered ${describeAnswer(answer)}` : 'got no answer'}`;
        if (entry.rpc === 'DeleteVolume') room.noteDeletion(entry.refusal);
        ledger.handOver([entry], answer ? 'left' : 'given up');
      }
      if (hadVolume && left.size === 0) room.noteDeletion();
      for (const { request } of held()) spares.giveBack(request.volumeId!);
      ledger.handOver(held(), 'spare');
    } finally {
      ledger.handOver(held(), 'left');
    }
  }
}
