// sessionAffinity: ClientIP.
import { setTimeout as pause } from 'node:timers/promises';
import { familyOf } from '../../harness/address.js';
import { check } from '../../harness/model/outcomes.js';
import { scenario, type Scenario } from '../../harness/model/scenario.js';
import type { SpecOf } from '../../testbed/cluster/objects.js';
import { reported } from '../../testbed/sources.js';
import { inMode, type Context } from './context.js';
import {
  ALL_ADDRESSES,
  describeAnswer,
  describeRoute,
  type Connections,
  type Route,
} from './proxy/connections.js';
import type { ProxyMode } from './proxy/kernel-rules.js';
import { otherClientIP } from './proxy/network.js';
import { READY, UNREADY } from './proxy/objects.js';
import { EXPOSED, publishService } from './proxy/shared-service.js';
import { virtualIPs } from './sources.js';

const FOUR_PODS = [READY, READY, READY, READY];
/** Among four pods, the chance that this many choices are all the same one is 1e-6. */
const CHOICES = 10;

const SHORTEST_TIMEOUT_S = 1;
const IDLE_MS = 1500;

/** The default is the one that an API server fills in. */
const sticky = (timeoutSeconds = 10_800): SpecOf<'Service'> => ({
  sessionAffinity: 'ClientIP',
  sessionAffinityConfig: { clientIP: { timeoutSeconds } },
});

/** The route, from many clients. */
const fromMany = (route: Route): Route[] =>
  Array.from({ length: CHOICES }, (_, index) => ({
    ...route,
    source: otherClientIP(familyOf(route.address)!, index + 1),
  }));

const endOf = async (client: Connections, route: Route): Promise<string> =>
  describeAnswer(await client.connect(route));

export const affinityScenarios = (mode: ProxyMode): Scenario<Context>[] => [
  scenario({
    id: `kube-proxy/${mode}/affinity`,
    title:
      "With sessionAffinity ClientIP, a client's connections all reach the same pod, at each kind of address",
    source: virtualIPs('Session affinity'),
    impact: 'outage',
    consequence: 'Clients lose their sessions, because their connections go to different pods.',
    advice: 'Remember the endpoint of each source address, under either traffic policy.',
    about:
      'The external policy is Local, so the cluster IP and the other addresses each go by a different policy.',
    needs: [inMode(mode)],
    catches: ['ignores-affinity'],
    async run(context) {
      const spec = { ...sticky(), externalTrafficPolicy: 'Local' };
      const { client } = await publishService(context, mode, { ...EXPOSED, spec, pods: FOUR_PODS });
      await client.expectOn(client.routes(ALL_ADDRESSES), async (route) => {
        const first = await endOf(client, route);
        const isPod = FOUR_PODS.some((_, pod) => client.podAt(route, pod) === first);
        const later = isPod ? (await client.send(route, CHOICES)).map(describeAnswer) : [];
        const ends = [...new Set([first, ...later])].sort().join(', ');
        check(isPod && ends === first, `connections ${describeRoute(route)} to reach one pod`, ends);
      });
    },
  }),
  scenario({
    id: `kube-proxy/${mode}/affinity-outlasts-change`,
    title: 'Clients stay with their pod when the Service gets more endpoints',
    source: virtualIPs('Session affinity'),
    impact: 'outage',
    consequence: 'Clients lose their sessions whenever the Service is scaled.',
    advice: "Keep each endpoint's list of clients when the Service's rules are rewritten.",
    after: [`kube-proxy/${mode}/affinity`],
    needs: [inMode(mode)],
    catches: ['forgets-affinity-on-change'],
    async run(context) {
      const { client, publish } = await publishService(context, mode, { spec: sticky() });
      const routes = client.routes(['cluster IP']).flatMap(fromMany);
      await client.expectPods(routes, [0], 1);
      await publish({ pods: FOUR_PODS });
      await client.expectPods(routes, [0], 1);
    },
  }),
  scenario({
    id: `kube-proxy/${mode}/affinity-leaves-unready-endpoint`,
    title: 'A client moves to another pod when its own is no longer ready',
    source: reported(106030),
    level: 'interop',
    impact: 'outage',
    consequence: 'Clients of a pod that has failed keep going to it, for as long as they keep trying.',
    advice: 'Apply affinity only to the endpoints that may get new connections.',
    after: [`kube-proxy/${mode}/follows-endpoints`],
    needs: [inMode(mode)],
    catches: ['affinity-to-unready-endpoints'],
    async run(context) {
      const { client, publish } = await publishService(context, mode, { spec: sticky() });
      const routes = client.routes(['cluster IP']);
      await client.expectPods(routes, [0], 1);
      await publish({ pods: [UNREADY, READY] });
      await client.expectPods(routes, [1], CHOICES);
    },
  }),
  scenario({
    id: `kube-proxy/${mode}/affinity-expires`,
    title: 'Clients that have been idle for longer than timeoutSeconds are spread anew',
    source: virtualIPs('Session stickiness timeout'),
    impact: 'outage',
    consequence: 'Clients stay on the oldest pods, which may be overloaded while new ones are idle.',
    advice:
      "Forget a client's endpoint after sessionAffinityConfig.clientIP.timeoutSeconds without a connection.",
    after: [`kube-proxy/${mode}/follows-endpoints`],
    needs: [inMode(mode)],
    catches: ['affinity-never-expires'],
    async run(context) {
      const { client, proxy, publish } = await publishService(context, mode, {
        spec: sticky(SHORTEST_TIMEOUT_S),
      });
      const routes = client.routes(['cluster IP']);
      await client.expectPods(routes.flatMap(fromMany), [0], 1);
      await publish({ pods: FOUR_PODS });
      await proxy.expectSoon(async () => {
        await pause(IDLE_MS, undefined, { signal: context.signal });
        for (const route of routes) {
          const ends = await Promise.all(fromMany(route).map((one) => endOf(client, one)));
          const [first, ...others] = FOUR_PODS.map((_, pod) => client.podAt(route, pod));
          const expected = `some of ${CHOICES} clients to move from ${first} to another pod after ${IDLE_MS / 1000} s without a connection`;
          const hasMoved = ends.some((end) => others.includes(end));
          check(hasMoved, expected, `only ${[...new Set(ends)].join(', ')}`);
        }
      });
    },
  }),
];
