import type { Suite } from '../../harness/model/suite.js';
import type { CliCommand } from '../command.js';
import { commonOptions } from '../common-options.js';
import { executeRun } from '../execute-run.js';
import { configuredTargets, realTarget, type CommonValues } from '../targets.js';

/** `kubeproof csi` and its like: one suite on a real target. */
export function commandFor(suite: Suite): CliCommand {
  const common = Object.entries(commonOptions).map(([key, spec]) => [
    key,
    { ...spec, aliases: suite.aliases?.[key] },
  ]);
  return {
    options: { ...suite.options, ...Object.fromEntries(common) },
    ignoredFlags: suite.ignoredFlags,
    argument: suite.takes.files === undefined ? undefined : { syntax: '[FILE...]', help: suite.takes.files },
    launches: suite.takes.command,
    async execute(invocation) {
      const { command, files, ...options } = invocation.settings;
      const typed = {
        ...options,
        ...(command.length > 0 && { command }),
        ...(files.length > 0 && { files }),
      };
      const values = typed as CommonValues;
      if (values.config === undefined) {
        return executeRun(invocation, values, [await realTarget(suite.name, suite, typed)]);
      }
      const config = (await import('../config-file.js')).readConfig(values.config, suite);
      const targets = await configuredTargets(config, typed, (candidate) => candidate === suite);
      return executeRun(invocation, { ...config.common, ...values }, targets);
    },
  };
}
