// What only a controller has to get right: changes in place, restarts, broken watches and failed calls.
import { notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario, type Scenario } from '../../../harness/model/scenario.js';
import { watches } from '../../../testbed/sources.js';
import { controllers } from '../sources.js';
import { dualStackCluster, plainestCase } from './cases.js';
import { node, web } from './clusters.js';
import type { Controller } from './controller.js';

export const recoveryScenarios: Scenario<Controller>[] = [
  scenario({
    id: 'nft/controller/node-changes-address',
    title: 'A node whose addresses change is reached at the new ones only',
    source: controllers,
    impact: 'outage',
    consequence: "After a node's address changes, its share of the connections goes to the old one.",
    advice: "Rewrite the rules when a Node's addresses change, as when one is added or deleted.",
    catches: ['ignores-node-updates'],
    run(controller) {
      const moved = { ...node(9, 'IPv4', 'IPv6'), name: 'node-2' };
      return controller.follow([
        dualStackCluster(2),
        { nodes: [node(1, 'IPv4', 'IPv6'), moved], services: web() },
      ]);
    },
  }),
  scenario({
    id: 'nft/controller/catches-up-after-restart',
    title: 'After a restart, the rules follow what changed while the controller was down',
    source: controllers,
    impact: 'outage',
    consequence: 'Traffic goes on to nodes that left while the controller was down.',
    advice: 'Rewrite all rules from a fresh list at start-up.',
    catches: ['trusts-existing-rules'],
    async run(controller) {
      await controller.follow([dualStackCluster(3)]);
      await controller.stop();
      await controller.follow([dualStackCluster(2)]);
    },
  }),
  scenario({
    id: 'nft/controller/resumes-dropped-watch',
    title: 'After the server ends its watches, the controller still sees a node join',
    source: watches,
    impact: 'outage',
    consequence: 'After an API server restarts, load balancers no longer follow the cluster.',
    advice: 'Watch again from the last resourceVersion when a watch ends.',
    catches: ['stops-at-dropped-watch'],
    async run(controller) {
      await controller.follow([dualStackCluster(2)]);
      controller.cluster.records.watches.drop();
      await controller.follow([dualStackCluster(3)]);
    },
  }),
  scenario({
    id: 'nft/controller/retries-failed-call',
    title: 'After nft fails once, the controller tries again',
    level: 'should',
    source: controllers,
    impact: 'outage',
    consequence: 'After one failed call of nft, the rules stay out of date until the next change.',
    advice: "Check nft's exit status, and repeat a failed load with a back-off.",
    about:
      'Any retry within --timeout is accepted, a periodic one too. One that exits, or misses the next change as well, fails.',
    catches: ['no-retry'],
    async run(controller) {
      const { nft } = controller.environment;
      const from = nft.calls.length;
      const followsAsUsual = (nodes: number): Promise<void> =>
        controller.tools.given(plainestCase('controller'), () =>
          controller.follow([dualStackCluster(nodes)]),
        );
      await followsAsUsual(2);
      if (!nft.calls.slice(from).some(({ changes }) => changes))
        throw notApplicable('it does not call the nft on its PATH');
      controller.failNextCall();
      await controller.follow([dualStackCluster(3)]).catch(async (error: unknown) => {
        // One that only does not retry catches up at the next change. One that hangs does not.
        if (error instanceof Violation && !error.details.fatal) {
          await controller.follow([dualStackCluster(4)]).catch((later: unknown) => {
            if (!(later instanceof Violation)) throw later;
            throw new Violation(
              'the controller to go on after nft failed',
              `that it missed the next change too: ${later.seen}`,
              { fatal: true },
            );
          });
        }
        throw error;
      });
    },
  }),
];
