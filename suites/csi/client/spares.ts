// Volumes that a scenario has left off the node and in good order, for the next one.
import { inspect, isDeepStrictEqual } from 'node:util';
import type { Request, Response } from '../../../harness/protocol/csi.js';
import type { Volume } from '../../../harness/protocol/generated/csi_pb.js';
import type { Usage } from '../fixtures/capability.js';
import type { Exchange } from './exchange.js';

/**
 * What a scenario does to a volume, beyond attaching it, mounting it and writing data of its own to it. To `use up` is
 * to fill it and copy it, or to ask for its name again, and then to delete it. Any volume will do just to `delete`.
 */
export type Use = 'nothing' | 'expand' | 'modify' | 'use up' | 'delete';

export interface Spare {
  info: Volume;
  request: Request<'CreateVolume'>;
  expansions: number;
  isModified: boolean;
  /** A call may have changed it in a way that no scenario expects. */
  isSpoilt: boolean;
}

/** Up to this size a volume is expanded twice, since every backend has four times that. */
const SMALL_BYTES = 2n ** 31n;

/** The names that we give where the name is not what is tested. */
const PLAIN_NAME = /^(kubeproof-[\da-f]{12}|pvc-[\da-f-]{36})$/;

const wearOf = ({ expansions, isModified }: Spare): number => expansions + Number(isModified);

const typeOf = ({ request }: Pick<Spare, 'request'>): Usage['type'] | undefined =>
  request.volumeCapabilities?.[0]?.accessType?.case;

/** Each spare is compared many times. */
const gists = new WeakMap<object, string>();

/** A request as text, without its name and those of its claim. */
function gistOf(request: Request<'CreateVolume'>): string {
  if (gists.has(request)) return gists.get(request)!;
  const { parameters = {}, capacityRange } = request;
  const gist = {
    ...request,
    name: undefined,
    capacityRange: [capacityRange?.requiredBytes, capacityRange?.limitBytes ?? 0n],
    parameters: Object.entries(parameters).map(([key, value]) =>
      key.startsWith('csi.storage.k8s.io/') ? key : [key, value],
    ),
  };
  const text = inspect(gist, { sorted: true, depth: null, maxArrayLength: null, maxStringLength: null });
  gists.set(request, text);
  return text;
}

const isLike = ({ request }: Spare, wanted: Request<'CreateVolume'>): boolean =>
  gistOf(request) === gistOf(wanted);

export class Spares {
  /** By ID, whoever has them. */
  readonly #known = new Map<string, Spare>();
  /** The one that has waited longest comes first. */
  #idle: Spare[] = [];
  /** The first request for each access type. Later ones with other modes are rare. */
  readonly #usual = new Map<string | undefined, Request<'CreateVolume'>>();

  constructor(private readonly mayExpandTwice: boolean) {}

  /** Follows what calls do to the volumes. */
  see({ rpc, request, reply }: Exchange): void {
    const answer = reply?.broken ? undefined : reply;
    if (rpc === 'CreateVolume') return this.#seeCreation(request, answer?.messages[0]);
    const { volumeId = '', volumeCapability } = request as Request<'NodePublishVolume'>;
    const spare = this.#known.get(volumeId);
    if (!spare || /Validate|Get/.test(rpc)) return;
    const { case: type = typeOf(spare), value } = volumeCapability?.accessType ?? {};
    const setsGroup = value && 'volumeMountGroup' in value && value.volumeMountGroup;
    if (rpc === 'DeleteVolume') this.#known.delete(volumeId);
    else if (answer?.code !== 'OK') spare.isSpoilt ||= !answer && /Expand|Modify/.test(rpc);
    else if (type !== typeOf(spare) || setsGroup) spare.isSpoilt = true;
    else if (rpc === 'ControllerModifyVolume') spare.isModified = true;
    else if (rpc.includes('Expand')) this.#seeExpansion(spare, request, answer.messages[0]);
  }

  #seeCreation(sent: Request<'CreateVolume'>, reply?: object): void {
    const { secrets: _, ...request } = sent;
    const info = (reply as Response<'CreateVolume'> | undefined)?.volume;
    // A clone may keep its source from being deleted. A restored volume is kept only once its snapshot is gone.
    const isClone = request.volumeContentSource?.type?.case === 'volume';
    const isHuge = (request.capacityRange?.requiredBytes ?? 0n) > 2n ** 45n;
    if (!info || this.#known.has(info.volumeId) || isClone || isHuge || !PLAIN_NAME.test(request.name ?? ''))
      return;
    this.#known.set(info.volumeId, { info, request, expansions: 0, isModified: false, isSpoilt: false });
  }

  #seeExpansion(spare: Spare, { capacityRange }: Request<'NodeExpandVolume'>, reply?: object): void {
    const { capacityBytes } = reply as Response<'NodeExpandVolume'>;
    const size = capacityBytes || (capacityRange?.requiredBytes ?? 0n);
    if (size <= spare.info.capacityBytes) return;
    // Without a known size, the next scenario could not tell what to ask for.
    spare.isSpoilt ||= spare.info.capacityBytes <= 0n;
    spare.info = { ...spare.info, capacityBytes: size };
    spare.expansions++;
  }

  #bears(spare: Spare, use: Use, wanted: Request<'CreateVolume'>): boolean {
    if (use === 'delete')
      return isDeepStrictEqual(spare.request.volumeCapabilities, wanted.volumeCapabilities);
    if (!isLike(spare, wanted)) return false;
    if (use === 'expand')
      return spare.expansions <= Number(this.mayExpandTwice && spare.info.capacityBytes <= SMALL_BYTES);
    return use === 'modify' ? !spare.isModified : use === 'use up' || wearOf(spare) === 0;
  }

  /** One that stands for what `wanted` would make: the most worn that will do, so that the others stay as they are. */
  take(use: Use, wanted: Request<'CreateVolume'>): Spare | undefined {
    if (!this.#usual.has(typeOf({ request: wanted }))) this.#usual.set(typeOf({ request: wanted }), wanted);
    const oddness = (spare: Spare): number => (isLike(spare, wanted) ? wearOf(spare) : Infinity);
    const fitting = this.#idle.filter((spare) => this.#bears(spare, use, wanted));
    return this.#remove(fitting.sort((a, b) => oddness(a) - oddness(b) || 0).at(-1));
  }

  /** How many volumes are as `wanted` would make them, in use or not. */
  countLike(wanted: Request<'CreateVolume'>): number {
    return [...this.#known.values()].filter((spare) => this.#bears(spare, 'nothing', wanted)).length;
  }

  /** The one that is least likely to be missed. Only with `orAny` may that be one which most scenarios could use. */
  takeNeedless(orAny: boolean): Spare | undefined {
    const usual = [...this.#usual.values()];
    const unfitFor = (use: Use): Spare | undefined =>
      this.#idle.find((spare) => !usual.some((wanted) => this.#bears(spare, use, wanted)));
    return this.#remove(unfitFor('use up') ?? unfitFor('nothing') ?? (orAny ? this.#idle[0] : undefined));
  }

  isFit(volumeId = ''): boolean {
    return this.#known.get(volumeId)?.isSpoilt === false;
  }

  giveBack(volumeId: string): void {
    this.#idle.push(this.#known.get(volumeId)!);
  }

  clear(): void {
    this.#idle = [];
  }

  #remove(spare: Spare | undefined): Spare | undefined {
    this.#idle = this.#idle.filter((other) => other !== spare);
    return spare;
  }
}
