import { constants } from 'node:os';
import { basename } from 'node:path';
import { identityOf } from '../../fakes/kubelet-registrar/sockets.js';
import { check, Violation } from '../../harness/model/outcomes.js';
import { scenario, type Scenario } from '../../harness/model/scenario.js';
import { formatDuration } from '../../harness/options/units.js';
import { pluginWatcher } from '../../testbed/sources.js';
import { eventually } from '../../testbed/wait.js';
import { stillAnswers, type Context, type Offer } from './context.js';
import { sidecarCode } from './sources.js';
import { register } from './status.js';

/** How a shell reports a child that SIGTERM ended. */
const TERMINATED = 128 + constants.signals.SIGTERM;

async function terminate(context: Context): Promise<Offer> {
  const offer = await register(context);
  context.step({ action: 'SIGTERM' });
  context.pod.target.current!.signal('SIGTERM');
  return offer;
}

/** One that goes on serving has ignored the signal. One that does neither hangs. */
async function expectExit(context: Context): Promise<void> {
  const { pod } = context;
  await pod.whileRunning(() => false);
  if (pod.ending()) return;
  throw new Violation('an exit on SIGTERM', `none within ${formatDuration(pod.spec.timeoutMs)}`, {
    fatal: !(await stillAnswers(context)),
    cost: {
      impact: 'outage',
      consequence: "Each stop or upgrade of the plugin's pod waits out the whole grace period.",
    },
  });
}

export const sigtermScenarios: Scenario<Context>[] = [
  scenario({
    id: 'registrar/sigterm/exits',
    title: 'The registrar exits without an error on SIGTERM',
    level: 'should',
    source: sidecarCode('node_register.go'),
    impact: 'misreport',
    consequence: "Each ordinary stop of the plugin's pod shows as a failed container.",
    advice: 'Handle SIGTERM by closing the server and exiting with status 0.',
    about:
      'Status 0 passes, and so does an end by the signal itself. One that neither ends nor goes on serving hangs, and fails.',
    catches: ['ignores-sigterm'],
    async run(context) {
      await terminate(context);
      await expectExit(context);
      const { code, signal } = await context.pod.target.current!.exited;
      check(
        code === 0 || code === TERMINATED || signal === 'SIGTERM',
        'status 0',
        `that ${context.pod.ending()}`,
      );
    },
  }),
  scenario({
    id: 'registrar/sigterm/removes-socket',
    title: 'On SIGTERM the registrar removes its socket, so that the kubelet deregisters the plugin',
    level: 'should',
    source: pluginWatcher('gRPC Service Overview'),
    impact: 'misreport',
    consequence: "The node's CSINode can go on listing a driver that is gone.",
    advice: 'Unlink the registration socket in the handler for SIGTERM.',
    catches: ['leaves-socket'],
    async run(context) {
      const { pod, given, quietMs, signal } = context;
      const { socket } = await terminate(context);
      const isGone = (): boolean => identityOf(socket) === undefined;
      if (await pod.whileRunning(isGone)) return;
      if (!pod.ending()) await given('registrar/sigterm/exits', () => expectExit(context));
      // A wrapper script ends before the program that it started.
      const seen = `that ${basename(socket)} is still there`;
      await eventually(() => check(isGone(), 'the socket to be removed', seen), {
        timeoutMs: quietMs,
        signal,
      });
    },
  }),
];
