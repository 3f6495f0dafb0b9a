import { readFileSync } from 'node:fs';
import { ExitCode } from '../../harness/model/verdict.js';
import { packageRoot } from '../../harness/support/version.js';
import { defineCommand } from '../command.js';

export const command = defineCommand({
  options: {},
  async execute() {
    for (const file of ['LICENSE', 'dist/BUNDLED-LICENSES.txt'])
      console.log(readFileSync(new URL(file, packageRoot), 'utf8'));
    return ExitCode.ok;
  },
});
