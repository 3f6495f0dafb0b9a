// What every format says first.
import type { Report } from '../harness/model/report.js';
import {
  isFailure,
  RATINGS,
  ratingOf,
  type Impact,
  type Rating,
  type Result,
} from '../harness/model/result.js';
import { brokeDown, spoilsRun, wasLeftOut } from '../harness/model/verdict.js';
import { kindOf, worstFirst } from './failures.js';
import { NOT_RATED } from './text.js';

const QUESTIONS = [
  { impact: 'data-loss', about: 'data loss', yes: 'data can be lost', no: 'no data was lost' },
  { impact: 'outage', about: 'stranded pods', yes: 'a pod can be stranded', no: 'no pod was stranded' },
] as const;

const DOUBTS = {
  unrated: (about: string) => `failures that are not rated may mean ${about}`,
  partly: (about: string) => `the checks for ${about} ran only in part`,
  unchecked: (about: string) => `nothing was checked for ${about}`,
};

/** A known failure does as much harm as a new one. */
function answerTo(impact: Impact, { results, problems }: Report): 'yes' | 'no' | keyof typeof DOUBTS {
  const own = results.filter((result) => result.impact === impact);
  const crashed =
    problems.some(brokeDown) || results.some((result) => result.fatal && result.impact !== 'spec-only');
  if (own.some(isFailure) || (impact === 'outage' && crashed)) return 'yes';
  if (results.some((result) => isFailure(result) && !result.impact)) return 'unrated';
  if (!own.some(({ status }) => status === 'pass')) return 'unchecked';
  const hasGap =
    problems.some(spoilsRun) || own.some((result) => wasLeftOut(result) || result.status === 'error');
  return hasGap ? 'partly' : 'no';
}

/** One sentence: does it lose data, or strand a pod? `quote` is for the name of the profile. */
export function headline(report: Report, quote = (text: string): string => text): string {
  const { results, targets } = report;
  if (results.length > 0 && results.every(({ impact }) => impact === 'leak'))
    return report.verdict === 'conformant' ? 'Nothing was left behind.' : 'Something may be left behind.';
  if (results.length > 0 && !results.some(({ impact }) => impact))
    return 'These scenarios are not rated, so the run does not tell whether data can be lost or a pod stranded.';
  const all = QUESTIONS.map((question) => ({ ...question, answer: answerTo(question.impact, report) }));
  // Some suites have nothing to do with data.
  const asked = all.filter(
    ({ impact, answer }) => answer === 'yes' || results.some((result) => result.impact === impact),
  );
  const answered = (wanted: string): typeof all =>
    (asked.length > 0 ? asked : all).filter(({ answer }) => answer === wanted);
  const exposes = results.some((result) => isFailure(result) && result.impact === 'exposure');
  const clauses = [
    ...answered('yes').map(({ yes }) => yes),
    ...(exposes ? ['data or secrets can be exposed'] : []),
    ...answered('no').map(({ no }) => no),
    ...Object.entries(DOUBTS).flatMap(([doubt, say]) => {
      const abouts = answered(doubt).map(({ about }) => about);
      return abouts.length > 0 ? say(abouts.join(' or ')) : [];
    }),
  ];
  const profiles = [...new Set(targets.flatMap(({ profile }) => profile ?? []))].map(quote);
  const tested = targets.filter(({ label }) => {
    const own = results.filter(({ target }) => target === label);
    return own.length === 0 || own.some(({ skipReason }) => skipReason !== 'deselected');
  });
  const subject = tested.length > 1 ? `With these ${tested.length} targets` : 'With this target';
  const profile = profiles.length > 0 ? ` under the profile ${profiles.join(' or ')}` : '';
  return `${subject}${profile}, ${clauses.join(', ').replace(/, (?!.*, )/, ', and ')}.`;
}

/** The new failures of each impact that has any. */
export function failuresByImpact(results: Result[]): { name: string; rating: Rating; failures: Result[] }[] {
  const fresh = worstFirst(results.filter((result) => kindOf(result) === 'new'));
  return RATINGS.map((rating) => ({
    name: rating === 'unrated' ? NOT_RATED : rating,
    rating,
    failures: fresh.filter((result) => ratingOf(result) === rating),
  })).filter(({ failures }) => failures.length > 0);
}

export function describeImpacts(results: Result[]): string {
  const counts = failuresByImpact(results).map(({ name, failures }) => `${failures.length} ${name}`);
  return `Failures by impact: ${counts.join(', ') || 'none'}`;
}
