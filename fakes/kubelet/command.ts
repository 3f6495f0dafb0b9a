import type { MockChoice } from '../../harness/model/suite.js';
import { mockFlags, nodeCommand } from '../../harness/process/node-script.js';

export function mockKubeletCommand(choice: MockChoice): string[] {
  return nodeCommand(new URL('./main.js', import.meta.url), ...mockFlags(choice));
}
