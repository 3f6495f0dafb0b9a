// Defects that show only when a particular call is cut short.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Mock } from '../mock.js';
import { findByName } from '../store.js';
import { wipe } from './data.js';
import { around, linger, type Defect, type Defects } from './defect.js';
import { abandonsCopy } from './reported.js';

/** How long the step takes that must not be cut short. */
const WINDOW_MS = 25;

/** What a defect keeps on disk beside the driver's state. */
export class Notes<Value> {
  constructor(private readonly topic: string) {}

  #file({ store }: Mock): string {
    return join(dirname(store.file), `${this.topic}.json`);
  }

  #read(mock: Mock): Record<string, Value> {
    return existsSync(this.#file(mock))
      ? (JSON.parse(readFileSync(this.#file(mock), 'utf8')) as Record<string, Value>)
      : {};
  }

  get(mock: Mock, key: string): Value | undefined {
    return this.#read(mock)[key];
  }

  set(mock: Mock, key: string, value: Value | undefined): void {
    writeFileSync(`${this.#file(mock)}.new`, JSON.stringify({ ...this.#read(mock), [key]: value }));
    renameSync(`${this.#file(mock)}.new`, this.#file(mock));
  }

  delete(mock: Mock, key: string): void {
    this.set(mock, key, undefined);
  }
}

/** Marks the time in which a call must not be killed. */
class Window {
  readonly #owners: Notes<string>;
  readonly #life = `${process.pid} ${performance.timeOrigin}`;

  constructor(topic: string) {
    this.#owners = new Notes(topic);
  }

  /** Whether an earlier life of the driver was killed in the window. */
  wasKilled(mock: Mock, key: string): boolean {
    return (this.#owners.get(mock, key) ?? this.#life) !== this.#life;
  }

  async pass(mock: Mock, key: string): Promise<void> {
    this.#owners.set(mock, key, this.#life);
    await linger(WINDOW_MS);
    this.#owners.delete(mock, key);
  }
}

function halfCopiedSnapshot(): Defect {
  const copying = new Window('copying');
  return around(
    'CreateSnapshot',
    'records a snapshot before its data is copied, and after a kill takes it for whole',
    async ({ name }, next, mock) => {
      const known = findByName(mock.store.snapshots, name);
      if (known && copying.wasKilled(mock, known.id)) wipe(mock, known.id);
      const reply = await next();
      if (!known) await copying.pass(mock, reply.snapshot!.snapshotId);
      return reply;
    },
  );
}

function cloneMadeTwice(): Defect {
  const naming = new Window('naming');
  return around(
    'CreateVolume',
    'gives a clone its name last, so that the retry after a kill makes another',
    async ({ name }, next, mock) => {
      const known = findByName(mock.store.volumes, name);
      if (known && naming.wasKilled(mock, known.id)) known.name = known.id;
      const reply = await next();
      if (!known && reply.volume!.contentSource?.type.case === 'volume')
        await naming.pass(mock, reply.volume!.volumeId);
      return reply;
    },
  );
}

function formatsAgain(): Defect {
  const probing = new Window('probing');
  return around(
    'NodeStageVolume',
    'takes a volume for unformatted if it was killed while it looked for a file system',
    async ({ volumeId }, next, mock) => {
      const volume = mock.store.volumes.get(volumeId);
      if (volume && probing.wasKilled(mock, volumeId)) wipe(mock, volumeId);
      if (volume && !volume.staged) await probing.pass(mock, volumeId);
      return next();
    },
  );
}

function leavesMount(): Defect {
  const unmounting = new Window('unmounting');
  return around(
    'NodeUnpublishVolume',
    'forgets a publication before it unmounts, so that the retry after a kill does nothing',
    async ({ volumeId, targetPath }, next, mock) => {
      const publications = mock.store.volumes.get(volumeId)?.publications;
      if (unmounting.wasKilled(mock, targetPath)) publications?.delete(targetPath);
      if (publications?.has(targetPath)) await unmounting.pass(mock, targetPath);
      return next();
    },
  );
}

function tearsJournal(): Defect {
  const writing = new Window('journal');
  return {
    ...around(
      'ControllerPublishVolume',
      'rewrites its journal of attachments in place, and cannot start with half of one',
      async (_, next, mock) => {
        await writing.pass(mock, 'attachments');
        return next();
      },
    ),
    atStart(mock) {
      if (writing.wasKilled(mock, 'attachments'))
        throw new Error('attachments.journal: unexpected end of file');
    },
  };
}

function keepsLock(): Defect {
  const locked = new Set<string>();
  return around(
    'NodeStageVolume',
    'keeps the lock of a volume whose staging was cancelled',
    async ({ volumeId }, next, mock, signal) => {
      mock.refuse(locked.has(volumeId), 'ABORTED', 'another operation is pending');
      await linger(WINDOW_MS);
      if (signal.aborted) locked.add(volumeId);
      return next();
    },
  );
}

export const crashDefects: Defects = {
  'killed-snapshot-is-half-copied': halfCopiedSnapshot(),
  'killed-clone-is-made-twice': cloneMadeTwice(),
  'killed-stage-formats-again': formatsAgain(),
  'killed-unpublish-leaves-mount': leavesMount(),
  'killed-attach-tears-journal': tearsJournal(),
  'cancelled-stage-keeps-lock': keepsLock(),
  'abandoned-restore-is-half-copied': abandonsCopy('restore', ['snapshot'], WINDOW_MS),
  'killed-delete-leaves-data': around(
    'DeleteVolume',
    'moves a volume to a bin before it erases it, and never looks there again',
    async ({ volumeId }, next, mock) => {
      if (!mock.store.volumes.has(volumeId)) return next();
      const reply = await next();
      const bin = join(dirname(mock.store.file), `deleted-${volumeId}`);
      mkdirSync(bin, { recursive: true });
      await linger(WINDOW_MS);
      rmSync(bin, { recursive: true, force: true });
      return reply;
    },
  ),
};
