// -- COMMAND: a program that makes certificates from an inventory.
import { generatorDefects, generatorVariations } from '../../../fakes/certificate-generator/defects.js';
import type { Mode } from '../../../harness/model/suite.js';
import { mockFlags, nodeCommand } from '../../../harness/process/node-script.js';
import { CredentialReader } from '../../../harness/x509/files.js';
import type { TlsSettings } from '../suite.js';
import { generate } from './generate.js';
import { generatorScenarios, type GeneratorContext } from './scenarios.js';

const MOCK = new URL('../../../fakes/certificate-generator/main.js', import.meta.url);

export const generatorMode: Mode<TlsSettings, GeneratorContext> = {
  scenarios: generatorScenarios,
  mock: {
    defects: generatorDefects,
    variations: generatorVariations,
    settings: (choice) => ({ command: nodeCommand(MOCK, ...mockFlags(choice)) }),
  },
  timeoutMs: 60_000,
  open({ command, ca = [] }, run) {
    const reader = new CredentialReader();
    const generator = { command, trusted: ca.flatMap((file) => reader.roots(file)) };
    return Promise.resolve({
      // A generator may keep state outside its folder, such as a CA's serial number.
      jobs: 1,
      context: (tools) => ({ generate: (members) => generate(generator, members, run, tools) }),
    });
  },
};
