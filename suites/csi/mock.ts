import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  defectDescriptions,
  defects as allDefects,
  variationsFor,
} from '../../fakes/csi-driver/defects/index.js';
import { sequenceDefects } from '../../fakes/csi-driver/defects/sequences.js';
import {
  MOCK_TOKEN,
  NODE_IDS,
  STATIC_VOLUME_IDS,
  variations,
  ZONE_KEY,
  ZONES,
} from '../../fakes/csi-driver/variations.js';
import { Skip } from '../../harness/model/outcomes.js';
import type { Mock } from '../../harness/model/suite.js';
import { mockFlags, nodeCommand } from '../../harness/process/node-script.js';
import { findSandbox } from '../../harness/sandbox/namespaces.js';
import { quoteCommand } from '../../harness/support/shell-words.js';
import type { CsiSettings } from './options.js';

const MOCK_DRIVER = new URL('../../fakes/csi-driver/main.js', import.meta.url);

function jsonFile(folder: string, name: string, content: object): string {
  writeFileSync(join(folder, name), JSON.stringify(content));
  return join(folder, name);
}

const INLINE_DRIVER = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSIDriver',
  spec: { podInfoOnMount: true, volumeLifecycleModes: ['Ephemeral'] },
};

/** What gives the mock a mount namespace of its own, where a variation asks for one and the machine has any. */
async function containerFor(chosen: string[]): Promise<string[]> {
  const propagation = chosen.includes('private-mounts')
    ? 'private'
    : chosen.includes('in-a-container') && 'unchanged';
  const isPossible = propagation && !((await findSandbox('host')) instanceof Skip);
  return isPossible ? ['unshare', '--mount', `--propagation=${propagation}`] : [];
}

function families(): string[][] {
  const entries = Object.entries(allDefects);
  return [...new Set(entries.flatMap(([, { family }]) => family ?? []))].map((one) =>
    entries.filter(([, { family }]) => family === one).map(([name]) => name),
  );
}

/** The mock driver, with the options that its user would give. */
export const mock: Mock<CsiSettings> = {
  defects: Object.fromEntries(
    Object.entries(defectDescriptions).filter(([name]) => !(name in sequenceDefects)),
  ),
  variations,
  together: [
    ['split-endpoints', 'needs-secrets', 'thin-and-terse', 'in-new-containers'],
    ['ids-from-names', 'from-the-future', 'particular', 'in-a-container'],
    ['sized-filesystem', 'queues-calls', 'served-by-grpc-js'],
    ['slow-backend', 'cautious'],
    ...families(),
  ],
  defectTimeoutMs: 6000,
  async settings(choice, scratch) {
    const chosen = variationsFor(choice);
    const split = chosen.includes('split-endpoints') ? ['--controller-endpoint={controller-endpoint}'] : [];
    const container = await containerFor(chosen);
    const commandFor = (defects: string[]): string[] => [
      ...container,
      ...nodeCommand(MOCK_DRIVER, '--state={dir}', ...split, ...mockFlags({ ...choice, defects })),
    ];
    return {
      command: commandFor(choice.defects),
      upgradeFrom: quoteCommand(commandFor(choice.defects.filter((name) => !name.endsWith('this-release')))),
      size: chosen.includes('large-file-system') ? undefined : 4 * 2 ** 20,
      journal: join(scratch, 'journal'),
      breakBackend: ': > {dir}/outage',
      mendBackend: 'rm -f {dir}/outage',
      ...(chosen.includes('in-new-containers') && { freshRoot: true }),
      ...((chosen.includes('particular') || choice.defects.includes('delete-removes-shared-parent')) && {
        extraCreateMetadata: true,
      }),
      otherNodeId: NODE_IDS[1],
      otherTopology: { [ZONE_KEY]: ZONES[1] },
      otherParameter: { tier: 'fast' },
      mutableParameter: { iops: '100' },
      ...(chosen.includes('node-only') && {
        volumeId: STATIC_VOLUME_IDS,
        missingVolumeId: 'static-0',
        disposableBackend: true,
      }),
      ...(chosen.includes('inline-only') && {
        csiDriver: jsonFile(scratch, 'csi-driver.json', INLINE_DRIVER),
      }),
      ...(chosen.includes('controller-only') && { nodeId: NODE_IDS[0] }),
      ...((chosen.includes('sized-filesystem') || choice.defects.includes('publish-ignores-fs-type')) && {
        fsType: chosen.includes('sized-filesystem') ? 'tmpfs' : 'minix',
      }),
      ...(chosen.includes('needs-secrets') && {
        secrets: jsonFile(scratch, 'secrets.json', { token: MOCK_TOKEN }),
        wrongSecrets: jsonFile(scratch, 'wrong-secrets.json', { token: 'a-token-that-is-wrong' }),
      }),
    };
  },
};
