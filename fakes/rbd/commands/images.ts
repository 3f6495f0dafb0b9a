import { badValue, sizeOf, wantsJson, type Options } from '../arguments.js';
import { DEFAULT_FEATURES, type Image } from '../cluster.js';
import { errorText, failed, invalid, RbdFailure } from '../failure.js';
import { json, lines, sizeText, timeText } from '../output.js';
import type { Command } from './command.js';

const ORDER = 22;
const OBJECT_BYTES = 2 ** ORDER;
const FEATURES = [...DEFAULT_FEATURES, 'journaling'];

function featuresOf(options: Options): string[] {
  const named = options['image-feature']?.flatMap((list) => list.split(',')).filter(Boolean);
  if (named?.some((feature) => !FEATURES.includes(feature))) throw badValue('image-feature');
  return named ? FEATURES.filter((feature) => named.includes(feature)) : DEFAULT_FEATURES;
}

function describe({ name, id, bytes, features, createdAt }: Image, asJson: boolean): string {
  const objects = Math.ceil(bytes / OBJECT_BYTES);
  const prefix = `rbd_data.${id}`;
  const times = ['create', 'access', 'modify'].map((event) => [`${event}_timestamp`, timeText(createdAt)]);
  if (asJson) {
    const layout = { size: bytes, objects, order: ORDER, object_size: OBJECT_BYTES, snapshot_count: 0 };
    const format = { block_name_prefix: prefix, format: 2, features, op_features: [], flags: [] };
    return json({ name, id, ...layout, ...format, ...Object.fromEntries(times) });
  }
  const facts = [
    `size ${sizeText(bytes)} in ${objects} objects`,
    `order ${ORDER} (${sizeText(OBJECT_BYTES)} objects)`,
    'snapshot_count: 0',
    `id: ${id}`,
    `block_name_prefix: ${prefix}`,
    'format: 2',
    `features: ${features.join(', ')}`,
    'op_features: ',
    'flags: ',
    ...times.map((time) => time.join(': ')),
  ];
  return lines(`rbd image '${name}':`, ...facts.map((fact) => `\t${fact}`));
}

export const imageCommands: Command[] = [
  {
    names: ['list', 'ls'],
    options: ['pool', 'format'],
    words: 1,
    async run({ words, options, connect }) {
      const asJson = wantsJson(options);
      const pool = words[0] ?? options.pool ?? 'rbd';
      try {
        const connection = await connect();
        connection.openPool(pool);
        const names = connection.ceph.imagesIn(pool).map(({ name }) => name);
        return asJson ? json(names.toSorted()) : lines(...names.toSorted());
      } catch (error) {
        if (error instanceof RbdFailure && error.cause !== 'usage')
          error.message += lines(`rbd: listing images failed: ${errorText(error.cause)}`);
        throw error;
      }
    },
  },
  {
    names: ['create'],
    options: ['size', 'image-format', 'image-feature'],
    takesImage: true,
    async run({ options, imageName, connect }) {
      if ((options['image-format'] ?? '2') !== '2') throw badValue('image-format');
      const features = featuresOf(options);
      const { pool, name } = imageName();
      const bytes = sizeOf(options);
      const connection = await connect();
      if (connection.findImage({ pool, name })) throw failed('EEXIST', 'create error');
      connection.ceph.createImage(pool, name, bytes, features);
    },
  },
  {
    names: ['info'],
    options: ['format'],
    takesImage: true,
    async run({ options, imageName, connect }) {
      const [asJson, wanted] = [wantsJson(options), imageName()];
      return describe((await connect()).openImage(wanted), asJson);
    },
  },
  {
    names: ['status'],
    options: ['format'],
    takesImage: true,
    async run({ options, imageName, connect }) {
      const [asJson, wanted] = [wantsJson(options), imageName()];
      const watchers = [...(await connect()).openImage(wanted).watchers];
      if (asJson)
        return json({
          watchers: watchers.map(({ address, number, cookie }) => ({ address, client: number, cookie })),
        });
      const listed = watchers.map(
        ({ address, number, cookie }) => `\twatcher=${address} client.${number} cookie=${cookie}`,
      );
      return listed.length > 0 ? lines('Watchers:', ...listed) : lines('Watchers: none');
    },
  },
  {
    names: ['resize'],
    options: ['size', 'allow-shrink', 'no-progress'],
    takesImage: true,
    async run({ options, imageName, connect, progress }) {
      const [wanted, bytes] = [imageName(), sizeOf(options)];
      const connection = await connect();
      const image = connection.openImage(wanted);
      if (bytes === image.bytes) throw invalid('new size is equal to original size ');
      if (bytes < image.bytes && !options['allow-shrink'])
        throw invalid('shrinking an image is only allowed with the --allow-shrink flag');
      connection.ceph.resize(image, bytes);
      progress('Resizing image: 100% complete...done.');
    },
  },
  {
    names: ['remove', 'rm'],
    options: ['no-progress'],
    takesImage: true,
    async run({ imageName, connect, progress }) {
      const wanted = imageName();
      const connection = await connect();
      const image = connection.findImage(wanted);
      const removable = image?.watchers.size === 0;
      progress(`Removing image: ${removable ? '100% complete...done.' : '0% complete...failed.'}`);
      if (!image) throw failed('ENOENT', 'delete error');
      if (removable) return connection.ceph.removeImage(image);
      throw new RbdFailure(
        'EBUSY',
        'rbd: error: image still has watchers',
        'This means the image is still open or the client using it crashed. ' +
          'Try again after closing/unmapping it or waiting 30s for the crashed client to timeout.',
      );
    },
  },
];
