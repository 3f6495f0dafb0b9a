// One legal call: its fault, the retries of an orchestrator, and the answers that the specification allows.
import { setImmediate as nextTurn, setTimeout as pause } from 'node:timers/promises';
import type { Code } from '../../../harness/grpc/status.js';
import { needsOption } from '../../../harness/model/outcomes.js';
import type { Request, Response, Rpc } from '../../../harness/protocol/csi.js';
import { allEnded } from '../../../harness/support/pool.js';
import { describeAnswer, describeRequest, TRANSIENT, type AnswerTo } from '../client/exchange.js';
import { isDeletionOfUsed } from '../client/retries.js';
import { duringOutage } from '../node/events.js';
import type { Volume } from './model.js';
import { servedByProcess } from './mounts.js';
import type { SequenceContext } from './sequence-context.js';
import { DEFAULT_MOMENT, type Fault } from './steps.js';
import { gist, SequenceViolation, under } from './violation.js';

const DUPLICATES = 3;
const LONGEST_TRACE = 40;

export interface Call<Name extends Rpc> {
  rpc: Name;
  request: Request<Name>;
  /** The volume or snapshot, as the steps name it. */
  about: string;
  fault?: Fault;
  /** The codes with which the driver may turn it down, and change nothing. */
  mayRefuse?: Code[];
  /** What sets the time that it takes, most telling first. */
  variant?: string[];
  /** It asks for what is already so, and its time says nothing of such calls. */
  repeated?: boolean;
  /** It builds on the mounts that this volume already has, so it is not retried if a kill may have taken those. */
  buildsOn?: Volume;
  /** What all replies to it have to agree on. */
  identity?(reply: Response<Name>): string | undefined;
}

function trace(seq: SequenceContext, entry: string): void {
  if (seq.trace.at(-1) !== entry && seq.trace.length < LONGEST_TRACE) seq.trace.push(entry);
}

const kindsOf = <Name extends Rpc>({ rpc, variant = [] }: Call<Name>): string[] =>
  Array.from({ length: variant.length + 1 }, (_, left) =>
    [rpc, ...variant.slice(0, variant.length - left)].join(' '),
  );

async function send<Name extends Rpc>(seq: SequenceContext, call: Call<Name>): Promise<AnswerTo<Name>> {
  const { rpc, request, fault, repeated } = call;
  const start = performance.now();
  const answer = await under('stays-up', '', () => seq.t.csi.once(rpc, request));
  if (answer.code === 'OK' && !fault && !repeated) seq.pace.record(kindsOf(call), performance.now() - start);
  trace(seq, answer.code === 'OK' ? rpc : `${rpc} ${answer.code}`);
  return answer;
}

/** Retries until the call succeeds or is refused for good. */
function settle<Name extends Rpc>(
  seq: SequenceContext,
  call: Call<Name>,
  mayRefuse: Code[],
): Promise<Response<Name> | undefined> {
  const { rpc, request, about } = call;
  let isInUse = false;
  const attempt = async (): Promise<Response<Name> | undefined> => {
    const answer = await send(seq, call);
    const { code, message } = answer;
    seq.tally.checked.add('calls-succeed');
    if (code === 'OK' || mayRefuse.includes(code)) return code === 'OK' ? answer.messages[0] : undefined;
    if (code === 'UNAUTHENTICATED' || code === 'PERMISSION_DENIED')
      throw needsOption(`secrets that allow ${rpc} (--secrets): it answered ${code}`);
    const expected = `${['OK', ...mayRefuse].join(' or ')} from ${rpc} for ${about}`;
    const stalls = TRANSIENT.has(code);
    isInUse = isDeletionOfUsed(rpc, code);
    const seen = `${describeAnswer(answer)}${stalls || isInUse || seq.disturbed ? ', also when retried' : ''}`;
    const violation = new SequenceViolation(
      'calls-succeed',
      `${rpc} ${code} ${gist(message)}`,
      expected,
      seen,
    );
    throw Object.assign(violation, { stalls, request: describeRequest({ rpc, request, scenario: '' }) });
  };
  return seq.eventually(attempt, ({ stalls }) => !stalls && !isInUse && !seq.disturbed);
}

/** Waits for a moment within a call, or for its end. Timers are too coarse for the last two milliseconds. */
async function until(moment: number, call: Promise<unknown>): Promise<void> {
  const ended = new AbortController();
  const end = (): void => ended.abort();
  call.then(end, end);
  const coarseMs = moment - performance.now() - 2;
  if (coarseMs > 0) await pause(coarseMs, undefined, ended).catch(() => {});
  while (!ended.signal.aborted && performance.now() < moment) await nextTurn();
}

