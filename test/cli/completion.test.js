import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { commandTable } from '../../dist/cli/command-table.js';
import { complete } from '../../dist/cli/completion.js';
import { flagName } from '../../dist/harness/options/spec.js';
import { findProgram } from '../../dist/harness/process/run-command.js';
import { built, kubeproof, scratch } from '../support/cli.js';

async function offered(line) {
  const offer = await complete(commandTable, line.split(' '));
  return offer === 'files' ? offer : [...new Set(offer.map(({ name }) => name))];
}

test('every command, flag and choice is offered', async () => {
  assert.deepEqual(
    await offered(''),
    commandTable.map(({ name }) => name),
  );
  for (const entry of commandTable) {
    const { options } = await entry.load([]);
    const flagOf = (key) => `--${flagName(key)}`;
    assert.deepEqual(await offered(`${entry.name} -`), [...Object.keys(options).map(flagOf), '--help']);
    for (const [key, { choices, kind }] of Object.entries(options))
      if (choices || kind === 'path')
        assert.deepEqual(await offered(`${entry.name} ${flagOf(key)} `), choices ?? 'files');
  }
});

test('arguments and values are offered by what comes before them', async () => {
  const expected = {
    'run --strict kub': ['kube-proxy', 'kubelet'],
    'run csi --seed ': [],
    'run --only n': ['nft/'],
    'run csi --defect unpublish-leaves-m': ['unpublish-leaves-mount'],
    'run tls --defect unpublish-leaves-m': [],
    'list csi/unpublish/unmounts': ['csi/unpublish/unmounts'],
    'fake csi-d': ['csi-driver'],
    'fake csi-driver --defect unpublish-leaves-m': ['unpublish-leaves-mount'],
    'fake cri --profile=h': ['--profile=h2'],
    'repro kubespray-1138': ['kubespray-11388'],
    'repro --new reg': ['registrar'],
    'repro ./': 'files',
    'nft a.nft ': 'files',
    'csi -- ': 'files',
    'help doc': ['doctor'],
    'nothing ': [],
  };
  for (const [line, names] of Object.entries(expected)) assert.deepEqual(await offered(line), names, line);
});

test("a Tab does not run a user's reproduction", async (t) => {
  const cwd = scratch(t, { 'bug.cjs': "require('fs').writeFileSync('ran', '');" });
  const { stdout } = await kubeproof(['completion', 'bash', '--', 'repro', 'bug.cjs', '--bis'], { cwd });
  assert.match(stdout, /^--bisect\t/);
  assert.ok(!existsSync(join(cwd, 'ran')));
});

test('an unknown shell is refused', async () => {
  const { code, stderr } = await kubeproof(['completion', 'csh']);
  assert.deepEqual([code, stderr.includes("'csh' is not one of bash, zsh, fish")], [2, true]);
});

/** What is typed, and the words that the line then has. */
const TYPED = {
  'expl\tregis\tx': 'explain|registrar/x',
  'run nft:gen\t--require-a\t': 'run|nft:generator|--require-all',
  'csi --profile=kub\t': 'csi|--profile=kubernetes',
  'run --config my\t': 'run|--config|my targets.yaml',
  'run --config=my\t': 'run|--config=my targets.yaml',
};

const SHELLS = {
  bash: ['bash --norc', 'source <(kubeproof completion bash)'],
  zsh: ['zsh -f', 'bindkey -e; autoload compinit; compinit -u -D; source <(kubeproof completion zsh)'],
  fish: ['fish --no-config', 'kubeproof completion fish | source'],
};

for (const [shell, [start, load]] of Object.entries(SHELLS)) {
  const lacking = [shell, 'script'].find((program) => !findProgram(program));
  test(`Tab completes in ${shell}`, { skip: lacking && `needs ${lacking}` }, async (t) => {
    const cwd = scratch(t, { 'my targets.yaml': '' });
    mkdirSync(join(cwd, 'bin'));
    symlinkSync(built('cli/main.js'), join(cwd, 'bin/kubeproof'));
    const PATH = [join(cwd, 'bin'), dirname(process.execPath), process.env.PATH].join(':');
    // `script` gives the shell a terminal.
    const terminal = spawn('script', ['-qec', start, '/dev/null'], {
      cwd,
      env: { PATH, HOME: cwd, TERM: 'xterm' },
      stdio: ['pipe', 'ignore', 'inherit'],
      timeout: 120_000,
    });
    // Ctrl-A goes to the start of the line, to make a command of it that records its words.
    const lines = Object.keys(TYPED).map((keys) => `kubeproof ${keys}\x01printf '%s|' >>lines `);
    terminal.stdin.write([load, ...lines, 'exit\n'].join('\n'));
    await once(terminal, 'exit');
    assert.deepEqual(
      readFileSync(join(cwd, 'lines'), 'utf8')
        .slice(0, -1)
        .split(/\|?kubeproof\|/)
        .slice(1),
      Object.values(TYPED),
    );
  });
}
