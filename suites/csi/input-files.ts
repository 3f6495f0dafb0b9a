import { readDataFile, type DataDocument, type DataPath } from '../../harness/input/data-file.js';
import { UsageError } from '../../harness/model/outcomes.js';
import { didYouMean } from '../../harness/support/nearest.js';
import { isRecord } from '../../harness/support/records.js';

export type TextMap = Record<string, string>;

/** By the name of a call. `*` is for the calls that have no entry. */
export type Secrets = Record<string, TextMap>;

/** What the files of the options hold. */
export interface Inputs {
  secrets?: Secrets;
  wrongSecrets?: Secrets;
  parameters?: TextMap;
  mutableParameters?: TextMap;
  snapshotParameters?: TextMap;
}

/** The sections of csi-sanity's secrets file, each with its own call and those that csi-sanity has none for. */
const SECTIONS: Record<string, string[]> = {
  CreateVolumeSecret: ['CreateVolume'],
  DeleteVolumeSecret: ['DeleteVolume'],
  ControllerPublishVolumeSecret: ['ControllerPublishVolume'],
  ControllerUnpublishVolumeSecret: ['ControllerUnpublishVolume'],
  ControllerValidateVolumeCapabilitiesSecret: [
    'ValidateVolumeCapabilities',
    'ControllerGetVolumeHealth',
    'ControllerListVolumeHealth',
  ],
  NodeStageVolumeSecret: ['NodeStageVolume', 'NodeExpandVolume', 'NodeGetStorageHealth'],
  NodePublishVolumeSecret: ['NodePublishVolume'],
  CreateSnapshotSecret: [
    'CreateSnapshot',
    'CreateVolumeGroupSnapshot',
    'GetVolumeGroupSnapshot',
    'GetMetadataAllocated',
    'GetMetadataDelta',
  ],
  DeleteSnapshotSecret: ['DeleteSnapshot', 'DeleteVolumeGroupSnapshot'],
  ControllerExpandVolumeSecret: ['ControllerExpandVolume'],
  ControllerModifyVolumeSecret: ['ControllerModifyVolume'],
  ListSnapshotsSecret: ['ListSnapshots'],
  GetSnapshotSecret: ['GetSnapshot'],
};

/** Its complaints never quote a value, which may be a secret. */
function textMapAt(document: DataDocument, value: unknown, at: DataPath): TextMap {
  if (value === null || value === undefined) return {};
  if (!isRecord(value)) throw new UsageError(`${document.where(at)}: expected a mapping of keys to values`);
  const entries = Object.entries(value).map(([key, item]) => {
    if (typeof item === 'string' || item === null) return [key, item ?? ''];
    throw new UsageError(`${document.where([...at, key])}: '${key}' must have one plain value`);
  });
  return Object.fromEntries(entries) as TextMap;
}

const isManifest = (value: unknown): value is Record<string, unknown> =>
  isRecord(value) && 'apiVersion' in value && 'kind' in value;

/** A plain mapping, or a manifest that has `parameters`, such as a StorageClass. */
export function readParameters(file: string): TextMap {
  const document = readDataFile(file, { scalarsAsText: true });
  if (!isManifest(document.value)) return textMapAt(document, document.value, []);
  // The orchestrator reads these itself, and never passes them on.
  const all = Object.entries(textMapAt(document, document.value.parameters, ['parameters']));
  return Object.fromEntries(all.filter(([key]) => !key.startsWith('csi.storage.k8s.io/')));
}

/** A plain mapping, a Kubernetes Secret, or csi-sanity's file with a section for each call. */
export function readSecrets(file: string): Secrets {
  const document = readDataFile(file, { scalarsAsText: true });
  const { value } = document;
  if (isManifest(value)) {
    const encoded = Object.entries(textMapAt(document, value.data, ['data']));
    const decoded = encoded.map(([key, text]): [string, string] => [
      key,
      Buffer.from(text, 'base64').toString(),
    ]);
    return {
      '*': { ...Object.fromEntries(decoded), ...textMapAt(document, value.stringData, ['stringData']) },
    };
  }
  const hasSections =
    isRecord(value) &&
    Object.entries(value).some(([key, item]) => isRecord(item) || Object.hasOwn(SECTIONS, key));
  if (!hasSections) return { '*': textMapAt(document, value, []) };
  const secrets: Secrets = {};
  for (const [section, item] of Object.entries(value)) {
    const known = Object.keys(SECTIONS);
    // Real files have sections that csi-sanity ignores, such as NodeExpandVolumeSecret and homes for YAML anchors.
    const own = /^((?:Controller|Node|Create|Delete|Get)\w+(?:Volume|Snapshot))Secret$/
      .exec(section)
      ?.slice(1);
    const calls = known.includes(section) ? SECTIONS[section] : own;
    const isAnchorHome = Object.entries(value).some(([key, other]) => key !== section && other === item);
    if (!calls && !isAnchorHome) {
      throw new UsageError(
        `${document.where([section])}: '${section}' is no section of a secrets file.${didYouMean(section, known)}`,
      );
    }
    calls?.forEach((call, index) => {
      if (index === 0 || !secrets[call]) secrets[call] = textMapAt(document, item, [section]);
    });
  }
  return secrets;
}
