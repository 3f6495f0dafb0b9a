import type { Problem, Report } from '../../harness/model/report.js';
import type { Json, Result, Source, Step } from '../../harness/model/result.js';
import { formatDuration } from '../../harness/options/units.js';
import {
  describeSpecOnly,
  entriesOf,
  folded,
  idsOf,
  resultsIn,
  statusWord,
  type Entry,
} from '../failures.js';
import { isWebAddress } from '../overview.js';
import { asText, clipped, costOf, counted, describeFinding } from '../text.js';
import { markup, type Content, type Markup } from './template.js';

/** With more failures than this, all cards start closed, and serve as an index. */
const MOST_OPEN_CARDS = 5;

const LONGEST_PREVIEW = 200;

export const anchorOf = (index: number): string => `result-${index + 1}`;

export function definitions(entries: Record<string, Content>): Markup {
  const known = Object.entries(entries).filter(([, value]) => value !== undefined && value !== false);
  return markup`<dl>${known.map(([term, value]) => markup`<dt>${term}</dt><dd>${value}</dd>`)}</dl>`;
}

export function sourceLink({ title, url }: Source, text = title): Content {
  return isWebAddress(url) ? markup`<a href="${url}" rel="noreferrer">${text}</a>` : text;
}

const logBlock = (lines: string[] = []): Content =>
  lines.length > 0 && markup`<h4>Log</h4><pre>${lines.join('\n')}</pre>`;

function timeline(steps: Step[] = []): Content {
  const payload = (arrow: string, value?: Json): Content =>
    value !== undefined && markup`<code>${arrow} ${asText(value)}</code>`;
  const rows = steps.map(
    ({ atMs, action, input, outcome, output, durationMs }) => markup`
<tr><td class="number dim">+${atMs} ms</td><td>${action}${payload('→', input)}${payload('←', output)}</td>
<td>${outcome}</td><td class="number dim">${durationMs !== undefined && formatDuration(durationMs)}</td></tr>`,
  );
  return (
    rows.length > 0 &&
    markup`<table class="timeline wide"><caption>Timeline</caption>
<thead><tr><th class="number">at</th><th>call</th><th>outcome</th><th class="number">took</th></tr></thead>
<tbody>${rows}</tbody></table>`
  );
}

function evidence(result: Result, report: Report, inGroup: boolean): Markup {
  const { id, level, title, message, expected, seen, findings, source, rerun } = result;
  const unsaid = (text = ''): Content => !message.includes(text) && text;
  const facts = definitions({
    Rule: inGroup && title,
    Source: markup`${sourceLink(source)} (${level})`,
    Expected: unsaid(expected),
    Seen: unsaid(seen),
    Findings: findings?.map(describeFinding).join('\n'),
    Rerun: rerun && markup`<pre>${rerun}</pre>`,
  });
  return markup`<div id="${anchorOf(report.results.indexOf(result))}">${inGroup && markup`<h3><code>${id}</code></h3>`}
<p class="message">${message}</p>${facts}${timeline(result.steps)}${logBlock(result.log)}</div>`;
}

function failureCard({ title, worst, results, blocked }: Entry, report: Report, open = false): Markup {
  const word = statusWord(worst);
  const { impact, consequence, advice } = costOf(worst);
  const notes = [
    report.targets.length > 1 && ` on ${worst.target}`,
    results.some(({ fatal }) => fatal) && ', a crash or a hang',
    blocked.length > 0 && `, blocks ${counted(blocked.length, 'scenario')}`,
  ];
  return markup`
<details class="card ${word}"${open && ' open'}>
<summary><span class="status">${word}</span> ${impact && markup`<span class="impact ${worst.impact}">${impact}</span> `}<b>${title}</b>
<span class="line dim"><code>${idsOf(results)}</code>${notes}</span><span class="gist dim">${clipped(worst.message, LONGEST_PREVIEW)}</span>
${consequence && markup`<span class="line">${consequence}</span>`}${advice && markup`<span class="line"><b>Change:</b> ${advice}</span>`}</summary>
${results.map((result) => evidence(result, report, results.length > 1))}${blocked.length > 0 && definitions({ Blocks: idsOf(blocked) })}</details>`;
}

export function failureCards(report: Report): Markup[] {
  const { shown, specOnly, known } = folded(entriesOf(report));
  const fold = (heading: string, entries: Entry[]): Markup[] => {
    const fatal = resultsIn(entries).filter((result) => result.fatal);
    const note =
      fatal.length > 0 &&
      markup`<span class="line dim">It crashed or hung in <code>${idsOf(fatal)}</code></span>`;
    const cards = entries.map((entry) => failureCard(entry, report));
    return entries.length > 0
      ? [markup`<details class="card skip"><summary><b>${heading}</b>${note}</summary>${cards}</details>`]
      : [];
  };
  return [
    ...shown.map((entry) => failureCard(entry, report, shown.length <= MOST_OPEN_CARDS)),
    ...fold(describeSpecOnly(specOnly), specOnly),
    ...fold(counted(resultsIn(known).length, 'known failure'), known),
  ];
}

export function problemCard({ message, target, log }: Problem): Markup {
  return markup`<div class="card error"><p class="message">${target && markup`<b>${target}:</b> `}${message}</p>${logBlock(log)}</div>`;
}
