// Runs a replay file that has expected answers. It is judged by those steps alone, and the others are its set-up.
import { Skip, Violation } from '../../../harness/model/outcomes.js';
import type { Step as Evidence } from '../../../harness/model/result.js';
import { CSI_METHODS, type Rpc } from '../../../harness/protocol/csi.js';
import { fromJsonForm } from '../../../harness/protocol/json-form.js';
import { describeAnswer, type AnyAnswer } from '../client/exchange.js';
import type { CsiContext } from '../context.js';
import { madeUpId, uniqueName } from '../fixtures/names.js';
import { requestAbout } from '../fixtures/requests.js';
import { tidyBorrowed } from './closing.js';
import type { Episode } from './episode.js';
import type { Explorer } from './explorer.js';
import { isolated } from './isolation.js';
import { checkMounts } from './mounts.js';
import { perform } from './perform.js';
import {
  filled,
  MAIN_CALLS,
  mismatchOf,
  NAMES_A_THING,
  type Expectation,
  type PlainCall,
  type ScriptLine,
} from './replay-answers.js';
import { SequenceContext } from './sequence-context.js';
import type { Sequence } from './sequence.js';
import { describeStep, type Step } from './steps.js';
import { SequenceViolation, underRule } from './violation.js';

/** What the file expects is its author's rule, whose cost we cannot know. */
const UNRATED = { impact: undefined, consequence: undefined, advice: undefined };

const noVerdict = (why: string): Skip => new Skip('blocked', why);

function valueOf(seq: SequenceContext, placeholder: string): string {
  const [name = '', part = 'id'] = placeholder.split('.');
  const { model, t } = seq;
  if (name === 'new') return uniqueName();
  if (name === 'missing') return t.settings.missingVolumeId ?? madeUpId();
  const volume = model.volumeNamed(name);
  const snapshot = model.snapshotNamed(name);
  const values: Record<string, string | undefined> = volume
    ? {
        id: volume.id,
        name: volume.handle.request?.name,
        size: String(volume.size),
        path: [...volume.targets.values()].at(-1)?.path ?? [...volume.formerTargets.values()].at(-1),
        stagingPath: volume.stagedAt ?? volume.lastStagingPath,
      }
    : { id: snapshot?.groupId ?? snapshot?.members[0]?.id, name: snapshot?.request.name };
  const value = name === 'node' ? t.profile.nodeId : values[part];
  if (value === undefined) throw noVerdict(`{${placeholder}} has no value with this driver and these steps`);
  return value;
}

/** A request with a volume's name is for the same claim, which the parameters may name. */
function newVolumeRequest({ model, t }: SequenceContext, { request }: PlainCall): Promise<object> {
  const [, name = ''] = /^\{(\w+)\.name\}$/.exec(String(request.name)) ?? [];
  const parameters = model.volumeNamed(name)?.handle.request?.parameters;
  return t.volumes.request(parameters && { parameters });
}

async function validRequest(seq: SequenceContext, plain: PlainCall): Promise<object> {
  const { rpc, volume: name } = plain;
  if (name === undefined) return rpc === 'CreateVolume' ? newVolumeRequest(seq, plain) : {};
  const volume = seq.model.volumeNamed(name);
  if (!volume) throw noVerdict(`the driver has not made ${name}`);
  if (rpc === 'CreateVolume') return volume.handle.request ?? {};
  const request = await requestAbout(seq.t, rpc, volume.handle);
  if (volume.formerTargets.size === 0) return request;
  const path = valueOf(seq, `${name}.path`);
  if (rpc === 'NodeUnpublishVolume') return { ...request, targetPath: path };
  return 'volumePath' in request ? { ...request, volumePath: path } : request;
}

async function call(seq: SequenceContext, plain: PlainCall, expect?: Expectation): Promise<void> {
  const { rpc } = plain;
  const { input } = CSI_METHODS[rpc];
  if (!expect?.codes.includes('UNIMPLEMENTED')) await seq.t.require(rpc);
  const changes = fromJsonForm(
    input,
    filled(plain.request, (name) => valueOf(seq, name)),
  );
  const request: Record<string, unknown> = { ...(await validRequest(seq, plain)), ...changes };
  // A careless driver takes an empty ID or path for all that it has. Only a driver that stages needs a staging path.
  const lacksName = input.fields.some(
    ({ localName: key }) =>
      NAMES_A_THING.test(key) &&
      (key !== 'stagingTargetPath' || /stage/i.test(rpc) || key in changes) &&
      `${(request[key] ?? '') as string}` === '',
  );
  const skip = lacksName && !/Get|List/.test(rpc) && (await seq.t.csi.allowEmptyRequests(rpc));
  if (skip) throw skip;
  await seq.t.csi.call(rpc, request, expect?.codes ?? ['OK']);
}

