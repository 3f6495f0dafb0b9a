import { createHash } from 'node:crypto';
import type { Handlers } from '../../harness/grpc/service.js';
import type { ImageService } from '../../harness/protocol/generated/cri_pb.js';
import { nowInNanoseconds } from './clock.js';

interface Image {
  id: string;
  repoTags: string[];
  size: bigint;
}

/** Every image can be pulled, and none has any content. `folder` stands for the file system that holds them. */
export function imageHandlers(folder: string): Handlers<typeof ImageService> {
  const images = new Map<string, Image>();
  const find = (name = ''): Image | undefined =>
    [...images.values()].find(({ id, repoTags }) => id === name || repoTags.includes(name));
  return {
    listImages: () => ({ images: [...images.values()] }),
    imageStatus: ({ image }) => ({ image: find(image?.image) }),
    pullImage({ image }) {
      const name = image?.image ?? '';
      const id = `sha256:${createHash('sha256').update(name).digest('hex')}`;
      images.set(id, { id, repoTags: [name], size: 1n });
      return { imageRef: id };
    },
    removeImage({ image }) {
      images.delete(find(image?.image)?.id ?? '');
      return {};
    },
    imageFsInfo: () => ({
      imageFilesystems: [
        {
          timestamp: nowInNanoseconds(),
          fsId: { mountpoint: folder },
          usedBytes: { value: 0n },
          inodesUsed: { value: 0n },
        },
      ],
    }),
  };
}
