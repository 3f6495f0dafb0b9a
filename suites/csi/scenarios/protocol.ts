// The general sections: timeouts, the error scheme, secrets and the socket.
import { readdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { GrpcChannel } from '../../../harness/grpc/channel.js';
import { check, notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Rpc } from '../../../harness/protocol/csi.js';
import { pollUntil } from '../../../harness/support/wait.js';
import { csiSpec } from '../../../testbed/sources.js';
import { describeAnswer } from '../client/exchange.js';
import { LAG_SHARE } from '../client/retries.js';
import { secretsFor } from '../client/secrets.js';
import type { CsiScenario } from '../context.js';
import { madeUpId } from '../fixtures/names.js';
import { requestAbout } from '../fixtures/requests.js';
import { advertises, launched } from '../needs.js';
import { Profile } from '../profile.js';

/** Optional calls that have to fail for a volume that does not exist, if they are there at all. */
const OPTIONAL_CALLS: Rpc[] = [
  'ControllerPublishVolume',
  'ControllerGetVolume',
  'ControllerExpandVolume',
  'ControllerModifyVolume',
  'CreateSnapshot',
  'NodeStageVolume',
  'NodeGetVolumeStats',
  'NodeExpandVolume',
];

export const idleConnection: CsiScenario = scenario({
  id: 'csi/timeouts/idle-connection',
  title: 'A connection that is idle for a while stays open',
  level: 'interop',
  source: {
    title: 'csi-lib-utils, ExitOnConnectionLoss',
    url: 'https://pkg.go.dev/github.com/kubernetes-csi/csi-lib-utils/connection#ExitOnConnectionLoss',
  },
  impact: 'outage',
  consequence: 'The sidecars exit whenever they lose their connection, and claims wait while they restart.',
  advice: 'Set no maximum idle time and no maximum age for connections.',
  about: 'It watches for 2 s (--timeout divided by 15), so a longer idle limit goes unnoticed.',
  catches: ['closes-idle-connections'],
  async run(t) {
    await t.requireAnswers('GetPluginInfo');
    const { supervisor, run } = t.shared;
    const [channel, { life }] = [new GrpcChannel(supervisor.driver.controller.endpoint), supervisor];
    run.defer(() => channel.close());
    const reply = await supervisor.driver.send(
      'GetPluginInfo',
      {},
      { timeoutMs: run.timeoutMs, signal: t.signal },
      channel,
    );
    const start = performance.now();
    const closed = await pollUntil(() => !channel.isConnected, {
      timeoutMs: run.timeoutMs * LAG_SHARE,
      signal: t.signal,
    });
    // A driver that went away closes all its connections. This call finds that out.
    await t.csi.ok('GetPluginInfo', {});
    if (reply.broken ?? life !== supervisor.life) throw notApplicable('the driver went away meanwhile');
    check(
      !closed,
      'an idle connection to stay open',
      `that the driver closed it after ${Math.round(performance.now() - start)} ms`,
    );
  },
});

export const protocolScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/timeouts/dropped-connection',
    title: 'The driver serves a new connection after the old one was dropped',
    source: csiSpec('Operational Recommendations', 3523),
    impact: 'outage',
    consequence: 'The kubelet makes a connection for each call, so the driver exits after the first.',
    advice: 'Go on serving when a client leaves.',
    phase: 'last',
    catches: ['exits-when-connection-ends'],
    async run(t) {
      await t.requireAnswers('GetPluginInfo');
      const { supervisor } = t.shared;
      await t.csi.ok('GetPluginInfo', {});
      const earlier = supervisor.crashes.length;
      t.step({ action: 'drop the connection' });
      supervisor.driver.dropConnections();
      for (const when of ['on a new connection', 'on that connection again'])
        await t.csi.ok('GetPluginInfo', {}, when);
      // A driver that ended between two calls has been started again meanwhile.
      const crash = supervisor.crashes[earlier];
      if (crash)
        throw new Violation('the driver to outlive a connection', `that it ${crash.what}`, { fatal: true });
    },
  }),

  scenario({
    id: 'csi/errors/unadvertised-calls',
    title: 'A call that is not advertised is UNIMPLEMENTED, or really works',
    level: 'should',
    source: csiSpec('Error Scheme', 510),
    impact: 'spec-only',
    consequence: 'Kubernetes makes only calls that are advertised.',
    advice: 'Answer UNIMPLEMENTED to a call that you do not have.',
    about: 'It asks about a volume that does not exist. OK, INTERNAL and UNKNOWN show a stub.',
    phase: 'last',
    catches: ['unadvertised-calls-pretend'],
    async run(t) {
      const { profile } = t;
      const calls = OPTIONAL_CALLS.filter(
        (rpc) =>
          !profile.serves(rpc) && Profile.questionsBehind(rpc).every((question) => profile.reply(question)),
      );
      if (calls.length === 0 || t.settings.spec)
        throw notApplicable(
          t.settings.spec ? '--spec hides later capabilities' : 'the driver advertises all of them',
        );
      const volume = t.volumes.imagined(t.settings.missingVolumeId ?? madeUpId());
      for (const rpc of calls.filter((call) => call !== 'ControllerPublishVolume' || profile.nodeId)) {
        const answer = await t.csi.call(rpc, await requestAbout(t, rpc, volume));
        check(
          !/^(OK|INTERNAL|UNKNOWN)$/.test(answer.code),
          `UNIMPLEMENTED from ${rpc}, which is not advertised`,
          describeAnswer(answer),
        );
      }
    },
  }),
  scenario({
    id: 'csi/secrets/wrong-ones-refused',
    title: 'Secrets that are not valid are UNAUTHENTICATED or PERMISSION_DENIED',
    source: csiSpec('Error Scheme', 511),
    impact: 'spec-only',
    consequence: 'Kubernetes shows the message and retries, whichever code it gets.',
    advice: 'Answer UNAUTHENTICATED to secrets that are not valid.',
    about: 'It needs --wrong-secrets, since failed logins can lock an account.',
    needs: [advertises('CreateVolume')],
    catches: ['wrong-secrets-have-wrong-code', 'create-keeps-first-secrets'],
    async run({ csi, volumes, settings }) {
      const secrets = secretsFor(settings.inputs.wrongSecrets, 'CreateVolume');
      if (!secrets) throw notApplicable('no --wrong-secrets are given');
      await csi.expect(
        'CreateVolume',
        await volumes.request({ secrets }),
        ['UNAUTHENTICATED', 'PERMISSION_DENIED'],
        'for wrong secrets',
      );
    },
  }),

  scenario({
    id: 'csi/socket/nothing-beside-it',
    title: 'The driver makes no file or folder beside its socket',
    source: csiSpec('Filesystem', 3488),
    impact: 'spec-only',
    consequence: "In Kubernetes the socket's folder is the driver's own.",
    advice: "Keep the driver's files in another folder.",
    needs: [launched],
    phase: 'last',
    catches: ['writes-beside-socket'],
    run({ settings, shared }) {
      const { endpoint } = shared.supervisor.driver.node;
      if (settings.endpoint !== undefined || !('path' in endpoint))
        throw notApplicable("the socket's folder is the user's");
      const others = readdirSync(dirname(endpoint.path)).filter((name) => name !== basename(endpoint.path));
      check(others.length === 0, `only the socket in ${dirname(endpoint.path)}`, others.join(', '));
    },
  }),
];
