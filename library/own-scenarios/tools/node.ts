// A kubelet and its pods, for the two suites that run one.
import { zod } from '../../../harness/input/schema.js';
import { check } from '../../../harness/model/outcomes.js';
import { resolveUnder } from '../../../harness/sandbox/resolve-under.js';
import { containerPathOf, pod as podObject } from '../../../testbed/cluster/objects.js';
import type { KubeletNode } from '../../../testbed/kubelet/node.js';
import type { Kubelet, Pod, PodOptions } from '../../tools/kubelet.js';
import type { ToolInputs } from './common.js';
import { anyFields, checkFields, clusterOf, machineOf } from './machine.js';

async function addPod(
  node: KubeletNode,
  name: string,
  given: PodOptions,
  { guard, tools }: ToolInputs,
): Promise<Pod> {
  const z = zod();
  const source = anyFields()
    .unwrap()
    .refine(
      (fields) => Object.keys(fields).length === 1,
      "must have one source, such as a volume's 'source'",
    );
  const schema = z.strictObject({
    volumes: z.record(z.string(), source).default({}),
    readOnly: z.boolean().optional(),
    spec: anyFields(),
  });
  const { volumes: sources, readOnly, spec } = guard.checked('addPod', schema, given);
  checkFields(guard, 'addPod', 'PodSpec', spec, 'spec');
  const volumes = Object.entries(sources).map(([key, fields]) => {
    checkFields(guard, 'addPod', 'VolumeSource', fields, 'volumes', key);
    const claim = fields.persistentVolumeClaim as object | undefined;
    return [
      key,
      { readOnly, source: readOnly && claim ? { persistentVolumeClaim: { ...claim, readOnly } } : fields },
    ];
  });
  const plain = podObject(node.name, { name, volumes: Object.fromEntries(volumes) });
  tools.step({ action: `create the pod ${name}` });
  const pod = await node.cluster.create({ ...plain, spec: { ...plain.spec!, ...spec } });
  const container = (): Promise<NonNullable<ReturnType<KubeletNode['containerOf']>>> =>
    node.eventually(() => {
      const running = node.containerOf(pod);
      check(running, `the pod ${name} to start`, 'no running container');
      return running;
    });

  return guard.wrap<Pod>('the pod', {
    name,
    uid: pod.metadata.uid!,
    isRunning: () => node.containerOf(pod) !== undefined,
    started: () => container().then(() => {}),
    async folderOf(volume) {
      if (!Object.hasOwn(sources, volume)) guard.mistake(`folderOf: the pod has no volume '${volume}'`);
      const mount = (await container()).mounts.find((one) => one.containerPath === containerPathOf(volume));
      check(mount, `the container to get a mount of ${volume}`, 'none');
      const folder = resolveUnder(node.seenFromOutside(''), mount.hostPath);
      check(folder, `the container's volume at ${mount.hostPath}`, 'nothing there');
      return folder;
    },
    delete(options = {}) {
      const { force } = guard.checked('delete', z.strictObject({ force: z.boolean().optional() }), options);
      tools.step({ action: `delete the pod ${name}` });
      return force ? node.removePod(pod) : node.cluster.delete('Pod', name);
    },
    async gone() {
      const stored = await node.cluster.find('Pod', name);
      if (stored && !stored.metadata.deletionTimestamp) guard.mistake('gone: the pod has not been deleted');
      await node.eventually(async () =>
        check(await node.isGone(pod), `the pod ${name} to go`, 'that it is still terminating'),
      );
    },
  });
}

/** The names of its pods begin with `tag`. */
export function kubeletOf(node: KubeletNode, tag: string, inputs: ToolInputs): Kubelet {
  let pods = 0;
  return {
    ...machineOf(node.host, inputs),
    name: node.name,
    cluster: clusterOf(node.cluster, inputs),
    addPod: (options = {}) => addPod(node, `${tag}-${++pods}`, options, inputs),
    restart: (meanwhile = () => {}) => node.restart(inputs.tools, meanwhile),
    log: () => node.process.log.since(0),
  };
}
