import type { Report, Reporter } from '../harness/model/report.js';
import { renderJson } from './json.js';
import { renderJunit } from './junit.js';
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
};
