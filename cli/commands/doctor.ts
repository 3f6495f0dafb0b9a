import { release } from 'node:os';
import { fileURLToPath } from 'node:url';
import { machineLacks, Skip } from '../../harness/model/outcomes.js';
import type { Program } from '../../harness/model/suite.js';
import { ExitCode } from '../../harness/model/verdict.js';
import { flag } from '../../harness/options/spec.js';
import { commandName } from '../../harness/process/node-script.js';
import { findProgram } from '../../harness/process/run-command.js';
import { lacksLoopDevices, lacksLosetup } from '../../harness/sandbox/loop-devices.js';
import { findSandbox } from '../../harness/sandbox/namespaces.js';
import { abandonedWorkspaces, releaseAbandoned } from '../../harness/sandbox/workspace.js';
import { quoteCommand } from '../../harness/support/shell-words.js';
import { kubeproofVersion, packageRoot } from '../../harness/support/version.js';
import { suites } from '../../library/suites.js';
import { alignColumns, printable } from '../../reports/text.js';
import { defineCommand } from '../command.js';

const PROGRAMS: Program[] = [
  { name: 'mount', debianPackage: 'mount', neededFor: 'the mocks that mount volumes' },
  { name: 'nsenter', debianPackage: 'util-linux', neededFor: 'hosts in namespaces of their own' },
  { name: 'ip', debianPackage: 'iproute2', neededFor: 'private networks' },
  ...suites.flatMap(({ programs = [] }) => programs),
];

/** Each program once, with all that it is needed for. */
function programs(): Program[] {
  const byName = new Map<string, Program>();
  for (const program of PROGRAMS) {
    const uses = [byName.get(program.name)?.neededFor ?? [], program.neededFor].flat();
    byName.set(program.name, { ...program, neededFor: uses.join('; ') });
  }
  return [...byName.values()];
}

function row(subject: string, neededFor: string, found: string | Skip): string[] {
  return found instanceof Skip
    ? ['missing', subject, `for ${neededFor}: ${found.message}`]
    : ['ok', subject, `${found}, for ${neededFor}`];
}

async function namespaces(network: 'host' | 'private'): Promise<string | Skip> {
  const sandbox = await findSandbox(network);
  if (sandbox instanceof Skip) return sandbox;
  return sandbox.kind === 'root' ? 'as root' : 'in a user namespace';
}

export const command = defineCommand({
  options: {
    clean: flag('remove the processes, mounts, loop devices and folders that killed runs left behind'),
  },
  async execute({ settings }) {
    console.log(
      `kubeproof ${kubeproofVersion()}, Node ${process.versions.node}, ${process.platform} ${release()}`,
    );
    console.log(printable(`Its files are in ${fileURLToPath(packageRoot)}\n`));
    const rows = [
      row('mount namespaces', "a launched driver's data path", await namespaces('host')),
      row('network namespaces', 'kubelets, proxies and rulesets', await namespaces('private')),
      row('loop devices', 'block volumes', lacksLoopDevices() ?? 'usable'),
      ...programs().map(({ name, debianPackage, neededFor }) =>
        row(
          name,
          neededFor,
          (name === 'losetup' ? lacksLosetup() : undefined) ??
            findProgram(name) ??
            machineLacks(name, `install ${debianPackage}`),
        ),
      ),
    ];
    console.log(alignColumns(rows).join('\n'));

    let stuck = false;
    for (const folder of abandonedWorkspaces()) {
      const left = settings.clean ? await releaseAbandoned(folder) : undefined;
      stuck ||= Boolean(left?.length);
      if (!left)
        console.log(
          printable(
            `A killed run left ${folder}: ${quoteCommand([commandName])} doctor --clean releases it.`,
          ),
        );
      else
        console.log(
          printable(left.length > 0 ? `Could not release ${left.join(', ')}.` : `Released ${folder}.`),
        );
    }
    return stuck ? ExitCode.cannotJudge : ExitCode.ok;
  },
});