/** One run of a script. */
class Player {
  readonly evidence: Evidence[] = [];
  readonly seq: SequenceContext;
  readonly #start = performance.now();
  /** Of the step under way. A call that broke down has no answer. */
  #calls: { rpc: Rpc; answer?: AnyAnswer }[] = [];
  #noted: Violation[] = [];

  constructor(t: CsiContext, defer: CsiContext['defer'], setting: Explorer) {
    this.seq = new SequenceContext(t, defer, setting, (violation) => void this.#noted.push(violation));
    // This caller serves this run alone.
    const once = t.csi.once.bind(t.csi);
    t.csi.once = async (rpc, request, limits) => {
      const made: { rpc: Rpc; answer?: AnyAnswer } = { rpc };
      this.#calls.push(made);
      return (made.answer = await once(rpc, request, limits));
    };
  }

  /** Gives the violation of what the line expects, if there is one. */
  async play({ call: plain, expect }: ScriptLine, step?: Step): Promise<Violation | undefined> {
    const { seq } = this;
    [this.#calls, this.#noted] = [[], []];
    const number = this.evidence.length + 1;
    const words = plain
      ? `call ${plain.rpc}${plain.volume ? ` for ${plain.volume}` : ''}`
      : describeStep(step!);
    const record: Evidence = {
      atMs: Math.round(performance.now() - this.#start),
      action: `${number}. ${words}`,
    };
    this.evidence.push(record);
    const work = plain
      ? call(seq, plain, expect)
      : perform(seq, step!).then(() => (expect ? checkMounts(seq) : undefined));
    const broken = await work.then(
      () => undefined,
      (error: unknown) => (error instanceof Violation ? error : Promise.reject(error)),
    );
    const outcomes = this.#calls.map(({ rpc, answer }) =>
      answer?.code === 'OK' ? rpc : `${rpc} ${answer?.code ?? 'with no answer'}`,
    );
    record.outcome = outcomes.filter((text, index) => text !== outcomes[index - 1]).join(', ') || undefined;

    const rpcs = plain ? [plain.rpc] : MAIN_CALLS[step!.do];
    const main = this.#calls.findLast(({ rpc }) => rpcs?.includes(rpc) ?? true);
    const refusal =
      main?.answer && main.answer.code !== 'OK' && `${main.rpc} answered ${describeAnswer(main.answer)}`;
    if (!expect || (rpcs && !main)) {
      const why = broken?.message ?? (refusal || (expect && `it made no call of ${rpcs![0]}`));
      if (why) throw noVerdict(`the set-up failed in step ${number}, ${words}: ${why}`);
      return undefined;
    }
    if (!rpcs && refusal && !broken && step!.do !== 'list')
      throw noVerdict(`step ${number}, ${words}, could not be taken: ${refusal}`);
    if (!rpcs || !main?.answer || broken?.details.fatal) return broken ?? this.#noted[0];
    const reply = filled(expect.reply, (name) => valueOf(seq, name)) as Expectation['reply'];
    const [expected, seen] = mismatchOf({ ...expect, reply }, main.rpc, main.answer) ?? [];
    if (seen !== undefined)
      return new SequenceViolation(
        'calls-succeed',
        `step ${number}`,
        `${expected} from ${main.rpc} in step ${number}`,
        seen,
        { cost: UNRATED },
      );
    return refusal ? undefined : (broken ?? this.#noted[0]);
  }
}

export function runScript(explorer: Explorer, script: ScriptLine[], sequence: Sequence): Promise<Episode> {
  return isolated(explorer.t, undefined, async (t, defer): Promise<Episode> => {
    const [player, start, queue] = [new Player(t, defer, explorer), performance.now(), [...sequence]];
    try {
      for (const line of script) {
        const violation = await player.play(line, line.call ? undefined : queue.shift());
        explorer.tally.steps++;
        if (!violation) continue;
        const span: [number, number] = [start, performance.now()];
        return {
          failedRuns: [
            {
              violation: underRule(violation, 'calls-succeed'),
              steps: sequence,
              evidence: player.evidence,
              span,
            },
          ],
        };
      }
      explorer.tally.checked.add('calls-succeed');
      return { failedRuns: [] };
    } catch (error) {
      if (t.signal.aborted)
        return { failedRuns: [], skip: new Skip('interrupted', 'the run was interrupted') };
      if (error instanceof Skip) return { failedRuns: [], skip: error };
      throw error;
    } finally {
      await tidyBorrowed(player.seq);
      explorer.tally.replies += t.shared.audit.replies;
    }
  });
}
