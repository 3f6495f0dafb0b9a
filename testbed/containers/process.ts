// The process and the files of a container, from its image and its manifest.
import { basename, dirname, join } from 'node:path';
import type { Container } from '../../fakes/cri/engine.js';
import { pathWithSystemTools } from '../../harness/process/run-command.js';
import { isWithin } from '../../harness/sandbox/mount-table.js';
import { locateCommand, pathsCalled, PROGRAM_FOLDER, withProgramInArgs } from './command.js';
import { lastPartOf } from './image-names.js';
import { STAND_IN_FILES, userOf, type Image } from './images.js';
import { MACHINE_ROOT, nodePathOf, type Machine } from './machine.js';
import type { Bind, Process } from './runtime-spec.js';

export interface ContainerPlan {
  process: Process;
  /** The node's path of the files below the container's own. */
  lower: string;
  binds: Bind[];
  /** What a command of the manifest, such as a probe's, is in this container. */
  commandFor(words: string[]): string[];
}

const USUAL_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

export function planContainer(container: Container, image: Image, machine: Machine): ContainerPlan {
  const { workingDir, imageRef } = container;
  const { command, args } =
    image.kind === 'archive' ? container : withProgramInArgs(container, image.program);
  const { runAsUser, runAsGroup } = container.linux?.securityContext ?? {};
  const own = userOf(image);
  const uid = Number(runAsUser?.value ?? own.uid);
  const user = { uid, gid: Number(runAsGroup?.value ?? (uid === own.uid ? own.gid : 0)) };
  const variables = container.envs.map(({ key, value }) => `${key}=${Buffer.from(value).toString()}`);
  const environment = (...first: string[]): string[] => [
    ...new Map([...first, ...variables].map((entry) => [entry.split('=')[0], entry])).values(),
  ];

  if (image.kind === 'archive') {
    const { Entrypoint, Cmd, Env, WorkingDir } = image.config;
    const words =
      command.length > 0
        ? [...command, ...args]
        : [...(Entrypoint ?? []), ...(args.length > 0 ? args : (Cmd ?? []))];
    const env = environment(`PATH=${USUAL_PATH}`, ...(Env ?? []));
    return {
      process: { ...user, args: words, env, cwd: workingDir || WorkingDir || '/' },
      lower: nodePathOf(image.folder),
      binds: [],
      commandFor: (probe) => probe,
    };
  }

  const { program } = image;
  const folder = dirname(program);
  // In its own place, a program finds the libraries and the data that lie around it.
  const isInPlace =
    uid === 0 &&
    machine.shows(folder) &&
    !container.mounts.some(({ containerPath }) => isWithin(containerPath, program));
  const reached = (path: string): string =>
    isInPlace || dirname(path) !== folder ? path : join(PROGRAM_FOLDER, basename(path));
  const commandFor = ([first, ...rest]: string[]): string[] => {
    const isMounted = container.mounts.some(({ containerPath }) => isWithin(containerPath, first ?? ''));
    return [isMounted ? first! : reached((first && locateCommand(first, program)) || program), ...rest];
  };
  const bound = (hostPath: string, containerPath: string): Bind => ({
    hostPath,
    containerPath,
    readonly: true,
  });
  const called = pathsCalled([...command, ...args], [basename(program), lastPartOf(imageRef)]);
  const standIn = image.kind === 'stand-in' ? Object.entries(STAND_IN_FILES) : [];
  return {
    process: {
      ...user,
      args: [...commandFor(command), ...args],
      env: environment(
        `PATH=${pathWithSystemTools()}:${USUAL_PATH}:${PROGRAM_FOLDER}`,
        `KUBEPROOF_IMAGE=${imageRef}`,
      ),
      cwd: workingDir || '/',
    },
    lower: MACHINE_ROOT,
    binds: [
      ...machine.otherMounts.map((path) => ({ hostPath: path, containerPath: path })),
      bound(nodePathOf(image.folder), PROGRAM_FOLDER),
      ...called.map((path) => bound(join(nodePathOf(image.folder), basename(program)), path)),
      ...standIn.map(([name, path]) => bound(nodePathOf(name), path)),
    ],
    commandFor,
  };
}
