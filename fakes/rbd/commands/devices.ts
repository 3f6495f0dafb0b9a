import { imageNameOf, wantsJson, type Options } from '../arguments.js';
import type { Mapping, RbdDriver } from '../driver.js';
import { failed, invalid } from '../failure.js';
import { json, lines, table } from '../output.js';
import type { Command } from './command.js';

const SYSFS_REFUSED = 'rbd: sysfs write failed';

const hasOption = ({ options = '' }: Options, ...names: string[]): boolean =>
  options.split(',').some((option) => names.includes(option));

function mappingOf(word: string | undefined, options: Options, driver: RbdDriver): Mapping {
  if (!word && !options.image) throw invalid('unmap requires either image name or device path');
  if (word?.startsWith('/')) {
    const mapping = driver.mappings.find(({ device }) => device === word);
    if (mapping) return mapping;
    throw failed('EINVAL', 'unmap failed', `rbd: '${word}' is not a block device`);
  }
  const { pool, name } = imageNameOf(word, options);
  const mapping = driver.mappings.find(({ image }) => image.pool === pool && image.name === name);
  if (mapping) return mapping;
  throw failed('EINVAL', 'unmap failed', `rbd: ${pool}/${name}: not a mapped image or snapshot`);
}

export const deviceCommands: Command[] = [
  {
    names: ['device map', 'map'],
    options: ['read-only', 'options'],
    takesImage: true,
    async run({ options, imageName, connect, driver }) {
      const wanted = imageName();
      const connection = await connect();
      const image = connection.ceph.image(wanted.pool, wanted.name);
      if (!image) throw failed('ENOENT', 'map failed', SYSFS_REFUSED);
      const readOnly = options['read-only'] === true || hasOption(options, 'ro', 'read_only');
      return lines((await driver.map(connection, image, readOnly)).device);
    },
  },
  {
    names: ['device unmap', 'unmap'],
    options: ['pool', 'image', 'options'],
    words: 1,
    async run({ words: [word], options, driver, concerns }) {
      const mapping = mappingOf(word, options, driver);
      concerns(mapping.image);
      if (!hasOption(options, 'force') && (await mapping.disk.isBusy()))
        throw failed('EBUSY', 'unmap failed', SYSFS_REFUSED);
      await driver.unmap(mapping);
    },
  },
  {
    names: ['device list', 'device ls', 'showmapped'],
    options: ['format'],
    run({ options, driver }) {
      const rows = driver.mappings.map(({ id, image: { pool, name }, device }) => ({
        id: `${id}`,
        pool,
        namespace: '',
        name,
        snap: '-',
        device,
      }));
      if (wantsJson(options)) return json(rows);
      const heading = ['id', 'pool', 'namespace', 'image', 'snap', 'device'];
      return rows.length > 0 ? table([heading, ...rows.map((row) => Object.values(row))]) : '';
    },
  },
];
