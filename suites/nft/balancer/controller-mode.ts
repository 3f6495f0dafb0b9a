import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { CONTROLLER_DEFECTS, CONTROLLER_VARIATIONS } from '../../../fakes/load-balancer/defects.js';
import { CannotRun } from '../../../harness/model/outcomes.js';
import type { Mode, RunTools } from '../../../harness/model/suite.js';
import { formatDuration } from '../../../harness/options/units.js';
import { describeExit } from '../../../harness/process/launch.js';
import { LogBuffer } from '../../../harness/process/log-buffer.js';
import { mockFlags, nodeCommand } from '../../../harness/process/node-script.js';
import { quoteCommand } from '../../../harness/support/shell-words.js';
import { pollUntil } from '../../../harness/support/wait.js';
import type { NftSettings } from '../suite.js';
import { publish } from './api-objects.js';
import { balancerScenarios, plainestCase } from './cases.js';
import { Controller, launchController, type Rig } from './controller.js';
import { Delivery } from './delivery.js';
import { baseOf, loadBase, openNetwork } from './gateway.js';
import { recoveryScenarios } from './recovery.js';

async function openRig(settings: NftSettings, run: RunTools): Promise<Rig> {
  // Loaded late, so that the check of a file starts fast.
  const { startApiServer } = await import('../../../fakes/api-server/server.js');
  const { startDropInNft } = await import('../../../fakes/nft/drop-in.js');
  const network = await openNetwork(run);
  const nft = await startDropInNft({ host: network.gateway, parent: run.workspace, signal: run.signal });
  run.defer(() => nft.close());
  const api = await startApiServer({ listener: await network.gateway.listen('127.0.0.1', 0) });
  run.defer(() => api.close());
  const kubeconfig = join(run.workspace, 'kubeconfig');
  await api.writeKubeconfig(kubeconfig);
  return {
    settings,
    run,
    api,
    kubeconfig,
    nft,
    delivery: new Delivery(network, run.timeoutMs),
    waitedOut: new Set(),
    startTimeoutMs: settings.startTimeout ?? run.timeoutMs,
  };
}

/** A controller that never asks the API server anything has not come up, which is no verdict on it. */
async function requireStart(rig: Rig): Promise<void> {
  const { api, run, startTimeoutMs: timeoutMs } = rig;
  const log = new LogBuffer();
  const controller = await launchController(rig, mkdtempSync(join(run.workspace, 'controller-')), log);
  await pollUntil(() => api.requests.length > 0 || controller.exit, {
    timeoutMs,
    signal: run.signal,
    slowestMs: 20,
  });
  const { exit } = controller;
  await controller.kill();
  await rig.nft.idle();
  if (api.requests.length > 0) return;
  const why = exit
    ? `${describeExit(exit)} before it asked the API server anything`
    : `asked the API server nothing in ${formatDuration(timeoutMs)}`;
  throw new CannotRun(`the controller ${why}`, log.tail());
}

export const controllerMode: Mode<NftSettings, Controller> = {
  scenarios: [...balancerScenarios('controller'), ...recoveryScenarios],
  // Longer than the 30 s after which many controllers look again by themselves.
  timeoutMs: 40_000,
  mock: {
    defects: CONTROLLER_DEFECTS,
    variations: CONTROLLER_VARIATIONS,
    defectTimeoutMs: 2000,
    settings: (choice) => ({
      startTimeout: 60_000,
      command: nodeCommand(
        new URL('../../../fakes/load-balancer/controller.js', import.meta.url),
        '--kubeconfig={kubeconfig}',
        ...mockFlags(choice),
      ),
    }),
  },
  async open(settings, run) {
    const rig = await openRig(settings, run);
    const { executor } = rig.nft;
    run.describe({ name: quoteCommand(settings.command), facts: { nft: await executor.version() } });
    const base = baseOf(settings, run);
    const reset = async (): Promise<void> => {
      publish(rig.api.store, { nodes: [], services: [] });
      await executor.apply('flush ruleset\n');
      if (base) await loadBase(executor, base);
    };
    await reset();
    await requireStart(rig);
    return {
      jobs: 1,
      maxJobs: 1,
      async context(tools) {
        await tools.given(plainestCase('controller'), reset);
        return new Controller(rig, tools);
      },
    };
  },
};
