import type { Mode } from '../../harness/model/suite.js';
import type { CsiContext } from './context.js';
import { explore } from './explore/mode.js';
import { cleanUp } from './journal/clean-up.js';
import { mock } from './mock.js';
import type { CsiSettings } from './options.js';
import { registrationScenarios } from './registration/scenarios.js';
import { SANITY_SCENARIOS } from './sanity-specs.js';
import { attachScenarios } from './scenarios/attaching.js';
import { awkwardScenarios } from './scenarios/awkward-values.js';
import { busyMountScenarios } from './scenarios/busy-mounts.js';
import { capabilityScenarios } from './scenarios/capability-conflicts.js';
import { capacityScenarios } from './scenarios/capacity.js';
import { createVolumeScenarios } from './scenarios/create-volume.js';
import { dataScenarios } from './scenarios/data.js';
import { deadMountScenarios } from './scenarios/dead-mounts.js';
import { deletionScenarios } from './scenarios/deletion.js';
import { deviceScenarios } from './scenarios/devices.js';
import { everyReplyScenarios } from './scenarios/every-reply.js';
import { expansionScenarios } from './scenarios/expansion.js';
import { fileScenarios } from './scenarios/files.js';
import { groupScenarios } from './scenarios/groups.js';
import { healthScenarios } from './scenarios/health.js';
import { idempotencyScenarios } from './scenarios/idempotency.js';
import { identityScenarios } from './scenarios/identity.js';
import { inlineScenarios } from './scenarios/inline.js';
import { interferenceScenarios } from './scenarios/interference.js';
import { cancelledCopyScenarios, lateScenarios } from './scenarios/late-effects.js';
import { lifecycleScenarios } from './scenarios/lifecycle.js';
import { listingScenarios } from './scenarios/listing.js';
import { metadataScenarios } from './scenarios/metadata.js';
import { missingFieldScenarios } from './scenarios/missing-fields.js';
import { modifyScenarios } from './scenarios/modify.js';
import { nameScenarios } from './scenarios/names.js';
import { optionalCallScenarios } from './scenarios/optional-calls.js';
import { outageScenarios } from './scenarios/outage.js';
import { pagingScenarios } from './scenarios/paging.js';
import { pathScenarios } from './scenarios/paths.js';
import { idleConnection, protocolScenarios } from './scenarios/protocol.js';
import { publishingScenarios } from './scenarios/publishing.js';
import { rebootScenarios } from './scenarios/reboot.js';
import { restartScenarios } from './scenarios/restart.js';
import { sharingScenarios } from './scenarios/sharing.js';
import { snapshotScenarios } from './scenarios/snapshots.js';
import { sourceScenarios } from './scenarios/sources.js';
import { statsScenarios } from './scenarios/stats.js';
import { stockClient } from './scenarios/stock-client.js';
import { teardownScenarios } from './scenarios/teardown.js';
import { topologyScenarios } from './scenarios/topology.js';
import { unknownIdScenarios } from './scenarios/unknown-ids.js';
import { upgradeScenarios } from './scenarios/upgrade.js';
import { openSession } from './session.js';

const driver: Mode<CsiSettings, CsiContext> = {
  scenarios: [
    idleConnection,
    identityScenarios,

    lifecycleScenarios,
    deviceScenarios,
    optionalCallScenarios,

    interferenceScenarios,
    idempotencyScenarios,
    // These wait for late effects, or for the backend to catch up. Others use that time.
    lateScenarios,
    groupScenarios,
    expansionScenarios,
    // These use up what expansion has worn.
    dataScenarios,
    deletionScenarios,
    // These take longest, and leave volumes that later scenarios can delete.
    sourceScenarios,
    cancelledCopyScenarios,
    fileScenarios,

    listingScenarios,
    unknownIdScenarios,
    healthScenarios,
    pagingScenarios,
    createVolumeScenarios,
    nameScenarios,
    topologyScenarios,
    capacityScenarios,
    capabilityScenarios,
    publishingScenarios,
    sharingScenarios,
    attachScenarios,
    statsScenarios,

    modifyScenarios,

    snapshotScenarios,

    metadataScenarios,
    pathScenarios,
    teardownScenarios,
    deadMountScenarios,
    busyMountScenarios,
    awkwardScenarios,
    inlineScenarios,

    protocolScenarios,
    stockClient,
    missingFieldScenarios,
    registrationScenarios,
    restartScenarios,
    outageScenarios,
    rebootScenarios,
    upgradeScenarios,
    everyReplyScenarios,
  ].flat(),
  profiles: {
    kubernetes: ({ impact }) => impact !== 'spec-only',
    sanity: ({ id }) => SANITY_SCENARIOS.has(id),
  },
  mock,
  timeoutMs: 30_000,
  open: openSession,
};

export const modes = { driver, explore, 'clean-up': cleanUp };
