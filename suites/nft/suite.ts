import { UsageError } from '../../harness/model/outcomes.js';
import type { Plan, Settings, Suite } from '../../harness/model/suite.js';
import { choice, duration, flag, flagName, pairs, path, repeatable } from '../../harness/options/spec.js';
import { locateProgram } from '../../harness/process/locate-program.js';
import { checkPlaceholders } from '../../harness/process/placeholders.js';
import type { Inputs } from './inputs.js';
import { nodeOptions } from './node/options.js';

const options = {
  base: path('FILE', 'a ruleset to load first: what a fragment adds to, or the tables of others'),
  root: path('DIR', "a copy of a node's files: includes are looked for in it, as if it were /"),
  includePath: {
    ...repeatable(path('DIR', 'a further folder in which to look for includes')),
    aliases: ['I'],
  },
  define: { ...pairs('a variable that the ruleset uses but does not define'), aliases: ['D'] },
  controller: flag(
    'COMMAND keeps running, watches the API server and calls nft (implied by {kubeconfig} and {server})',
  ),
  startTimeout: duration('how long a controller may take to make its first call of nft (default: --timeout)'),
  family: choice(
    ['ipv4', 'ipv6'],
    'COMMAND serves only Services of this family; with --role, the cluster has only this one',
  ),
  ...nodeOptions,
};

export type NftSettings = Settings<typeof options> & Inputs;

function modeOf(settings: Settings<typeof options>): string {
  const { files, command, root, controller, family, role } = settings;
  const ofNode = Object.keys(nodeOptions).find(
    (key) => settings[key as keyof typeof nodeOptions] !== undefined,
  );
  if (ofNode && command.length > 0)
    throw new UsageError(`--${flagName(ofNode)} needs a FILE, and no command`);
  if (ofNode && !role) throw new UsageError(`--${flagName(ofNode)} needs --role`);
  if (files.length > 0 && command.length > 0)
    throw new UsageError('give either FILE… or -- COMMAND…, not both');
  if (command.length > 0)
    return controller || command.some((word) => /\{(kubeconfig|server)\}/.test(word))
      ? 'controller'
      : 'generator';
  if (files.length === 0 && root === undefined)
    throw new UsageError('give a ruleset as FILE (- is standard input), or a program after --');
  if (controller) throw new UsageError('--controller needs a command after --');
  if (family && !role) throw new UsageError('--family needs --role, or a command after --');
  return 'files';
}

export const suite: Suite<typeof options> = {
  name: 'nft',
  summary: 'check nftables rulesets, or a program that writes them',
  options,
  takes: {
    files: 'rulesets, each checked on its own (- is standard input)',
    command:
      'a generator, which gets a cluster as JSON on standard input and in the file {cluster}, and prints a ruleset; ' +
      'or a controller, which gets {kubeconfig}, {server} and {dir}',
  },
  programs: [
    { name: 'nft', debianPackage: 'nftables', neededFor: 'loading rulesets' },
    { name: 'ip', debianPackage: 'iproute2', neededFor: 'the networks in which rulesets are loaded' },
  ],
  module: new URL('./modes.js', import.meta.url),
  async plan(settings): Promise<Plan> {
    const mode = modeOf(settings);
    if (mode !== 'files') locateProgram(settings.command[0]!);
    checkPlaceholders(
      settings.command,
      mode === 'generator' ? ['cluster', 'dir'] : ['kubeconfig', 'server', 'dir'],
    );
    const { readInputs } = await import('./inputs.js');
    return {
      mode,
      sandbox: { network: 'private', required: mode === 'controller' },
      settings: readInputs(settings),
    };
  },
};
