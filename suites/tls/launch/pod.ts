// A static Pod's manifest, as the kubelet starts it.
import { join } from 'node:path';
import { UsageError } from '../../../harness/model/outcomes.js';
import { listOf } from '../../../harness/support/records.js';
import { recordsIn, textOf, valueAt } from '../parsed.js';
import { followCommand, withEntrypoint } from './command.js';
import type { Launch } from './launch.js';

/** The container that is named like the program, or whose command or image is. */
export function containerOf(pod: unknown, program: string): Record<string, unknown> | undefined {
  const containers = recordsIn(valueAt(pod, 'spec', 'containers'));
  return (
    containers.find(({ name }) => name === program) ??
    containers.find(({ command, image }) =>
      [listOf(command)[0], textOf(image).split(/:[^/]*$/)[0]].some((path) =>
        `/${textOf(path)}`.endsWith(`/${program}`),
      ),
    )
  );
}

/** The manifest has to be read with its scalars as text. */
export function readPod(pod: unknown, program: string, launch: Launch): void {
  const container = containerOf(pod, program) ?? recordsIn(valueAt(pod, 'spec', 'containers'))[0];
  if (!container)
    return void launch.errors.push({ message: 'the kubelet finds no Pod with a container in it' });
  // A reference to a variable that is not defined before it stays as it is written.
  const expanded = (text: unknown): string =>
    launch
      .count(textOf(text))
      .replace(/\$\$|\$\(([\w.-]+)\)/g, (whole, name?: string) =>
        name === undefined
          ? '$'
          : launch.count(launch.variables.get(name) ?? (container.envFrom ? launch.fromNode(name) : whole)),
      );
  for (const { name, value, valueFrom } of recordsIn(container.env))
    launch.variables.set(textOf(name), valueFrom ? launch.fromNode(textOf(name)) : expanded(value));
  const volumes = new Map(recordsIn(valueAt(pod, 'spec', 'volumes')).map((volume) => [volume.name, volume]));
  launch.mounts = recordsIn(container.volumeMounts).map(({ name, mountPath, subPath }) => {
    if (!volumes.has(name))
      launch.errors.push({
        message: `the kubelet refuses the Pod: it mounts the volume '${textOf(name)}', which it does not define`,
      });
    const source = textOf(valueAt(volumes.get(name), 'hostPath', 'path'));
    return { path: textOf(mountPath), source: source ? join(source, textOf(subPath)) : undefined };
  });
  // A manifest with no volumes at all is taken for an excerpt.
  launch.seesOnlyMounts = launch.mounts.length > 0;
  launch.image = textOf(container.image);
  launch.workingFolder = textOf(container.workingDir);
  const words = withEntrypoint(
    [...listOf(container.command), ...listOf(container.args)].map(expanded),
    program,
  );
  if (!followCommand(words, program, launch))
    throw new UsageError(`its container runs ${words[0]}, in which no start of ${program} is found`);
}
