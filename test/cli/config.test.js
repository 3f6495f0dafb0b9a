import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';
import { Ajv } from 'ajv';
import { parse } from 'yaml';
import { runWideOptions } from '../../dist/library/common-options.js';
import { readConfig, targetKeys } from '../../dist/library/config-file.js';
import { configSchema } from '../../dist/library/config-schema.js';
import { suites } from '../../dist/library/suites.js';
import { createAuthority, issue } from '../../dist/fakes/certificate-authority/authority.js';
import { UsageError } from '../../dist/harness/model/outcomes.js';
import { flagName } from '../../dist/harness/options/spec.js';
import { splitCommand } from '../../dist/harness/support/shell-words.js';
import { built, reportOf, scratch } from '../support/cli.js';

const shipped = createRequire(import.meta.url)('kubeproof/config.schema.json');
const validate = new Ajv({ strictTypes: false }).compile(shipped);

function reader(t) {
  const folder = scratch(t);
  let count = 0;
  return (content) => {
    const file = join(folder, `${count++}.yaml`);
    writeFileSync(file, content);
    return readConfig(file);
  };
}

void test('run --config tests each target, with paths from the file, and a rerun names its target', async (t) => {
  const authority = createAuthority();
  const target = { suite: 'tls', cert: 'a.crt', ca: 'ca.crt' };
  const targets = [
    { ...target, name: 'right', host: 'a.example' },
    { ...target, name: 'wrong', host: 'b.example' },
  ];
  const folder = scratch(t, {
    'ca.crt': authority.pem,
    'a.crt': issue({ commonName: 'a', entries: ['DNS:a.example'] }, authority).pem,
    'ci.json': JSON.stringify({ junit: 'junit.xml', seed: 7, targets }),
  });
  const { code, report } = await reportOf(['run', '--config', join(folder, 'ci.json')]);
  const failures = report.results.filter(({ status }) => status === 'fail');
  assert.deepEqual([code, report.environment.seed, failures.map(({ target }) => target)], [1, 7, ['wrong']]);
  assert.match(readFileSync(join(folder, 'junit.xml'), 'utf8'), /b\.example/);
  const again = await reportOf([...splitCommand(failures[0].rerun).slice(1), '--junit=/dev/null']);
  assert.deepEqual([again.report.targets.length, again.ids('fail')], [1, [failures[0].id]]);
});

void test('a mistake is told with its line and the nearest name', (t) => {
  const read = reader(t);
  const mistakes = {
    'suite: csi\nendpont: a': /:2: unknown key 'endpont'. Did you mean 'endpoint'/,
    'target:\n  - suite: csi': /Did you mean 'targets'/,
    'targets:\n  - suite: csi\n    timeout: soon': /:3: 'timeout': 'soon' is not a duration/,
    'targets:\n  - suite: cis': /:2: there is no suite 'cis'. Did you mean 'csi'/,
    'suite: csi\ncommand: [driver, {endpoint}]': /Put quotes around/,
    'suite: csi\nfs-type: a\nfsType: b': /:3: 'fsType' is given twice/,
    '```yaml\nsuite: csi\n```': /Take out the ``` lines/,
    'format:\u00a01\nsuite: csi': /no-break spaces/,
    'format: 2\nsuite: csi': /only format 1/,
  };
  for (const [text, complaint] of Object.entries(mistakes)) assert.throws(() => read(text), complaint);
});

void test('a file means the same however it was saved', (t) => {
  const read = reader(t);
  const forms = [
    '\ufeff---\r\nsuite: csi\r\nfs-type: xfs\r\njobs: 2\r\nstrict: yes\r\n',
    Buffer.from('\ufeffsuite: csi\nfs_type: xfs\njobs: "2"\nstrict: True', 'utf16le'),
    '// ours\n{\n\t"format": 1.0, "suite": "csi", "name": "",\n\t"fsType": "xfs", "jobs": 2.0, "strict": true,\n}',
  ];
  for (const form of forms) {
    const [{ name, values }] = read(form).targets;
    assert.deepEqual([name, values], [undefined, { fsType: 'xfs', jobs: 2, strict: true }]);
  }
});

void test('the shipped schema is current', () => {
  assert.deepEqual(shipped, JSON.parse(JSON.stringify(configSchema())));
});

void test('the schema and the reader agree on every key, with values of every kind', (t) => {
  const read = reader(t);
  const isRead = (config) => {
    try {
      return Boolean(read(JSON.stringify(config)));
    } catch (error) {
      if (error instanceof UsageError) return false;
      throw error;
    }
  };
  const values = [
    null,
    true,
    'Yes',
    1,
    '8',
    -1,
    1.5,
    'word',
    '1m30s',
    '64Mi',
    '1/2',
    'v1.9.0',
    'a=b',
    ['a=b'],
    [[]],
    { a: 1 },
    { a: [] },
  ];
  const types = new Set();
  const configs = suites.flatMap((suite) =>
    Object.entries({ ...targetKeys(suite), ...runWideOptions }).flatMap(([key, spec]) => {
      if (key === 'suite') return [];
      // Options that differ only in their help are read alike.
      const type = JSON.stringify({ ...spec, help: '', aliases: [], parse: spec.parse.toString() });
      const tried = types.has(type) ? ['word'] : [...values, ...(spec.choices ?? [])];
      types.add(type);
      const target = (name, value) => ({ suite: suite.name, [name]: value });
      return [
        ...tried.map((value) => target(flagName(key), value)),
        ...[key, flagName(key).replaceAll('-', '_'), `${key}x`].map((name) => target(name, null)),
        { targets: [target(key, null)] },
        { [key]: null, targets: [{ suite: suite.name }] },
      ];
    }),
  );
  configs.push({ targets: [] }, { targets: ['csi'] }, { suite: 'cis' }, { format: 2, suite: 'csi' }, []);
  assert.deepEqual(
    configs.filter((config) => validate(config) !== isRead(config)),
    [
      // To a schema, the version 1.0 without quotes is the number 1.
      { suite: 'csi', spec: 1 },
      // Only the reader looks at the keys of a mapping.
      { suite: 'nft', port: { a: 1 } },
      // An editor asks for quotes around such a name.
      ...[true, 1, 1.5].map((name) => ({ suite: 'nft', interface: name })),
    ],
  );
  assert.ok(configs.some(isRead) && !configs.every(isRead));
});

void test('the config file of docs/config-file.md is valid to both', (t) => {
  const [, example] = /^```yaml\n([^]*?)^```/m.exec(readFileSync(built('../docs/config-file.md'), 'utf8'));
  assert.ok(validate(parse(example)), JSON.stringify(validate.errors));
  assert.ok(reader(t)(example).targets.length > 1);
});
