// What one scenario does with one subject: its objects, its waits, and the timeline of its failure.
import type { ObjectOf, SpecOf } from '../../fakes/api-server/kinds.js';
import { notAdvertised, CannotRun, Violation } from '../../harness/model/outcomes.js';
import type { Cost, Step } from '../../harness/model/result.js';
import { formatDuration } from '../../harness/options/units.js';
import { pollUntil } from '../../harness/support/wait.js';
import type { Cluster } from '../../testbed/cluster/cluster.js';
import type { Driver } from '../../testbed/cluster/drivers.js';
import type { LiveObjects } from '../../testbed/cluster/observer.js';
import { registrations, TELLING_REPEATS } from '../../testbed/cluster/readiness.js';
import { describeEntry, stepsOf, type Entry } from '../../testbed/cluster/timeline.js';
import type { Context, Subject } from './context.js';
import { namesOf, type Owner } from './ledger.js';

type StorageClass = ObjectOf<'StorageClass'>;

/** After these, the call may be under way, or the driver on its way back. */
const TRANSIENT = /^(ABORTED|UNAVAILABLE|DEADLINE|no answer)/;

/** The event of a pod whose volume the driver has refused to stage or publish. */
export const MOUNT_REFUSED = /^FailedMount.*rpc error/s;

export interface Wait {
  /** What is the case instead, as in `that it is Pending`. */
  seen?(): string;
  /** The calls that bring it about. If the driver keeps refusing one, the wait ends before its deadline. */
  calls?: RegExp;
  patienceMs?: number;
}

/** What never happens has lost or shown no data, whatever the scenario is about. `for-each.ts` keeps a milder impact. */
export const STUCK: Partial<Cost> = {
  impact: 'outage',
  consequence: 'A pod or a claim is stuck, and its workload with it.',
};

/** Begins the name of each object of a scenario. */
export const tagOf = (id: string): string => id.replace('cluster/', '').replace('/', '-');

/** The scenarios that review the run share one volume. */
export const LEFTOVERS_TAG = 'leftovers';

export class Fixture {
  readonly owner: Owner = {};
  readonly cluster: Cluster;
  readonly objects: LiveObjects;
  readonly namespace: string;
  readonly driver: Driver;
  /** By which the timeline knows its objects. */
  readonly names = new Set<string>();
  readonly #start = performance.now();
  readonly #steps: Entry[] = [];
  readonly #entries: () => Entry[];

  constructor(
    readonly context: Context,
    readonly subject: Subject,
    private readonly tag = tagOf(context.id),
  ) {
    const { cluster, observer, namespace } = context.deployment;
    [this.cluster, this.objects, this.namespace, this.driver] = [
      cluster,
      observer.objects,
      namespace,
      subject.driver,
    ];
    this.#entries = observer.timeline.follow(this.names, this.#start);
  }

  get storageClass(): StorageClass {
    return this.subject.storageClass!;
  }

  /** The nodes that have had the driver. After a disruption, it may take a while to register again. */
  get nodes(): string[] {
    const { deployment, driverNodes } = this.context;
    const { name } = this.driver;
    const nodes = new Set([...(driverNodes.get(name) ?? []), ...(registrations(deployment).get(name) ?? [])]);
    driverNodes.set(name, [...nodes].toSorted());
    return driverNodes.get(name)!;
  }

  /** What the driver has told the kubelet of a node. */
  registrationOn(node: string): SpecOf<'CSINode'>['drivers'][number] | undefined {
    return this.objects.CSINode.get(node)?.spec.drivers?.find(({ name }) => name === this.driver.name);
  }

  get csiDriver(): ObjectOf<'CSIDriver'>['spec'] | undefined {
    return this.context.csiDrivers.get(this.driver.name)?.spec;
  }

  /** What testdriver.yaml says of a capability. */
  stated(capability: string): boolean | undefined {
    return this.context.stated?.capabilities[capability.toLowerCase()];
  }

  /** Skips unless the deployment offers this, and fails if testdriver.yaml says that it does and it does not. */
  need(what: string, isOffered: unknown, capability = ''): void {
    if (this.stated(capability) === false) throw notAdvertised(`${capability}, by testdriver.yaml`);
    if (isOffered) return;
    if (!this.stated(capability)) throw notAdvertised(what);
    throw new Violation(`${what}, since testdriver.yaml states ${capability}`, 'none', {
      cost: { impact: 'misreport' },
      cause: capability,
    });
  }

  newName(): string {
    const name = this.context.ledger.newName(this.tag, this.owner);
    this.names.add(name);
    return name;
  }

  step(action: string, outcome?: string): void {
    this.#steps.push({ at: performance.now(), kind: 'cluster', action, outcome });
  }

  async create<T extends ObjectOf>(object: T, note = ''): Promise<T> {
    this.step(`create ${object.kind} ${object.metadata.name}${note && `, ${note}`}`);
    const created = await this.cluster.create(object);
    this.names.add(created.metadata.uid!);
    return created;
  }

  /** A copy of the subject's class, with changes. Gives its name. */
  async classWith(changes: Partial<StorageClass>): Promise<string> {
    const metadata = { name: this.newName() };
    await this.create({ ...this.storageClass, ...changes, metadata }, `with ${JSON.stringify(changes)}`);
    return metadata.name;
  }

