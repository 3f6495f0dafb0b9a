import type { Problem, Report } from '../../harness/model/report.js';
import type { Json, Result, Source, Step } from '../../harness/model/result.js';
import { formatDuration } from '../../harness/options/units.js';
import { failuresOf, isWebAddress, statusWord } from '../overview.js';
import { asText, clipped, describeFinding } from '../text.js';
import { markup, type Content, type Markup } from './template.js';

/** With more failures than this, all cards start closed, and serve as an index. */
const MOST_OPEN_CARDS = 5;

const GIST = 200;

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

function failureCard(result: Result, report: Report, open: boolean): Markup {
  const { id, level, title, message, expected, seen, findings, source, rerun, target } = result;
  const word = statusWord(result);
  const blocked = report.results.filter((other) => other.blockedBy === id && other.target === target);
  const unsaid = (text = ''): Content => !message.includes(text) && text;
  const facts = definitions({
    Rule: markup`${sourceLink(source)} (${level})`,
    Expected: unsaid(expected),
    Seen: unsaid(seen),
    Findings: findings?.map(describeFinding).join('\n'),
    Blocks: blocked.length > 0 && blocked.map((other) => other.id).join(', '),
    Rerun: rerun && markup`<pre>${rerun}</pre>`,
  });
  return markup`
<details class="card ${word}" id="${anchorOf(report.results.indexOf(result))}"${open && ' open'}>
<summary><span class="status">${word}</span> <code>${id}</code>${report.targets.length > 1 && ` on ${target}`}<br><b>${title}</b><span class="gist dim">${clipped(message, GIST)}</span></summary>
<p class="message">${message}</p>${facts}${timeline(result.steps)}${logBlock(result.log)}</details>`;
}

export function failureCards(report: Report): Markup[] {
  const failures = failuresOf(report);
  const fresh = failures.filter(({ status }) => status !== 'known');
  const open = fresh.length <= MOST_OPEN_CARDS ? fresh : [];
  return failures.map((result) => failureCard(result, report, open.includes(result)));
}

export function problemCard({ message, target, log }: Problem): Markup {
  return markup`<div class="card error"><p class="message">${target && markup`<b>${target}:</b> `}${message}</p>${logBlock(log)}</div>`;
}
