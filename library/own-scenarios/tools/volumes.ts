import type { Context } from '../../../suites/volumes/context.js';
import { LocalStorage } from '../../../suites/volumes/local/storage.js';
import { KEY_SECRET, rbdSource } from '../../../suites/volumes/rbd/cluster.js';
import { RbdImage } from '../../../suites/volumes/rbd/image.js';
import { newTag } from '../../../testbed/kubelet/node.js';
import type { StorageKubelet, VolumesTools } from '../../tools/kubelet.js';
import type { ToolFactory } from './common.js';
import { kubeletOf } from './node.js';

export const volumesTools: ToolFactory<Context, VolumesTools> = (context, inputs) => ({
  async startKubelet(...options: unknown[]) {
    const { guard } = inputs;
    if (options.length > 0) guard.mistake('startKubelet takes no options in this suite');
    const node = await context.ownNode();
    // Each volume takes its names from a tag, and its node from the context.
    const forVolume = (): Context => ({ ...context, tag: newTag(), sharedNode: () => Promise.resolve(node) });
    return guard.wrap<StorageKubelet>('the kubelet', {
      ...kubeletOf(node.kubelet, context.tag, inputs),
      async addLocalVolume() {
        const { volume, files } = await (await LocalStorage.create(forVolume(), 'on-host')).addFolder('dir');
        return guard.wrap('the volume', { source: volume.source, folder: files });
      },
      async addRbdImage() {
        const skip = (await context.lacksRbdPlugin()) ?? context.lacksDisks;
        if (skip) throw skip;
        const image = await RbdImage.create(forVolume());
        await node.kubelet.cluster.apply(KEY_SECRET);
        const source = { rbd: rbdSource(image.image.name, undefined, false) };
        return guard.wrap('the image', { source, isMapped: () => image.diskOn(node) !== undefined });
      },
    });
  },
});