  /** For a claim whose volume has to be made where its pod runs. With Immediate, it may land on any node. */
  async nearItsPod(): Promise<{ storageClassName: string }> {
    const { metadata, volumeBindingMode } = this.storageClass;
    if (volumeBindingMode === 'WaitForFirstConsumer') return { storageClassName: metadata.name };
    this.subject.waitingClass ??= this.classWith({ volumeBindingMode: 'WaitForFirstConsumer' });
    return { storageClassName: await this.subject.waitingClass };
  }

  /** All that the cluster did about its objects. */
  get entries(): Entry[] {
    for (const volume of this.context.ledger.volumes.values())
      if (volume.owner === this.owner) for (const name of namesOf(volume)) this.names.add(name);
    return this.#entries();
  }

  /** The text of the first event of its objects, or of the one named, that fits. It begins with the reason. */
  findEvent(pattern: RegExp, name = ''): string | undefined {
    return this.entries.find(
      ({ kind, about, outcome = '' }) => kind === 'event' && about?.includes(name) && pattern.test(outcome),
    )?.outcome;
  }

  /** The last thing that went wrong. The driver's own answer says more than an event about it. */
  get trouble(): string | undefined {
    const { entries } = this;
    const hasHealed = (entry: Entry): boolean =>
      entries.some(
        (later) =>
          later.at > entry.at && later.action === entry.action && later.kind !== 'log' && !later.isTrouble,
      );
    const open = entries.filter((entry) => entry.isTrouble && !hasHealed(entry));
    const call = open.findLast(({ kind }) => kind === 'call');
    // What concerns all, such as a refused request, may be the cause or may have nothing to do with it.
    const general = entries.findLast(({ about }) => about === undefined);
    const last = call ? [call] : [open.at(-1), general];
    return last.flatMap((entry) => (entry ? describeEntry(entry) : [])).join('; and ') || undefined;
  }

  timeline(): Step[] {
    return stepsOf([...this.#steps, ...this.entries], this.#start);
  }

  /** Gives the first truthy answer, or `undefined` at the deadline. */
  poll<T>(
    ask: () => T | Promise<T>,
    timeoutMs = this.context.timeoutMs,
  ): Promise<Exclude<T, false | null | undefined> | undefined> {
    const { deployment, signal } = this.context;
    const look = (): T | Promise<T> => {
      deployment.controlPlane.expectRunning();
      const ended = deployment.nodes.find(({ kubelet }) => kubelet.ending)?.kubelet;
      if (ended) throw new CannotRun(`${ended.name} ${ended.ending}`, ended.lastWords());
      return ask();
    };
    return pollUntil(look, { timeoutMs, signal, fastestMs: 25 });
  }

  /** When the cluster last got a step further with its objects. A repeat is no step. */
  get #lastProgress(): number {
    const steps = this.entries.filter(
      ({ kind, isTrouble }) => (kind === 'call' || kind === 'event') && !isTrouble,
    );
    const firsts = new Map(steps.toReversed().map(({ action, outcome, at }) => [`${action} ${outcome}`, at]));
    return Math.max(...firsts.values());
  }

  /** The last of these calls, if since `start` the driver has kept refusing it in the same words. */
  #lastingRefusal(calls: RegExp, start: number, patienceMs: number): Entry | undefined {
    const all = this.entries.filter(({ kind, action }) => kind === 'call' && calls.test(action));
    const refused = all.slice(all.findLastIndex(({ isTrouble }) => !isTrouble) + 1);
    const last = refused.at(-1);
    if (!last || last.at < start || TRANSIENT.test(last.outcome!)) return undefined;
    const same = refused.filter(({ action, outcome }) => action === last.action && outcome === last.outcome);
    return same.length >= TELLING_REPEATS && last.at - same[0]!.at >= patienceMs ? last : undefined;
  }

  /** As `poll`, but the deadline is a violation, which names the last trouble. Each step forward renews it. */
  async until<T>(
    expected: string,
    ask: () => T | Promise<T>,
    { seen = () => 'that it did not', calls, patienceMs }: Wait = {},
  ): Promise<Exclude<T, false | null | undefined>> {
    const { timeoutMs, isMock } = this.context;
    const start = performance.now();
    const look = async (): Promise<T> => {
      const answer = await ask();
      const refusal =
        !answer &&
        calls &&
        this.#lastingRefusal(calls, start, this.context.patienceMs ?? patienceMs ?? timeoutMs);
      if (!refusal) return answer;
      const message = `${seen()}, since the driver keeps refusing ${describeEntry(refusal)}`;
      throw new Violation(expected, message, { cost: STUCK });
    };
    for (let leftMs = timeoutMs; leftMs > 0; leftMs = this.#lastProgress + timeoutMs - performance.now()) {
      const answer = await this.poll(look, leftMs);
      if (answer) return answer;
    }
    const { trouble } = this;
    const late = new Violation(
      `${expected} within ${formatDuration(timeoutMs)}`,
      `${seen()}${trouble ? `, after ${trouble}` : ''}`,
      { cost: STUCK },
    );
    // No defect of the mock is silent, so a deadline must not count as having found one.
    throw isMock ? new CannotRun(`the mock's cluster has stalled. ${late.message}`) : late;
  }

  /** For a wait that ends a volume's use. A driver has less cause to put that off than to put off a start. */
  get teardown(): Wait {
    return { calls: /^(NodeUn|ControllerUnpublish)/, patienceMs: this.context.timeoutMs / 6 };
  }

  /** Its objects are removed while other scenarios go on. */
  async end(): Promise<void> {
    this.owner.hasEnded = true;
    await this.context.ledger.sweep();
  }
}
