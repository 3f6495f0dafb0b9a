// The pages of docs/generated/, which are made from the scenarios.
import { loadCatalogue } from '../../dist/library/catalogue.js';
import { CSI_RPCS } from '../../dist/harness/protocol/csi.js';
import { SANITY_SPECS } from '../../dist/suites/csi/sanity-table.js';
import { UNTESTED } from './untested-csi-rules.js';

const code = (text) => `\`${text}\``;
const plain = (text) => text.replace(/[\\|<*_[\]`]/g, '\\$&');
const row = (cells) => `| ${cells.join(' | ')} |`;
const table = (columns, rows) => [columns, columns.map(() => '---'), ...rows].map(row).join('\n');
const page = (title, ...blocks) =>
  `${['<!-- Made by `npm run docs`. -->', `# ${title}`, ...blocks.flat()].join('\n\n')}\n`;

function cataloguePage(entries) {
  return page(
    'Catalogue',
    'Every scenario, with the defects of the mock on which it fails. `kubeproof explain ID` says more about one.',
    table(
      ['suite', 'scenarios', 'defects', 'legal variations'],
      entries.map(({ label, mode: { scenarios, mock } }) => [
        `[${label}](#${label.replace(':', '')})`,
        scenarios.length,
        Object.keys(mock.defects).length,
        Object.keys(mock.variations ?? {}).length,
      ]),
    ),
    entries.flatMap(({ label, mode }) => [
      `## ${label}`,
      table(
        ['ID', 'level', 'impact', 'rule', 'fails on'],
        mode.scenarios.map(({ id, level, impact = '', title, catches }) => [
          code(id),
          level,
          impact,
          plain(title),
          catches.join(', '),
        ]),
      ),
    ]),
  );
}

function coveragePage(scenarios) {
  const headingOf = ({ source }) =>
    /^CSI [\d.]+, (.*?)( Errors)?(, line \d+)?$/.exec(source.title)?.[1] ?? 'Kubernetes';
  const headings = [...new Set([...CSI_RPCS, ...scenarios.map(headingOf), ...Object.keys(UNTESTED)])];
  const sections = headings.flatMap((heading) => {
    const own = scenarios.filter((scenario) => headingOf(scenario) === heading);
    if (own.length === 0) throw new Error(`${heading} has no scenario`);
    return [
      `## ${heading}`,
      table(
        ['rule', 'level', 'scenario'],
        own.map(({ id, level, title }) => [plain(title), level, code(id)]),
      ),
      ...(UNTESTED[heading] ? [table(['not tested', 'why'], UNTESTED[heading])] : []),
    ];
  });
  return page(
    'Coverage of the CSI specification',
    'For each call and each general section: the rules that bind a plugin, their scenarios, and the rules that have none.\n' +
      'Rules that bind the orchestrator are left out. kubeproof obeys them, except where a scenario sends a bad request on purpose.',
    sections,
  );
}

function sanityPage() {
  return page(
    "csi-sanity's specs",
    'Each spec of kubernetes-csi/csi-test at `2f1e2f2a`, and the scenarios that check the same. ' +
      '[Switching from csi-sanity](../csi-sanity.md) has the flags.',
    table(
      ['spec', 'scenarios'],
      SANITY_SPECS.map(([name, ids]) => [plain(name), ids.map(code).join(', ')]),
    ),
  );
}

/** By file name. */
export async function generatedPages() {
  const entries = await loadCatalogue();
  return {
    'catalogue.md': cataloguePage(entries),
    'csi-coverage.md': coveragePage(
      entries.filter(({ suite }) => suite.name === 'csi').flatMap(({ mode }) => mode.scenarios),
    ),
    'csi-sanity-specs.md': sanityPage(),
  };
}
