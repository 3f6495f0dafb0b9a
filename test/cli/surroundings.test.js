import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { quoteCommand } from '../../dist/harness/support/shell-words.js';
import { pollUntil } from '../../dist/harness/support/wait.js';
import { mocksOf } from '../../dist/library/repro/targets.js';
import { findBug } from '../../dist/library/repro/bugs.js';
import { kubeproof, reportOf, scratch, startKubeproof } from '../support/cli.js';

function configured(t, target, files = {}) {
  const folder = scratch(t, { ...files, 'kubeproof.yaml': JSON.stringify(target) });
  const read = (name) => existsSync(join(folder, name)) && readFileSync(join(folder, name), 'utf8');
  return { folder, read, words: ['run', '--config', join(folder, 'kubeproof.yaml')] };
}

describe("what surrounds a config file's target", { concurrency: 2 }, () => {
  test('it gets its variables and folder, and may be built by the command before', async (t) => {
    const { command } = await (await mocksOf(findBug('kubespray-11388')))[1].settings('');
    const { folder, read, words } = configured(t, {
      suite: 'tls',
      only: 'tls/generator/default-ips',
      command: './generate',
      cwd: 'work',
      env: { TIER: 'fast' },
      before: ['echo "before $TIER" > order', 'cp ../source generate && chmod +x generate'],
      after: ['echo after >> order', 'echo last >> order'],
    });
    mkdirSync(join(folder, 'work'));
    writeFileSync(
      join(folder, 'source'),
      `#!/bin/sh\necho "target $TIER" >> order\nexec ${quoteCommand(command)}\n`,
    );
    const { code, ids } = await reportOf(words);
    assert.deepEqual([code, ids('pass')], [0, ['tls/generator/default-ips']]);
    assert.equal(read('work/order'), 'before fast\ntarget fast\nafter\nlast\n');
  });

  test('--dry-run starts none of it, and lists what it can know', async (t) => {
    const only = 'tls/generator/default-ips';
    const target = { suite: 'tls', only, command: 'true', after: ['echo ran > mark'] };
    const [plain, built] = [configured(t, target), configured(t, { ...target, before: target.after })];
    for (const words of [plain.words, ['run', `--only=${only}`]]) {
      const { code, stdout } = await kubeproof([...words, '--dry-run']);
      assert.deepEqual([code, stdout.match(/^\S+/gm)], [0, [only]]);
    }
    const { code, stderr } = await kubeproof([...built.words, '--dry-run']);
    assert.match(stderr, /known only once its 'before' and 'fakes' have run/);
    assert.deepEqual([code, plain.read('mark'), built.read('mark')], [2, false, false]);
  });

  test('a fake runs beside it, under its placeholders, and goes afterwards', async (t) => {
    const { read, words } = configured(t, {
      suite: 'tls',
      fakes: { pki: { fake: 'certificate-authority', host: 'a.example' } },
      cert: '{pki.cert}',
      ca: '{pki.ca}',
      host: 'a.example',
      after: 'test -e {pki.ca} && printf %s {pki.ca} > seen',
    });
    const { code, result } = await reportOf(words);
    assert.deepEqual([code, result('tls/certificate/names-hosts').status], [0, 'pass']);
    assert.deepEqual([read('seen').startsWith('/'), existsSync(read('seen'))], [true, false]);
  });

  test('a command that fails gives no verdict, shows no secret, and is cleaned up after', async (t) => {
    const before = ['echo "no luck with $API_TOKEN"; exit 3', 'touch second'];
    const env = { API_TOKEN: 'hunter2-hunter2' };
    const { read, words } = configured(t, {
      suite: 'tls',
      command: 'true',
      env,
      before,
      after: 'echo > after',
    });
    const { code, report } = await reportOf(words);
    assert.match(report.problems[0].message, /the command before exited with status 3/);
    assert.deepEqual(
      [code, report.problems[0].log, read('second'), read('after')],
      [2, ['no luck with [redacted]'], false, '\n'],
    );
  });

  test('Ctrl-C ends the command before, and still runs the one after', async (t) => {
    const { read, words } = configured(t, {
      suite: 'tls',
      command: 'true',
      before: 'echo > began; sleep 600',
      after: 'echo > after',
    });
    const { child, ended } = startKubeproof(words);
    await pollUntil(() => read('began'), { timeoutMs: 60_000 });
    child.kill('SIGINT');
    assert.deepEqual([(await ended).code, read('after')], [130, '\n']);
  });

  test('a mistake is told with its cause', async (t) => {
    const refuses = async (keys, message) => {
      const { code, stdout, stderr } = await kubeproof(
        configured(t, { suite: 'tls', command: 'true', ...keys }).words,
      );
      assert.match(stdout + stderr, message);
      assert.equal(code, 2);
    };
    const fakes = ['api-server'];
    await refuses({ cwd: 'absent' }, /'cwd': .*absent is not a folder/);
    await refuses({ fakes: ['api-sever'] }, /Did you mean 'api-server'/);
    await refuses({ fakes: { cri: { profil: 'go' } } }, /unknown key 'profil'/);
    await refuses(
      { fakes, env: { A: '{api-server.uri}' } },
      /there is no \{api-server.uri\}: that fake has .*url/,
    );
    await refuses({ suite: 'nft', fakes, env: { A: '{api-server.url}' } }, /network of its own/);
  });
});
