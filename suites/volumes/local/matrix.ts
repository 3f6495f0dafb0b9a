import { scenario, type Scenario } from '../../../harness/model/scenario.js';
import { needsDisk } from '../../../fakes/disks/local-volumes.js';
import type { volumeDefects } from '../../../fakes/kubelet/volumes/defects.js';
import type { Cost, Source } from '../../../harness/model/result.js';
import { reported } from '../../../testbed/sources.js';
import type { Context } from '../context.js';
import { fsGroupField, localVolumes } from '../sources.js';
import { ASPECTS, idOf, KINDS, PLACE_NAMES, PLACES, type Aspect, type Cell } from './cell.js';
import { deviceChecks } from './devices.js';
import { folderChecks } from './folders.js';

type Defect = keyof typeof volumeDefects;

interface CellDescription extends Required<Cost> {
  /** Follows "A local volume of the kind …". */
  says: string;
  source: Source;
  about?: string;
  catches: Defect;
}

const FOLDER_CELLS: Record<Aspect, CellDescription> = {
  path: {
    says: 'reaches its container',
    source: localVolumes,
    impact: 'outage',
    consequence: 'A pod with this kind of local volume does not start, or cannot write to it.',
    advice: "Resolve the volume's path on the host, following links, and bind it into the pod's folder.",
    group: 'does not give a container its local volume',
    catches: 'local-container-gets-nothing',
  },
  'fs-group': {
    says: "is given to its first pod's fsGroup",
    source: fsGroupField,
    impact: 'outage',
    consequence: 'A pod that does not run as root is denied access to its own volume.',
    advice: "Give every file the pod's fsGroup with rw, and set the setgid bit on each folder.",
    group: "does not give a local volume to its pod's fsGroup",
    catches: 'local-ignores-fs-group',
  },
  references: {
    says: "keeps its group while a pod uses it, and an unused one gets the next pod's fsGroup",
    about:
      'A second pod with another fsGroup gets the used volume, the same folder under its plain path, ' +
      'and an unused volume of the same kind. Only the last may change.',
    source: reported(62102),
    impact: 'outage',
    consequence: 'A running pod loses access to its files when another starts, or the new one gets none.',
    advice: "Find a volume's other mounts by major:minor and root path before changing its group.",
    group: 'misjudges whether another pod uses a local volume',
    catches: 'local-ignores-references',
  },
};

const BLOCK_CELLS: Record<Aspect, CellDescription> = {
  path: {
    ...FOLDER_CELLS.path,
    advice: "List the volume's device among the container's devices, at its devicePath.",
    group: 'does not give a container its local block device',
  },
  'fs-group': {
    says: 'gets no fsGroup',
    source: reported(62903),
    impact: 'exposure',
    consequence: "Every process on the node that is in the pod's group can get at the raw disk.",
    advice: 'Leave the owner and the mode of a block device as they are.',
    group: "gives a block device to a pod's fsGroup",
    catches: 'local-block-gets-fs-group',
  },
  references: {
    says: 'stays with one pod when another leaves',
    source: localVolumes,
    impact: 'outage',
    consequence: 'When one pod is deleted, another that shares its block volume loses the device.',
    advice: 'Keep a link to the device for each pod, and remove only that of the pod that leaves.',
    group: 'takes a shared block device from the pod that stays',
    catches: 'local-block-one-link',
  },
};

/** The defects that show only in some cells with a file system. */
const NARROW_DEFECTS: [Defect, Aspect, (cell: Cell) => boolean][] = [
  ['local-link-not-followed', 'path', ({ kind }) => kind.includes('link')],
  ['local-any-mount-is-reference', 'fs-group', ({ kind }) => kind === 'local-ssd'],
  ['local-references-by-source', 'references', ({ kind }) => kind === 'tmpfs'],
  ['local-references-ignore-root', 'references', ({ kind }) => kind.startsWith('dir')],
  ['local-references-of-link', 'references', ({ kind }) => kind.includes('link')],
  [
    'local-blind-in-container',
    'references',
    ({ kind, place }) => kind !== 'block' && place === 'in-namespace',
  ],
];

function scenarioOf(cell: Cell): Scenario<Context> {
  const { kind, aspect, place } = cell;
  const { says, catches, ...description } = (kind === 'block' ? BLOCK_CELLS : FOLDER_CELLS)[aspect];
  const narrow = NARROW_DEFECTS.filter(([, shownBy, applies]) => shownBy === aspect && applies(cell));
  return scenario({
    id: idOf(cell),
    title: `A local ${kind} volume ${says}, ${PLACES[place].words}`,
    ...description,
    basic: kind === 'dir' && aspect === 'path' && place === 'on-host',
    catches: [catches, ...narrow.map(([defect]) => defect)],
    run: (context) =>
      context.table.record(cell, async () => {
        // Not a need, so that the skip shows in the table.
        if (needsDisk(kind) && context.lacksDisks) throw context.lacksDisks;
        await (kind === 'block'
          ? deviceChecks[aspect](context, cell)
          : folderChecks[aspect](context, { ...cell, kind }));
      }),
  });
}

export const matrixScenarios: Scenario<Context>[] = KINDS.flatMap((kind) =>
  PLACE_NAMES.flatMap((place) => ASPECTS.map((aspect) => scenarioOf({ kind, aspect, place }))),
);
