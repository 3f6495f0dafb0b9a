// What each part of the layout may be: what an option says, or else what the firewall names and what is usual.
import { FAMILIES, type Family } from '../../../harness/address.js';
import { UsageError } from '../../../harness/model/outcomes.js';
import { OVERLAYS } from './connections.js';
import type { Choice, DeviceRole, RangeRole, Slot } from './layout.js';
import type { Label, Mention, Mentions } from './mentions.js';
import { DEVICE_NAME, listedRanges, type RANGE_OPTIONS, type NodeSettings } from './options.js';
import { anyOf, contains, rangeOf, sizeOf, type Range } from './ranges.js';

/** The likeliest comes first. */
export type Choices = Record<Slot, Choice[]>;

const MOST_RANGES = 24;
const FEWEST_POD_ADDRESSES = { given: 16n, guessed: 1024n };

const POD_DEVICE = /^(cni|cali|lxc|cilium_(host|net)|kube-br|weave|cbr|antrea|ovn|pod|veth)/;
const OVERLAY_DEVICE = /^(flannel|vxlan|genev|tunl|cilium_(vxlan|geneve|wg)|wireguard\.cali|kube-ipip)/;
const FOREIGN_DEVICE = /^(lo$|docker|br-|virbr|vnet|lx[cd]br|podman|kube-ipvs|nodelocaldns|\d+$)/;
const VPN_DEVICE = /^(wg|tun|tap|tailscale|zt|nebula|vpn)/;

/** Each has a range for benchmarks, and one of AS112 for a firewall that drops what the internet does not route. */
const NEUTRAL = {
  cluster: '198.18.0.0/24 192.175.48.0/25 2001:2::/64 2620:4f:8000::/64',
  external: '198.18.1.0/24 192.175.48.128/25 2001:2:0:1::/64 2620:4f:8000:1::/64',
  pods: '10.244.0.0/16 fd00:10:244::/56',
  services: '10.96.0.0/12 fd00:10:96::/112',
};

const isPrivate = anyOf('10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7');

function deviceChoices(settings: NodeSettings, mentioned: string[]): Record<DeviceRole, Choice[]> {
  const example = (name: string): string =>
    name.endsWith('*')
      ? (Object.keys(OVERLAYS).find((known) => known.startsWith(name.slice(0, -1))) ?? name.replace('*', '0'))
      : name;
  const given = [
    settings.interface,
    settings.externalInterface,
    settings.podInterface,
    settings.overlayInterface,
  ];
  const names = [...new Set(mentioned.map(example))].filter(
    (name) => DEVICE_NAME.test(name) && !FOREIGN_DEVICE.test(name),
  );
  const named = (isOfKind: (name: string) => boolean): Choice[] =>
    names.filter(isOfKind).map((text) => ({ text, origin: 'ruleset', isDoubtful: VPN_DEVICE.test(text) }));
  const or = (choices: Choice[], ...usual: string[]): Choice[] =>
    choices.length > 0 ? choices : usual.map((text) => ({ text, origin: 'default' }));
  const option = (text: string | undefined): Choice[] | undefined =>
    text === undefined ? undefined : [{ text, origin: 'option' }];

  const isUplink = (name: string): boolean =>
    !POD_DEVICE.test(name) && !OVERLAY_DEVICE.test(name) && !given.slice(2).includes(name);
  const uplinks: Choice[] = [
    ...or(
      named((name) => isUplink(name) && !VPN_DEVICE.test(name)),
      'eth0',
    ),
    ...named((name) => isUplink(name) && VPN_DEVICE.test(name)),
    // A firewall may guard the public interface alone.
    { text: 'unnamed0', origin: 'default', isDoubtful: true },
  ];
  const isFree = (name: string): boolean => !given.includes(name);
  const pods = named((name) => POD_DEVICE.test(name) && isFree(name));
  const overlays = named((name) => OVERLAY_DEVICE.test(name) && isFree(name));
  return {
    interface: option(settings.interface) ?? uplinks,
    externalInterface: option(settings.externalInterface) ?? option(settings.interface) ?? uplinks,
    podInterface: option(settings.podInterface) ?? or(pods, 'cni0'),
    overlayInterface: option(settings.overlayInterface) ?? or(overlays, '', 'flannel.1'),
  };
}

