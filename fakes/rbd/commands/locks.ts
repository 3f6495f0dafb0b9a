import { wantsJson } from '../arguments.js';
import type { Lock } from '../cluster.js';
import { failed, invalid, RbdFailure } from '../failure.js';
import { json, lines, table } from '../output.js';
import type { Command } from './command.js';

const lockerOf = ({ holder }: Lock): string => `client.${holder.number}`;

function describe(locks: Lock[]): string {
  if (locks.length === 0) return '';
  const { tag } = locks[0]!;
  const kind = tag === undefined ? 'exclusive' : 'shared';
  const count = locks.length === 1 ? `is 1 ${kind} lock` : `are ${locks.length} ${kind} locks`;
  return (
    lines(`There ${count} on this image.`, ...(tag === undefined ? [] : [`Lock tag: ${tag}`])) +
    table([
      ['Locker', 'ID', 'Address'],
      ...locks.map((lock) => [lockerOf(lock), lock.id, lock.holder.address]),
    ])
  );
}

export const lockCommands: Command[] = [
  {
    names: ['lock list', 'lock ls'],
    options: ['format'],
    takesImage: true,
    async run({ options, imageName, connect }) {
      const [asJson, wanted] = [wantsJson(options), imageName()];
      const { locks } = (await connect()).openImage(wanted);
      if (!asJson) return describe(locks);
      return json(
        locks.map((lock) => ({ id: lock.id, locker: lockerOf(lock), address: lock.holder.address })),
      );
    },
  },
  {
    names: ['lock add'],
    options: ['shared'],
    takesImage: true,
    words: 1,
    async run({ words: [id], options: { shared: tag }, imageName, connect }) {
      const wanted = imageName();
      if (!id) throw invalid('lock id was not specified');
      const connection = await connect();
      const { locks } = connection.openImage(wanted);
      if (locks.some((lock) => tag === undefined || lock.tag !== tag)) {
        const detail = tag === undefined ? '' : ' with a different tag';
        throw new RbdFailure('EBUSY', `rbd: lock is already held by someone else${detail}`);
      }
      locks.push({ id, holder: connection.client, tag });
    },
  },
  {
    names: ['lock remove', 'lock rm'],
    options: [],
    takesImage: true,
    words: 2,
    async run({ words: [id, locker], imageName, connect }) {
      const wanted = imageName();
      if (!id) throw invalid('lock id was not specified');
      if (!locker) throw invalid('locker was not specified');
      const image = (await connect()).openImage(wanted);
      const what = 'releasing lock failed';
      if (image.keepsLocks) throw failed('EACCES', what);
      if (!/^(client|mon|osd|mds|mgr)\.\d+$/.test(locker)) throw failed('EINVAL', what);
      const index = image.locks.findIndex((lock) => lock.id === id && lockerOf(lock) === locker);
      if (index < 0) throw failed('ENOENT', what);
      image.locks.splice(index, 1);
    },
  },
];
