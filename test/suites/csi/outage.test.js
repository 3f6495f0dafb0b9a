// A backend that kubeproof has broken is mended, however the run ends.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { reportOf, scratch, startKubeproof } from '../../support/cli.js';
import { launchedMock, launchedScript, only, until } from './drivers.js';

describe('an outage', { concurrency: 2 }, () => {
  const flagsFor = (folder) => [
    `--break-backend=: > ${folder}/broken`,
    `--mend-backend=rm ${folder}/broken`,
    ...only('outage/retries-succeed'),
  ];

  for (const signal of ['SIGINT', 'SIGKILL']) {
    test(`is mended after ${signal}`, async (t) => {
      const folder = scratch(t);
      const waits = `async ({ fs }, next) => {
        while (fs.existsSync('${folder}/broken')) await new Promise((resolve) => setTimeout(resolve, 20));
        return next();
      }`;
      const run = startKubeproof(['csi', '--timeout=12s', ...flagsFor(folder), ...launchedScript(waits)]);
      await until(() => existsSync(join(folder, 'broken')));
      run.child.kill(signal);
      await until(() => !existsSync(join(folder, 'broken')));
      await run.ended;
    });
  }

  test('that cannot be mended ends the run with exit 2, and says so', async () => {
    const { code, report } = await reportOf([
      'csi',
      '--break-backend=true',
      '--mend-backend=echo no way >&2; exit 3',
      ...only('outage/retries-succeed'),
      ...launchedMock(),
    ]);
    assert.equal(code, 2);
    assert.match(
      report.problems.at(-1).message,
      /may still be broken: --mend-backend exited with status 3: no way/,
    );
  });
});
