import { join } from 'node:path';
import { runSuite } from 'kubeproof';
import { scratch } from '../support/cli.js';

/** Runs each `[code of run, status, message]` as a scenario on the sound mock, unless `options` name another target. */
export async function expectOutcomes(t, kind, tools, cases, options = {}) {
  const scenarios = cases.map(
    ([code, , , more = ''], index) =>
      `{ id: 'own/a/${index}', suite: '${kind}', title: '', ${more} async run({ ${tools} }) { ${code} } },`,
  );
  const text = `import assert from 'node:assert/strict';\nexport default [\n${scenarios.join('\n')}];`;
  const file = join(scratch(t, { 'own.js': text }), 'own.js');
  const { results } = await runSuite(kind.split(':')[0], {
    mock: true,
    scenarios: file,
    only: 'own',
    ...options,
  });
  const own = cases.map((_, index) => results.find(({ id }) => id === `own/a/${index}`));
  for (const [index, [code, status, message = /^/]] of cases.entries())
    t.match(own[index], { status, message }, code);
  return own;
}
