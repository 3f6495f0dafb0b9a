import type { Report, Reporter } from '../harness/model/report.js';
import { renderHtml } from './html/page.js';
import { renderJson } from './json.js';
import { renderJunit } from './junit.js';
import { renderMarkdown } from './markdown.js';
import { tapReporter } from './tap.js';
import type { Write } from './text.js';

function atEnd(render: (report: Report) => string): (write: Write) => Reporter {
  return (write) => (event) => {
    if (event.type === 'run-end') write(render(event.report));
  };
}

export const formats = {
  tap: tapReporter,
  junit: atEnd(renderJunit),
  json: atEnd(renderJson),
  html: atEnd(renderHtml),
  markdown: atEnd(renderMarkdown),
};

export type Format = keyof typeof formats;

/** Tells a reporter of a finished run, as if it were under way. */
export function replay(report: Report, reporter: Reporter): void {
  reporter({ type: 'run-start' });
  for (const target of report.targets) {
    const results = report.results.filter((result) => result.target === target.label);
    const planned = results.filter(({ skipReason }) => skipReason !== 'deselected').length;
    reporter({ type: 'target-start', target, planned });
    for (const result of results) reporter({ type: 'result', result });
  }
  reporter({ type: 'run-end', report });
}
