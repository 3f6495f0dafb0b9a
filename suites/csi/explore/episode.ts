// One run of one sequence, with resources of its own, all undone in the end.
import { Skip, Violation } from '../../../harness/model/outcomes.js';
import type { Step as Evidence } from '../../../harness/model/result.js';
import { allEnded } from '../../../harness/support/pool.js';
import type { Audit } from '../audit/audit.js';
import type { CsiContext } from '../context.js';
import { close, tidyBorrowed } from './closing.js';
import { isolated } from './isolation.js';
import { watchForLeaks } from './leaks.js';
import { checkMounts } from './mounts.js';
import { clearDeadMounts } from './node-steps.js';
import { mayOverlap, perform } from './perform.js';
import { SequenceContext, type Setting } from './sequence-context.js';
import type { Sequence } from './sequence.js';
import { dependsOnTiming, describeStep, without, type Step } from './steps.js';
import { gist, SequenceViolation, underRule } from './violation.js';

export interface FailedRun {
  violation: SequenceViolation;
  /** The steps up to the violation. */
  steps: Sequence;
  /** Those steps in words, each with its calls. */
  evidence: Evidence[];
  /** When the run began and when the violation came, for the driver's log. */
  span: [number, number];
}

export interface Episode {
  failedRuns: FailedRun[];
  /** Why the sequence could not be brought to its end, if that is not the driver's fault. */
  skip?: Skip;
}

export interface EpisodeOptions {
  /** No further step begins after this time. */
  deadline?: number;
  timeoutMs?: number;
  /** The run ends at the violation with this signature. */
  until?: string;
  /** Looks for stray files although the sequence has no fault. */
  control?: boolean;
}

class Run {
  readonly failedRuns: FailedRun[] = [];
  readonly #start = performance.now();
  readonly #steps: Step[] = [];
  readonly #records: { atMs: number; action: string; trace: string[] }[] = [];
  readonly seq: SequenceContext;

  constructor(
    t: CsiContext,
    defer: CsiContext['defer'],
    setting: Setting,
    private readonly options: EpisodeOptions,
  ) {
    this.seq = new SequenceContext(t, defer, setting, (violation) => {
      if (violation.signature === options.until) throw violation;
      this.see(violation);
    });
  }

  see(violation: SequenceViolation): void {
    if (this.failedRuns.some((known) => known.violation.signature === violation.signature)) return;
    const evidence = this.#records.map(({ atMs, action, trace }) => ({
      atMs,
      action,
      outcome: trace.join(', ') || undefined,
    }));
    this.failedRuns.push({
      violation,
      steps: [...this.#steps],
      evidence,
      span: [this.#start, performance.now()],
    });
  }

  #record(action: string): void {
    this.#records.push({
      atMs: Math.round(performance.now() - this.#start),
      action,
      trace: (this.seq.trace = []),
    });
  }

  /** Looks at what no step looks at for itself. */
  async #checkAll(): Promise<void> {
    const { seq } = this;
    const { supervisor, audit } = seq.t.shared;
    await supervisor.settle();
    const [crash] = supervisor.crashes;
    seq.tally.checked.add('stays-up');
    if (crash)
      throw new SequenceViolation(
        'stays-up',
        'crash between calls',
        'the driver to stay up',
        `that it ${crash.what}`,
        {
          log: crash.log,
        },
      );
    for (const violation of changedFacts(audit)) seq.note(violation);
    await checkMounts(seq);
  }

  async #take(steps: Step[]): Promise<void> {
    const { seq } = this;
    for (const step of steps) this.#record(`${this.#steps.push(step)}. ${describeStep(step)}`);
    seq.tally.steps += steps.length;
    seq.disturbed ||= steps.length > 1;
    await allEnded(steps.map((step) => perform(seq, step)));
    await clearDeadMounts(seq);
    await this.#checkAll();
  }

  async play(sequence: Sequence): Promise<void> {
    const { seq, options } = this;
    const checkLeaks = await watchForLeaks(seq, options.control === true || dependsOnTiming(sequence));
    const queue = [...sequence];
    while (queue.length > 0 && performance.now() < (options.deadline ?? Infinity)) {
      const step = without(queue.shift()!, 'alongside');
      await this.#take(
        queue[0]?.alongside && mayOverlap(seq, step, queue[0]) ? [step, queue.shift()!] : [step],
      );
    }
    const taken = this.#records.length;
    const announce = (doing: string): void => {
      this.#records.length = taken;
      this.#record(`${taken + 1}. ${doing}`);
    };
    await close(seq, announce, checkLeaks);
    await this.#checkAll();
  }
}

const changedFacts = (audit: Audit): SequenceViolation[] =>
  (['context-changed', 'snapshot-changed'] as const).flatMap((rule) =>
    audit
      .findings(rule)
      .map(
        ({ message }) =>
          new SequenceViolation(
            'same-answer',
            gist(message).split(' ', 2).join(' '),
            'the same facts in every reply',
            message,
          ),
      ),
  );

/** What a driver has stalled on, it would stall on again in clean-up. A restart may free it. */
async function unstick({ t, pace }: SequenceContext): Promise<void> {
  const { run, supervisor } = t.shared;
  run.timeoutMs = pace.briefTimeoutMs;
  if (supervisor.driver.process && !t.signal.aborted) await supervisor.restart();
}

export function runEpisode(
  base: CsiContext,
  setting: Setting,
  sequence: Sequence,
  options: EpisodeOptions = {},
): Promise<Episode> {
  return isolated(base, options.timeoutMs, async (t, defer) => {
    const run = new Run(t, defer, setting, options);
    let skip: Skip | undefined;
    try {
      await run.play(sequence);
    } catch (error) {
      if (t.signal.aborted) skip = new Skip('interrupted', 'the run was interrupted');
      else if (error instanceof Skip) skip = error;
      else if (error instanceof Violation) run.see(underRule(error, 'calls-succeed'));
      else throw error;
    } finally {
      if (run.failedRuns.some(({ violation }) => violation.stalls)) await unstick(run.seq);
      await tidyBorrowed(run.seq);
      setting.tally.replies += t.shared.audit.replies;
    }
    return { failedRuns: run.failedRuns, skip };
  });
}
