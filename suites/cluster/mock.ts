import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  BACKEND,
  manifestDefects,
  mockManifests,
  mockTestDriver,
} from '../../fakes/cluster-driver/manifests.js';
import { clusterDefects } from '../../fakes/csi-driver/defects/cluster.js';
import type { Scenario } from '../../harness/model/scenario.js';
import type { Mock } from '../../harness/model/suite.js';
import { nodeCommand } from '../../harness/process/node-script.js';
import { quoteCommand } from '../../harness/support/shell-words.js';
import type { Context } from './context.js';
import { LEFTOVERS_TAG, tagOf } from './fixture.js';
import type { ClusterSettings } from './suite.js';

/** These hit the whole deployment. Those of one line do not get in each other's way. */
const WHOLE = [
  [
    'manifest-has-a-crashing-pod',
    'manifest-misnames-the-driver',
    'manifest-lacks-the-resizer',
    'reports-no-capacity',
  ],
  ['manifest-has-wrong-socket-path', 'manifest-skips-attach'],
  ['manifest-lacks-mount-propagation'],
  ['mounts-for-no-pod'],
];

export function mockOf(scenarios: readonly Scenario<Context>[]): Mock<ClusterSettings> {
  const defects = {
    ...manifestDefects,
    ...Object.fromEntries(Object.entries(clusterDefects).map(([name, { about }]) => [name, about])),
  };
  const tagsFor = (defect: string): string[] =>
    scenarios
      .filter(({ catches }) => catches.includes(defect))
      .map(({ id, phase }) => (phase === 'review' ? LEFTOVERS_TAG : tagOf(id)));
  return {
    defects,
    together: [Object.keys(defects).filter((name) => !WHOLE.flat().includes(name)), ...WHOLE],

    settings(choice, scratch) {
      const [program, manifests, testdriver] = ['mock-driver', 'manifests.json', 'testdriver.json'].map(
        (name) => join(scratch, name),
      ) as [string, string, string];
      // Beside others, a defect touches only the volumes of the scenarios that name it.
      const flags = choice.defects
        .filter((name) => name in clusterDefects)
        .map((name) =>
          choice.defects.length > 1 && !WHOLE.flat().includes(name)
            ? `--defect=${name}=${tagsFor(name).join()}`
            : `--defect=${name}`,
        );
      const command = nodeCommand(new URL('../../fakes/cluster-driver/main.js', import.meta.url));
      writeFileSync(program, `#!/bin/sh\nexec ${quoteCommand([...command, ...flags])} "$@"\n`, {
        mode: 0o755,
      });
      writeFileSync(manifests, JSON.stringify(mockManifests(choice.defects), undefined, 1));
      writeFileSync(testdriver, JSON.stringify(mockTestDriver));
      return {
        manifests: [manifests],
        testdriver,
        image: { 'mock-driver': program },
        sharedPath: [BACKEND],
        isMock: true,
        // A defect never goes away.
        patience: choice.defects.length > 0 ? 1000 : undefined,
      };
    },
  };
}
