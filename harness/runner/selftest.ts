import type { Result } from '../model/result.js';
import type { MockChoice } from '../model/suite.js';
import { mapSideBySide } from '../support/pool.js';
import { mockTarget, type CatalogueEntry } from './mock-target.js';
import { anyPatternMatcher } from './patterns.js';
import { Redactor } from '../secrets/redactor.js';
import { runTarget, type TargetOutcome } from './run-target.js';
import type { Interruption } from './start-worker.js';

export interface Proof {
  status: 'passed' | 'failed' | 'skipped';
  subject: string;
  details: string[];
}

export interface SelftestOptions {
  only: string[];
  /** With these, the sound mock is left out. */
  defects?: string[];
  cascade: boolean;
  jobs: number;
  interruption: Interruption;
  onProof(proof: Proof): void;
}

const SEED = 1;

const describe = ({ id, status, message }: Result): string => `${id}: ${status}${message && `: ${message}`}`;
const isAlarm = ({ status }: Result): boolean => status === 'fail' || status === 'error';
const machineSkipped = ({ skipReason }: Result): boolean => skipReason === 'machine';

function proof(subject: string, faults: string[], unproven: Result[] = []): Proof {
  if (faults.length > 0) return { status: 'failed', subject, details: faults };
  const reasons = new Set(unproven.map(({ message }) => message));
  return { status: reasons.size > 0 ? 'skipped' : 'passed', subject, details: [...reasons] };
}

const problemsOf = ({ problems }: TargetOutcome): string[] =>
  problems.flatMap(({ message, log = [] }) => [message, ...log]);

function judgeDefect(defect: string, catchers: string[], named: string[], outcome: TargetOutcome): Proof {
  const own = outcome.results.filter(({ id }) => catchers.includes(id));
  const missed = own.filter((result) => result.status !== 'fail' && !machineSkipped(result));
  const cascade = outcome.results.filter((result) => isAlarm(result) && !named.includes(result.id));
  const faults = [
    ...problemsOf(outcome),
    ...catchers.filter((id) => !own.some((result) => result.id === id)).map((id) => `did not run: ${id}`),
    ...missed.map((result) => `should have failed: ${describe(result)}`),
    ...cascade.map((result) => `does not name this defect: ${describe(result)}`),
  ];
  return proof(`${defect} fails ${catchers.join(', ')}`, faults, own.filter(machineSkipped));
}

/** Each name once: in its set of `together`, or else alone. */
function inSets(names: string[], together: string[][] = []): string[][] {
  const alone = names.filter((name) => !together.flat().includes(name)).map((name) => [name]);
  const shared = together.map((set) => set.filter((name) => names.includes(name)));
  return [...shared.filter((set) => set.length > 0), ...alone];
}

/** Proves that a mode's scenarios pass on its sound mock and its legal variations, and fail on their defects. */
export async function selftest(entry: CatalogueEntry, options: SelftestOptions): Promise<void> {
  const { mock, scenarios: all } = entry.mode;
  const { interruption, jobs } = options;
  const selected = anyPatternMatcher(options.only.length > 0 ? options.only : ['*']);
  const scenarios = all.filter(({ id }) => selected(id));
  if (scenarios.length === 0) return;
  const tell = (finished: Proof): void => {
    if (!interruption.soft.aborted) options.onProof(finished);
  };
  const runMock = async (choice: Partial<MockChoice>, only: string[]): Promise<TargetOutcome> => {
    const target = mockTarget(entry, choice, { only, strict: true });
    if (interruption.soft.aborted)
      return { target: { label: entry.label, suite: '' }, results: [], problems: [] };
    return runTarget(target, { seed: SEED, redactor: new Redactor(), interruption, report: () => {} });
  };

  if (!options.defects) {
    const choices = [[], ...inSets(Object.keys(mock.variations ?? {}), mock.together)];
    const outcomes = await mapSideBySide(choices, jobs, async (variations) => {
      const outcome = await runMock({ variations }, options.only);
      const left = (outcome.target.leftovers ?? []).map((label) => `left behind: ${label}`);
      const alarms = [...problemsOf(outcome), ...outcome.results.filter(isAlarm).map(describe), ...left];
      if (variations.length === 0) tell(proof('nothing fails on the sound mock', alarms));
      for (const name of variations) tell(proof(`nothing fails on the legal variation ${name}`, alarms));
      return outcome;
    });
    const results = outcomes.flatMap((outcome) => outcome.results);
    const neverPassed = scenarios
      .map(({ id }) => results.filter((result) => result.id === id))
      .filter((own) => !own.some(({ status }) => status === 'pass'))
      .flatMap((own) => own.find(machineSkipped) ?? own.slice(0, 1));
    const faults = neverPassed.filter((result) => !machineSkipped(result)).map(describe);
    tell(proof(`each of ${scenarios.length} scenarios passes on a sound mock`, faults, neverPassed));
  }

  const defects = [...new Set(scenarios.flatMap(({ catches }) => catches))];
  const wanted = defects.filter((defect) => options.defects?.includes(defect) ?? true);
  const naming = (set: string[]): string[] =>
    all.filter(({ catches }) => catches.some((defect) => set.includes(defect))).map(({ id }) => id);
  const sets = inSets(wanted, options.cascade ? [] : mock.together);
  await mapSideBySide(sets, jobs, async (set) => {
    if (!Object.hasOwn(mock.defects, set[0]!)) return tell(proof(set[0]!, ['the mock has no such defect']));
    const outcome = await runMock({ defects: set }, options.cascade ? [] : naming(set).filter(selected));
    for (const defect of set)
      tell(judgeDefect(defect, naming([defect]).filter(selected), naming(set), outcome));
  });
}