async function cutShort<Name extends Rpc>(
  seq: SequenceContext,
  call: Call<Name>,
  { kind, at = DEFAULT_MOMENT, undo }: Fault,
): Promise<AnswerTo<Name> | undefined> {
  const { csi, shared } = seq.t;
  const { driver } = shared.supervisor;
  // A look at the mounts between the call and the kill would make the kill late.
  if (kind === 'kill') seq.mayBeDead = await servedByProcess(seq);
  const cancel = new AbortController();
  let onSent!: () => void;
  const sent = new Promise<void>((resolve) => (onSent = resolve));
  const attempt = csi.attempt(call.rpc, call.request, { signal: cancel.signal, onSent });
  await Promise.race([sent, attempt]);
  await until(performance.now() + (seq.pace.usualMs(kindsOf(call)) * at) / 100, attempt);
  if (kind === 'cancel') cancel.abort();
  if (kind === 'drop') driver.dropConnections();
  const [answer] = await Promise.all([attempt, kind === 'kill' && killDriver(seq)]);
  trace(seq, `${call.rpc} ${answer ? `${answer.code} before the ${kind}` : 'cut short'}`);
  // Its reply shows that the driver has read all before it on the connection, so the negation overtakes nothing.
  if (kind === 'cancel' && undo)
    await driver.send('Probe', {}, { timeoutMs: shared.run.timeoutMs }, driver.channelFor(call.rpc));
  return answer;
}

export async function restart(seq: SequenceContext): Promise<void> {
  seq.mayBeDead = await servedByProcess(seq);
  await killDriver(seq);
}

async function killDriver(seq: SequenceContext): Promise<void> {
  seq.disturbed = true;
  seq.restarts++;
  await under('stays-up', '', () => seq.t.csi.restartDriver());
}

/** Does to a call what its fault says, and gives the successful replies that came of it. */
async function disturb<Name extends Rpc>(
  seq: SequenceContext,
  call: Call<Name>,
  fault: Fault,
): Promise<Response<Name>[]> {
  seq.tally.count(call.rpc, fault.kind);
  if (fault.kind === 'repeat')
    return [await settle(seq, call, call.mayRefuse ?? [])].filter((reply) => reply !== undefined);
  seq.disturbed = true;
  if (fault.kind === 'outage') {
    const timeoutMs = seq.t.shared.run.timeoutMs / 6;
    const answer = await duringOutage(seq.t, () => seq.t.csi.attempt(call.rpc, call.request, { timeoutMs }));
    trace(seq, `${call.rpc} ${answer?.code ?? 'unanswered'} during the outage`);
    return answer?.code === 'OK' ? answer.messages : [];
  }
  const answers =
    fault.kind === 'duplicate'
      ? await allEnded(Array.from({ length: DUPLICATES }, () => send(seq, call)))
      : [await cutShort(seq, call, fault)];
  return answers.flatMap((answer) => (answer?.code === 'OK' ? answer.messages : []));
}

/** Makes a call. There is no reply if the driver made a legal refusal, or if the call is not retried. */
export async function make<Name extends Rpc>(
  seq: SequenceContext,
  call: Call<Name>,
): Promise<Response<Name> | undefined> {
  const { rpc, about, fault, mayRefuse = [] } = call;
  seq.tally.count(rpc, 'made');
  const earlier = fault ? await disturb(seq, call, fault) : [];
  if (fault?.undo || seq.mayBeDead.some((volume) => volume === call.buildsOn)) return undefined;
  let reply = earlier[0];
  const retry = async (refusals: Code[]): Promise<unknown> => (reply = await settle(seq, call, refusals));
  // What the driver has just granted, it cannot turn down. If it does, the sequence goes on with the grant.
  if (reply) await seq.aside(() => retry(call.repeated ? mayRefuse : []));
  else await retry(mayRefuse);
  if (!reply) {
    seq.tally.count(rpc, 'refused');
    seq.model.mayHaveOrphans ||= fault !== undefined && rpc.startsWith('Create');
    return undefined;
  }
  for (const other of call.identity ? earlier : []) {
    const [first, last] = [call.identity!(other), call.identity!(reply)];
    seq.check(first === last, 'same-answer', rpc, `${first} in each reply to ${rpc} for ${about}`, last);
  }
  return reply;
}
