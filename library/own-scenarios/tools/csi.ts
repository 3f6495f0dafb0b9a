import type { DescMessage } from '@bufbuild/protobuf';
import { STATUS_NAMES } from '../../../harness/grpc/status.js';
import { zod } from '../../../harness/input/schema.js';
import { CSI_METHODS, CSI_RPCS, type Request, type Rpc } from '../../../harness/protocol/csi.js';
import { fieldOf, fromJsonForm, valueOf } from '../../../harness/protocol/json-form.js';
import { didYouMean } from '../../../harness/support/nearest.js';
import type { CsiContext } from '../../../suites/csi/context.js';
import { isAboutOneVolume } from '../../../suites/csi/explore/replay-answers.js';
import type { Usage } from '../../../suites/csi/fixtures/capability.js';
import { requestAbout } from '../../../suites/csi/fixtures/requests.js';
import type { Publication as Published, TestVolume } from '../../../suites/csi/fixtures/volume.js';
import { launched } from '../../../suites/csi/needs.js';
import type { CsiTools, Publication, Snapshot, Volume } from '../../tools/csi.js';
import { isProbe, type Guard } from '../guard.js';
import type { ToolFactory } from './common.js';

/** A reply of which only real fields can be read: a misspelt one would look like one that the driver left out. */
function guardedReply(guard: Guard, message: DescMessage, reply: unknown): unknown {
  if (Array.isArray(reply)) return reply.map((item) => guardedReply(guard, message, item));
  if (typeof reply !== 'object' || reply === null) return reply;
  return new Proxy(reply, {
    get(target, key) {
      const isField = message.fields.some(({ localName }) => localName === key);
      if (isProbe(key) || (!isField && key in target) || key === '$unknown') return Reflect.get(target, key);
      const field = guard.argument('in a reply', () => fieldOf(message, key, ''));
      const value = valueOf(target, field);
      return field.message && field.fieldKind !== 'map' ? guardedReply(guard, field.message, value) : value;
    },
  });
}

/** How a volume that is made with these fields has to be staged and published. */
function usageOf({ volumeCapabilities: [first] = [] }: Request<'CreateVolume'> = {}): Partial<Usage> {
  const { accessType, accessMode } = first ?? {};
  const mount = accessType?.case === 'mount' ? accessType.value : undefined;
  return {
    ...(accessType?.case && { type: accessType.case }),
    ...(accessMode?.mode && { mode: accessMode.mode }),
    ...(mount && { fsType: mount.fsType, mountFlags: mount.mountFlags, mountGroup: mount.volumeMountGroup }),
  };
}

export const csiTools: ToolFactory<CsiContext, CsiTools> = async (t, { guard, own }) => {
  await t.require(...(own.needs ?? []));
  const labels = new Set(['nothing']);

  const known = <Name extends Rpc>(rpc: Name): Name =>
    CSI_RPCS.includes(rpc)
      ? rpc
      : guard.mistake(`'${rpc}' is no CSI call.${didYouMean(String(rpc), CSI_RPCS)}`);
  const requestOf = <Name extends Rpc>(rpc: Name, given: unknown = {}): Request<Name> =>
    guard.argument(rpc, () => fromJsonForm(CSI_METHODS[known(rpc)].input, given)) as Request<Name>;
  /** Without changes, a call is a plain step, whose failure is that of the scenario which owns it. */
  const changesOf = <Name extends Rpc>(rpc: Name, given: unknown): Request<Name> | undefined =>
    given === undefined ? undefined : requestOf(rpc, given);

  function publicationOf(published: Published): Publication {
    const when = `at ${published.path}`;
    const inPlace = (name: string): Published =>
      published.volume.publications.has(published)
        ? published
        : guard.mistake(`${name}: the volume has been unpublished from that path`);
    return guard.wrap<Publication>('the publication', {
      path: published.path,
      write(label) {
        if (published.request.readonly && !published.volume.isReadOnly)
          guard.mistake('write: the volume is published read-only. Use mustRefuseWrites');
        labels.add(guard.checked('write', zod().string().min(1), label));
        return inPlace('write').write(label);
      },
      mustHold(label) {
        if (!labels.has(label))
          guard.mistake(`mustHold: nothing was written as '${label}'.${didYouMean(String(label), labels)}`);
        return inPlace('mustHold').mustHold(label, when);
      },
      mustRefuseWrites: () => inPlace('mustRefuseWrites').mustRefuseWrites(when),
      mustHaveSize: (bytes) => inPlace('mustHaveSize').mustHaveSize(BigInt(bytes), when),
      unpublish: () => published.unpublish(),
    });
  }

  async function copyOf(source: TestVolume, given: unknown, snapshotId?: string): Promise<Volume> {
    const changes = changesOf('CreateVolume', given);
    if (!changes) return volumeOf(await t.volumes.copyOf(source, snapshotId));
    const request = { ...t.volumes.copyRequest(source, snapshotId), ...changes };
    return volumeOf(await t.volumes.create(request, { ...source.usage, ...usageOf(changes) }));
  }

  function volumeOf(volume: TestVolume): Volume {
    return guard.wrap<Volume>('the volume', {
      id: volume.id,
      context: volume.info.volumeContext,
      capacityBytes: volume.info.capacityBytes,
      publish: async (changes) =>
        publicationOf(await volume.publish(changesOf('NodePublishVolume', changes))),
      release: () => volume.release(),
      async snapshot() {
        await t.require('CreateSnapshot');
        const { snapshotId: id } = await t.snapshots.of(volume);
        return guard.wrap<Snapshot>('the snapshot', {
          id,
          restore: (changes) => copyOf(volume, changes, id),
        });
      },
      async clone(changes) {
        await t.require('controller CLONE_VOLUME');
        return copyOf(volume, changes);
      },
      async request(rpc) {
        if (known(rpc) === 'CreateVolume') return { ...volume.request } as never;
        if (!isAboutOneVolume(rpc)) guard.mistake(`request: ${rpc} is not about one volume`);
        return (await requestAbout(t, rpc, volume)) as never;
      },
      delete: () => volume.delete(),
    });
  }

  return {
    async createVolume(given) {
      const changes = changesOf('CreateVolume', given);
      const usage = usageOf(changes);
      const barred = usage.type && t.volumes.barred(usage.type);
      if (barred) throw barred;
      return volumeOf(await t.volumes.create(changes, usage));
    },
    async ok(rpc, given) {
      const request = requestOf(rpc, given);
      await t.require(rpc);
      return guardedReply(guard, CSI_METHODS[rpc].output, await t.csi.ok(rpc, request)) as never;
    },
    async call(rpc, given, codes) {
      const request = requestOf(rpc, given);
      const codeList = zod().array(zod().enum(STATUS_NAMES)).min(1);
      const accepted =
        codes === undefined ? undefined : guard.checked('the codes of call', codeList, [codes].flat());
      if (accepted && !accepted.includes('UNIMPLEMENTED')) await t.require(rpc);
      const { code, message, messages } = await (accepted
        ? t.csi.expect(rpc, request, accepted)
        : t.csi.call(rpc, request));
      const replies = guardedReply(guard, CSI_METHODS[rpc].output, messages) as never;
      return guard.wrap('the answer', { code, message, replies });
    },
    async restartDriver() {
      if (!own.alone) guard.mistake('a scenario that restarts the driver needs alone: true');
      const skip = await launched(t);
      if (skip) throw skip;
      await t.csi.restartDriver();
    },
  };
};
