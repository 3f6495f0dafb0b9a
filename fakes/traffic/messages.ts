// What a peer and its agent tell each other.

export type Protocol = 'tcp' | 'udp';

export interface Endpoint {
  protocol: Protocol;
  address: string;
  port: number;
}

export interface Probe extends Endpoint {
  /** How many connections to make, each from a port of its own. The default is one. */
  count?: number;
  /** Source addresses, used in turn. The default is the kernel's choice. */
  from?: string[];
  /** A fixed source port, to send again on a UDP flow that the gateway already tracks. */
  fromPort?: number;
  /** How long each connection may wait for its answer. */
  timeoutMs: number;
  /** Starts no more connections after one that is lost. */
  stopAtLoss?: boolean;
}

/** Where a connection arrived, and the source address that it had there. */
export interface Arrival {
  address: string;
  port: number;
  source: string;
}

/** `lost` is `timeout`, or an error's code such as ECONNREFUSED. */
export type Answer =
  (Arrival & { lost?: undefined }) | ({ lost: string } & Partial<Record<keyof Arrival, undefined>>);

export type Order = { serve: Endpoint[] } | { send: Probe };
export type Request = Order & { id: number };
export type Reply = { id: number; answers?: Answer[]; error?: string };
