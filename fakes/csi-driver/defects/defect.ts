// Ways to write a defect as a layer around the sound driver.
import { setTimeout as pause } from 'node:timers/promises';
import type { Endpoint } from '../../../harness/grpc/endpoint.js';
import { GrpcError, type Code } from '../../../harness/grpc/status.js';
import type { ReceivedRequest, Response, Rpc } from '../../../harness/protocol/csi.js';
import type { Layer } from '../guards.js';
import type { Mock } from '../mock.js';
import type { Variation } from '../variations.js';

export interface Defect {
  about: string;
  /** The variations under which it shows. */
  with?: Variation[];
  /** The defects of a family are one fault, each in another call. */
  family?: string;
  layer?: Layer;
  atStart?(mock: Mock, endpoint: Endpoint): unknown;
}

export type Defects = Record<string, Defect>;

type OneOrMore<Name> = Name | Name[];
type Next<Name extends Rpc> = () => Promise<Response<Name>>;

export function around<Name extends Rpc>(
  rpcs: OneOrMore<Name>,
  about: string,
  wrap: (request: ReceivedRequest<Name>, next: Next<Name>, mock: Mock, signal: AbortSignal) => unknown,
): Defect {
  const names: Rpc[] = [rpcs].flat() as Rpc[];
  return {
    about,
    layer: ({ rpc, request, mock, signal }, next) =>
      names.includes(rpc) ? wrap(request as ReceivedRequest<Name>, next as Next<Name>, mock, signal) : next(),
  };
}

/** Changes the request, or the driver's state, before the sound handler runs. */
export function before<Name extends Rpc>(
  rpcs: OneOrMore<Name>,
  about: string,
  change: (request: ReceivedRequest<Name>, mock: Mock) => unknown,
): Defect {
  return around(rpcs, about, async (request, next, mock) => {
    await change(request, mock);
    return next();
  });
}

/** Changes a successful reply, or the state after it. */
export function after<Name extends Rpc>(
  rpcs: OneOrMore<Name>,
  about: string,
  change: (reply: Response<Name>, request: ReceivedRequest<Name>, mock: Mock) => unknown,
): Defect {
  return around(rpcs, about, async (request, next, mock) => {
    const reply = await next();
    await change(reply, request, mock);
    return reply;
  });
}

/** Fails the call: always, or where `when` holds. */
export function fails<Name extends Rpc>(
  rpcs: OneOrMore<Name>,
  about: string,
  when: (request: ReceivedRequest<Name>, mock: Mock) => unknown = () => true,
  code: Code = 'INTERNAL',
): Defect {
  return before(rpcs, about, (request, mock) =>
    mock.refuse(when(request, mock), code, `this driver ${about}`),
  );
}

/** Answers OK and does nothing, where `when` holds. */
export function pretends<Name extends Rpc>(
  rpcs: OneOrMore<Name>,
  about: string,
  when: (request: ReceivedRequest<Name>, mock: Mock) => unknown,
): Defect {
  return around(rpcs, about, (request, next, mock) => (when(request, mock) ? {} : next()));
}

/** Puts something else in the place of one kind of refusal. */
export function instead<Name extends Rpc>(
  rpcs: OneOrMore<Name>,
  code: Code,
  about: string,
  replace: (error: GrpcError, request: ReceivedRequest<Name>, next: Next<Name>, mock: Mock) => unknown,
): Defect {
  return around(rpcs, about, (request, next, mock) =>
    next().catch((error: unknown) =>
      error instanceof GrpcError && error.code === code
        ? replace(error, request, next, mock)
        : Promise.reject(error),
    ),
  );
}

export const recoded =
  (code: Code) =>
  (error: GrpcError): never => {
    throw new GrpcError(code, error.message);
  };

export const under = (variation: Variation, defect: Defect): Defect => ({ ...defect, with: [variation] });

export function crash(): never {
  console.error('panic: runtime error: index out of range');
  process.exit(2);
}

/** Long enough for concurrent calls to meet, and for a kill to land, on a busy machine too. */
export const linger = (ms = 40): Promise<void> => pause(ms);
