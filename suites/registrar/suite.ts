import { UsageError } from '../../harness/model/outcomes.js';
import type { Settings, Suite } from '../../harness/model/suite.js';
import { choice, duration, flag, text } from '../../harness/options/spec.js';
import { locateProgram } from '../../harness/process/locate-program.js';
import { checkPlaceholders } from '../../harness/process/placeholders.js';
import { PLACEHOLDER_NAMES } from './command.js';

const options = {
  kind: choice(
    ['sidecar', 'plugin'],
    'what COMMAND is (default: a sidecar if it calls the driver, else a plugin)',
  ),
  driverName: text('NAME', 'the name that the fake driver gives to a sidecar (default: fake.example.com)'),
  startTimeout: duration('how long COMMAND may take to make its socket (default: as --timeout)'),
  noSandbox: flag('run COMMAND outside namespaces'),
};

export type RegistrarSettings = Settings<typeof options>;

export const suite: Suite<typeof options> = {
  name: 'registrar',
  summary: 'test a registrar sidecar, or a plugin that registers itself',
  options,
  takes: {
    command:
      'the program to test. {endpoint} and {socket} are the CSI socket, with and without unix://; ' +
      '{registration-dir} is the folder that the kubelet watches; {kubelet-registration-path} is the CSI ' +
      'socket as the kubelet sees it; {dir} is an empty folder',
  },
  module: new URL('./modes.js', import.meta.url),
  plan({ command, noSandbox, driverName }) {
    if (command.length === 0)
      throw new UsageError('name the program to test: kubeproof registrar -- COMMAND…');
    if (driverName !== undefined && !/^[a-z\d]([a-z\d.-]{0,61}[a-z\d])?$/i.test(driverName))
      throw new UsageError(`--driver-name: '${driverName}' is not a domain name of 1 to 63 characters`);
    locateProgram(command[0]!);
    checkPlaceholders(command, PLACEHOLDER_NAMES);
    return { mode: 'registrar', sandbox: noSandbox ? undefined : { network: 'host', required: false } };
  },
};