function rangeChoices(settings: NodeSettings, all: Mention[], family: Family): Record<RangeRole, Choice[]> {
  const mentions = all.filter(({ range }) => range.family === family);
  const choice = (range: Range, origin: Choice['origin'], isDoubtful = false): Choice => ({
    text: range.text,
    range,
    origin,
    isDoubtful,
  });
  const listed = (texts: string | undefined, origin: Choice['origin']): Choice[] =>
    listedRanges(texts)
      .map((text) => choice(rangeOf(text)!, origin))
      .filter(({ range }) => range!.family === family);
  const given = (key: (typeof RANGE_OPTIONS)[keyof typeof RANGE_OPTIONS]): Choice[] =>
    listed(settings[key], 'option');
  const neutral = (key: keyof typeof NEUTRAL): Choice[] => listed(NEUTRAL[key], 'default');
  const chosen = (some: Mention[], isDoubtful: (range: Range) => boolean = () => false): Choice[] =>
    some.map(({ range }) => choice(range, 'ruleset', isDoubtful(range)));
  const labelled = (...wanted: Label[]): Mention[] =>
    wanted.flatMap((label) => mentions.filter(({ labels }) => labels.has(label)));
  const firstOf = (...lists: Choice[][]): Choice[] =>
    lists
      .find((list) => list.length > 0)!
      .toSorted((a, b) => Number(a.isDoubtful) - Number(b.isDoubtful))
      .slice(0, MOST_RANGES);

  const [podCidr] = given('podCidr');
  if (podCidr && sizeOf(podCidr.range!) < FEWEST_POD_ADDRESSES.given)
    throw new UsageError(`--pod-cidr: ${podCidr.text} is too small for the pods of two nodes`);
  const unlabelled = mentions.filter(
    ({ labels, range }) => labels.size === 0 && !(podCidr && contains(podCidr.range!, range)),
  );
  const hasRival = unlabelled.length + labelled('nodes', 'workers', 'controlPlane').length > 1;
  const unknown = chosen(unlabelled, (range) => hasRival || sizeOf(range) === 1n || !isPrivate(range));
  const anybody = chosen(
    [...unlabelled, ...labelled('nodes', 'workers', 'controlPlane', 'services')],
    () => true,
  );

  /** A firewall may list single machines of the range that the option gives. */
  const within = ([outer]: Choice[], ...wanted: Label[]): Choice[] =>
    outer
      ? [
          outer,
          ...chosen(
            [...labelled(...wanted), ...unlabelled].filter(({ range }) => contains(outer.range!, range)),
          ),
        ]
      : [];
  const nodes = (...wanted: Label[]): Choice[] => [
    ...firstOf(chosen(labelled(...wanted)), neutral('cluster')),
    ...unknown,
    ...chosen(labelled('clients'), () => true),
  ];
  const own = chosen(
    [...unlabelled, ...labelled('nodes', 'workers', 'controlPlane')].filter(
      ({ isDestination }) => isDestination,
    ),
  );
  const clients = firstOf(within(given('clientCidr'), 'clients'), [
    ...chosen(labelled('clients')),
    ...neutral('external'),
    ...anybody,
  ]);
  const servers = [
    ...neutral('external'),
    ...chosen([...unlabelled, ...labelled('nodes')].filter(({ isDestination }) => isDestination)),
  ];
  const isRoomy =
    (least: bigint) =>
    ({ range }: Mention): boolean =>
      sizeOf(range) >= least;
  return {
    node: firstOf(given('nodeIp'), within(given('nodeCidr'), 'nodes', 'workers', 'controlPlane'), [
      ...neutral('cluster'),
      ...own,
    ]),
    externalAddress: firstOf([...given('nodeIp'), ...neutral('external'), ...own]),
    controlPlane: firstOf(
      within(given('controlPlaneCidr'), 'controlPlane', 'nodes'),
      within(given('nodeCidr'), 'controlPlane', 'nodes'),
      nodes('controlPlane', 'nodes'),
    ),
    worker: firstOf(within(given('nodeCidr'), 'workers', 'nodes'), nodes('workers', 'nodes')),
    client: clients,
    loadBalancer: clients,
    stranger: neutral('external'),
    resolver: firstOf(given('resolver'), servers),
    internet: firstOf(servers),
    pods: firstOf(given('podCidr'), chosen(labelled('pods').filter(isRoomy(FEWEST_POD_ADDRESSES.given))), [
      ...neutral('pods'),
      ...chosen([...unlabelled, ...labelled('nodes')].filter(isRoomy(FEWEST_POD_ADDRESSES.guessed))),
    ]),
    services: firstOf(
      given('serviceCidr'),
      chosen(labelled('services').filter(isRoomy(FEWEST_POD_ADDRESSES.given))),
      neutral('services'),
    ),
  };
}

export function choicesOf(settings: NodeSettings, { devices, ranges }: Mentions): Choices {
  const byFamily = FAMILIES.flatMap((family) =>
    Object.entries(rangeChoices(settings, ranges, family)).map(([role, choices]) => [
      `${role} ${family}`,
      choices,
    ]),
  );
  return { ...deviceChoices(settings, devices), ...Object.fromEntries(byFamily) } as Choices;
}
