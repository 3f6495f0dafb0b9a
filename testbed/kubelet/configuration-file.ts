// Reads the file of --kubelet-config.
import { readObjects, theOnly } from '../../harness/input/component-config.js';
import { parseDataDocuments } from '../../harness/input/data-file.js';
import { AS_KUBERNETES } from '../../harness/input/document.js';
import { readTextFile } from '../../harness/input/text-file.js';
import { UsageError } from '../../harness/model/outcomes.js';
import { isRecord } from '../../harness/support/records.js';
import type { Configuration } from './configuration.js';

const KIND = 'KubeletConfiguration';

export function readKubeletConfiguration(file: string): Configuration {
  const text = readTextFile(file);
  // A kubectl that has failed leaves such a file.
  if (text.trim() === '') throw new UsageError(`${file}: it is empty, but a ${KIND} is expected`);
  const objects = readObjects(file, KIND, text);
  if (objects.some(({ value }) => value.kind === KIND)) return theOnly(KIND, objects, file).value;

  const [first = { value: {}, where: () => file }, second] = parseDataDocuments(text, file, AS_KUBERNETES);
  // Any other object would be merged in as unknown fields, which a kubelet ignores.
  if (second || !isRecord(first.value) || 'kind' in first.value)
    throw new UsageError(
      `${(second ?? first).where([])}: expected the fields of a ${KIND}, or its ConfigMap`,
    );
  // A kubelet's /configz wraps them.
  return isRecord(first.value.kubeletconfig) ? first.value.kubeletconfig : first.value;
}
