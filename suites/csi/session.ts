import { chmodSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { formatEndpoint, parseEndpoint, type Endpoint } from '../../harness/grpc/endpoint.js';
import { CannotRun } from '../../harness/model/outcomes.js';
import type { Phase } from '../../harness/model/scenario.js';
import type { RunTools, Session } from '../../harness/model/suite.js';
import { attachedLoopDevices } from '../../harness/sandbox/loop-devices.js';
import { readMountTable } from '../../harness/sandbox/mount-table.js';
import { Audit } from './audit/audit.js';
import { Caller } from './client/caller.js';
import { DriverProcess } from './client/driver-process.js';
import { Driver } from './client/driver.js';
import { EmptyRequests } from './client/empty-requests.js';
import { Ledger } from './client/ledger.js';
import { Ownership } from './client/ownership.js';
import { Privileges } from './client/privileges.js';
import { Room } from './client/room.js';
import { RequestSecrets } from './client/secrets.js';
import { closeLedger, settleUp, startAfresh } from './client/settle-up.js';
import { Spares } from './client/spares.js';
import { Supervisor } from './client/supervisor.js';
import { surveyBackend } from './client/survey.js';
import { Throttle } from './client/throttle.js';
import { createContext, type CsiContext } from './context.js';
import { idOf } from './explore/violation.js';
import { featuresOf } from './features.js';
import { Journal } from './journal/journal.js';
import { openAreas } from './node/area.js';
import { SHARED_FOLDERS } from './node/kubelet-folder.js';
import { giveFreshRoots } from './node/events.js';
import { offerKubeletFolder, openView } from './node/view.js';
import { DEFAULT_MAX_VOLUMES, hasStateFolder, type CsiSettings } from './options.js';
import { Profile } from './profile.js';
import type { Shared } from './shared.js';

const LEAST_STARTUP_MS = 5000;
/** A driver that should be running already gets no longer than this to listen. */
const LONGEST_DIAL_MS = 10_000;
const JOBS = 14;

function socketIn(workspace: string, name: string): Endpoint {
  mkdirSync(join(workspace, name));
  return { path: join(workspace, name, 'csi.sock') };
}

function driverOf(settings: CsiSettings, run: RunTools): Driver {
  const { workspace, timeoutMs, signal } = run;

  const { command, startupTimeout } = settings;
  const launched = command.length > 0;
  const given = settings.endpoint ?? (launched ? undefined : settings.controllerEndpoint);
  const node = given ? parseEndpoint(given) : socketIn(workspace, 'socket');
  let controller =
    settings.controllerEndpoint && settings.controllerEndpoint !== given
      ? parseEndpoint(settings.controllerEndpoint)
      : node;
  if (controller === node && command.some((word) => word.includes('{controller-endpoint}')))
    controller = socketIn(workspace, 'controller');
  const readyMs = startupTimeout ?? Math.max(timeoutMs, LEAST_STARTUP_MS);
  const listenMs = startupTimeout ?? (launched ? readyMs : Math.min(readyMs, LONGEST_DIAL_MS));
  return new Driver(
    { node, controller },
    { listenMs, readyMs, signal },
    launched ? new DriverProcess(command, run, node, controller) : undefined,
  );
}

/** We remove a launched driver's socket, so it must not be someone else's. */
async function requireVacant(driver: Driver): Promise<void> {
  for (const channel of driver.channels) {
    const reply = await driver.send('Probe', {}, { timeoutMs: 1000 }, channel);
    if (reply.broken !== 'unreachable')
      throw new CannotRun(`something already listens at ${formatEndpoint(channel.endpoint)}`);
  }
}

async function share(
  settings: CsiSettings,
  run: RunTools,
  driver: Driver,
  journal: Journal,
): Promise<Shared> {
  const hasKubeletFolder = await offerKubeletFolder(settings, run, driver);
  const keyring = new RequestSecrets(settings);
  if (keyring.canary) run.redact(keyring.canary);
  const audit = new Audit(keyring, settings.spec);
  const running = new Set<string>();
  driver.process?.log.on('line', (line) => audit.inspectLogLine(line, [...running]));
  if (settings.freshRoot) await giveFreshRoots(settings, run, driver.process!, hasKubeletFolder);
  const devicesAtBoot = driver.process ? attachedLoopDevices() : [];
  await driver.start();
  const view = await openView(settings, run, driver, hasKubeletFolder);
  const supervisor = new Supervisor(driver, run);
  const ownership = new Ownership(settings);
  const ledger = new Ledger(journal, ownership);
  const shared: Shared = {
    settings,
    run,
    supervisor,
    ownership,
    emptyRequests: new EmptyRequests(
      settings,
      run,
      supervisor,
      ownership,
      hasKubeletFolder ? SHARED_FOLDERS : [],
      () => settleUp(shared),
    ),
    keyring,
    privileges: new Privileges(driver.process !== undefined && settings.nodeExec === undefined, run.sandbox),
    journal,
    ledger,
    // A replay file says itself how many volumes it needs.
    room: new Room(ledger, settings.maxVolumes ?? (settings.replay ? Infinity : DEFAULT_MAX_VOLUMES), run),
    spares: new Spares(settings.expandSize === undefined),
    throttle: new Throttle(run.timeoutMs, run.jobs ?? JOBS),
    audit,
    ...view,
    areas: openAreas(view.files, settings, { ...run, journal }, hasKubeletFolder),
    hasKubeletFolder,
    atBoot: { mounts: driver.process ? readMountTable() : [], devices: devicesAtBoot },
    running,
    stalled: new Set(),
    learnt: {},
    begun: [],
  };
  return shared;
}

/** Volumes that stay attached must not keep later scenarios from running, so the driver gets an empty `{dir}`. */
function needsNewSlots({ room, running, settings, ownership }: Shared): boolean {
  return room.lacksSlots && running.size === 0 && hasStateFolder(settings) && !ownership.othersHaveVolumes;
}

function bearableJobs({ supervisor, settings, throttle, room, running }: Shared, phase: Phase): number {
  // We cannot restart a running driver to learn which of several malformed requests crashed it. csi-sanity's are mild.
  const mayCrash = phase === 'destructive' && !supervisor.driver.process && settings.profile !== 'sanity';
  if (mayCrash) return 1;
  return Math.max(1, Math.min(throttle.jobs, room.isCrowded ? running.size : room.available - 1));
}

export async function openSession(given: CsiSettings, run: RunTools): Promise<Session<CsiContext>> {
  // Calls make only short-lived objects, for which V8 would set aside 30 MB more.
  setFlagsFromString('--semi-space-growth-factor=1');
  const settings = given.manifests ? await (await import('./deployed.js')).deploy(given, run) : given;
  // The driver may be another user, who has to reach the paths that we name.
  chmodSync(run.workspace, 0o711);
  const journal = new Journal(settings, run);
  const driver = driverOf(settings, run);
  // The killed run may have left the backend broken.
  if (settings.cleanUp && settings.mendBackend && !settings.mendBackend.includes('{dir}'))
    await run.outage({ mend: settings.mendBackend }).catch(() => {});
  if (driver.process && (settings.endpoint ?? settings.controllerEndpoint)) await requireVacant(driver);
  driver.process?.removeSockets();
  run.defer(async () => {
    await driver.stop();
    // The sandbox takes all processes with it.
    if (typeof run.sandbox !== 'string') await driver.process?.killStrays();
    await driver.process?.closeView();
    await driver.process?.afterViews?.();
  });
  const shared = await share(settings, run, driver, journal);
  // The scenario that would report it may not be selected.
  run.defer(() => {
    // What broke the driver in one clean-up breaks it again in the last.
    if (run.failedFatally('csi/lifecycle/stays-up')) return;
    const inExploration = run.failedFatally(idOf('stays-up')) ? undefined : shared.learnt.incident;
    const unreported = shared.supervisor.takeUnreported() ?? inExploration;
    if (unreported) throw unreported;
  });
  run.defer(() => closeLedger(shared));

  const csiFor = (id: string): Caller => Caller.of(shared, id);
  const profile = await Profile.discover(csiFor, settings, driver.channels.length > 1);
  const info = profile.reply('GetPluginInfo');
  run.describe({
    name: info?.name,
    version: info?.vendorVersion,
    facts: profile.facts(),
    features: featuresOf(profile, settings),
  });

  // What an earlier run has left would be taken for the volumes of others.
  if (!settings.cleanUp)
    await surveyBackend((id) => ({ csi: csiFor(id), profile, settings, shared, disturbed: () => {} }));
  // The last call's log lines may be read only after its reply, and are no evidence for the first scenario.
  await nextTurn();
  if (shared.ownership.notLent) run.describe({ facts: { 'not used': shared.ownership.notLent } });

  shared.ledger.listsSnapshots = profile.serves('ListSnapshots');
  const slots = Number(profile.reply('NodeGetInfo')?.maxVolumesPerNode ?? 0);
  if (slots > 0) shared.room.slots = slots;
  let newStart: Promise<void> | undefined;
  return {
    // The user's path commands may expect one path at a time.
    jobs: shared.areas.targets.namesFolders && shared.areas.staging.namesFolders ? JOBS : 1,
    maxJobs: settings.volumeId ? 1 : undefined,
    sharesTarget: true,
    bearableJobs: (phase) => bearableJobs(shared, phase),
    async context(tools) {
      if (needsNewSlots(shared)) newStart ??= startAfresh(shared).finally(() => (newStart = undefined));
      if (newStart) await newStart;
      return createContext(shared, profile, tools);
    },
  };
}
