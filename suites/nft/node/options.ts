import { familyOf, ipBytes, isPrefix } from '../../../harness/address.js';
import { UsageError } from '../../../harness/model/outcomes.js';
import { choice, pairs, text, type OptionSpec, type OptionValues } from '../../../harness/options/spec.js';
import { didYouMean } from '../../../harness/support/nearest.js';

export const PORTS = {
  'api-server': 6443,
  'etcd-client': 2379,
  'etcd-peer': 2380,
  kubelet: 10250,
  'kube-proxy': 10256,
  'controller-manager': 10257,
  scheduler: 10259,
  dns: 53,
  /** It goes with the overlay's interface. */
  overlay: undefined,
};

export const DEVICE_NAME = /^\w[\w.-]{0,14}$/;

const isPort = (digits = ''): boolean => /^[1-9]\d*$/.test(digits) && Number(digits) <= 65535;

/** A text that `mistakeIn` has nothing against. Editors know only its rough `form`. */
function vetted(
  placeholder: string,
  help: string,
  form: RegExp,
  mistakeIn: (value: string) => string | false,
): OptionSpec<string> {
  return {
    ...text(placeholder, help),
    pattern: form.source,
    parse(value) {
      const mistake = mistakeIn(value);
      if (mistake) throw new UsageError(`'${value}' ${mistake}`);
      return value;
    },
  };
}

export const listedRanges = (value = ''): string[] => value.split(/[\s,]+/).filter(Boolean);

const ranges = (placeholder: string, help: string): OptionSpec<string> =>
  vetted(`${placeholder}[,${placeholder}]`, help, /^\s*([\da-fA-F]*:|\d+\.\d+\.\d+\.)/, (value) => {
    const parts = listedRanges(value);
    if (parts.length === 0 || !parts.every((part) => isPrefix(part) || ipBytes(part)))
      return 'is not an address or a CIDR, or one of each family with a comma between';
    return new Set(parts.map((part) => familyOf(part))).size < parts.length && 'has two of one family';
  });

const device = (help: string): OptionSpec<string> =>
  vetted(
    'NAME',
    help,
    DEVICE_NAME,
    (name) => (!DEVICE_NAME.test(name) || name === 'lo') && 'cannot be the name of such an interface',
  );

const portPairs = pairs(
  `another port (or none, to leave it out) for one of ${Object.keys(PORTS).join(', ')}`,
);

export const nodeOptions = {
  role: choice(
    ['control-plane', 'worker'],
    "load each FILE as such a node's firewall, and send the cluster's traffic",
  ),
  port: {
    ...portPairs,
    placeholder: 'NAME=PORT',
    pattern: `^(${Object.keys(PORTS).join('|')})=(\\d+|none)$`,
    parse(value, earlier) {
      const ports = portPairs.parse(value, earlier);
      for (const [name, port] of Object.entries(ports)) {
        if (!Object.hasOwn(PORTS, name))
          throw new UsageError(
            `'${name}' is not one of ${Object.keys(PORTS).join(', ')}.${didYouMean(name, Object.keys(PORTS))}`,
          );
        if (!isPort(port) && port !== 'none') throw new UsageError(`'${port}' is neither a port nor none`);
      }
      return ports;
    },
  } satisfies typeof portPairs,
  nodePortRange: vetted(
    'FIRST-LAST',
    'the range of node ports, or none (default: 30000-32767)',
    /^(\d+-\d+|none)$/,
    (value) => {
      const [, first, last] = /^(\d+)-(\d+)$/.exec(value) ?? [];
      const isRange = isPort(first) && isPort(last) && Number(first) <= Number(last);
      return !isRange && value !== 'none' && 'is not a range of ports, such as 30000-32767';
    },
  ),
  nodeIp: ranges('IP', "the node's own address"),
  nodeCidr: ranges('CIDR', "where the cluster's nodes are"),
  controlPlaneCidr: ranges('CIDR', 'where the control plane is (default: --node-cidr)'),
  clientCidr: ranges('CIDR', 'where the clients of node ports and the load balancers are'),
  resolver: ranges('IP', "the node's DNS server"),
  podCidr: ranges('CIDR', "the addresses of the cluster's pods"),
  serviceCidr: ranges('CIDR', "the addresses of the cluster's Services"),
  interface: device('the interface to the other nodes'),
  externalInterface: device('the interface to clients and to the resolver'),
  podInterface: device("the interface to the node's own pods"),
  overlayInterface: device('the interface to the pods of other nodes'),
};

/** The option that says where each part of the layout is. */
export const RANGE_OPTIONS = {
  node: 'nodeIp',
  controlPlane: 'controlPlaneCidr',
  worker: 'nodeCidr',
  client: 'clientCidr',
  loadBalancer: 'clientCidr',
  resolver: 'resolver',
  pods: 'podCidr',
  services: 'serviceCidr',
} as const;

export type NodeSettings = OptionValues<typeof nodeOptions>;
