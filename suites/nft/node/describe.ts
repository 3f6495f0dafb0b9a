// A survey in words: its findings, its matrix, and what it took for granted.
import { hostPort } from '../../../harness/address.js';
import type { Table } from '../../../harness/model/report.js';
import type { Finding } from '../../../harness/model/result.js';
import { flagName } from '../../../harness/options/spec.js';
import type { End, Layout, Route, Slot } from './layout.js';
import { RANGE_OPTIONS } from './options.js';
import type { Survey, Trial } from './survey.js';

const NEEDED = { required: 'yes', advised: 'advised', optional: 'no' };

const portOf = ({ connection: { topic, protocol }, dialled }: Route): string =>
  topic === 'neighbour-discovery' ? 'ARP, NDP' : `${protocol.toUpperCase()} ${dialled.port}`;

export function findingOf({ route, loss, culprit }: Trial, { name: file }: Survey): Finding {
  const { connection, family, from, to } = route;
  const on = ({ device }: End): string => (device === 'lo' ? '' : ` on ${device}`);
  const what = `${connection.title} (${portOf(route)}, ${family})`;
  const { name = 'no rule that the trace shows', ...place } = culprit ?? {};
  const how = culprit
    ? `${loss} by ${name}`
    : `${loss}, but dropped by ${name}: a rule may send it elsewhere`;
  const way = `from ${from.address}${on(from)} to ${hostPort(to.address, connection.port)}${on(to)}`;
  return { file, ...place, message: `${what} is ${how}, ${way}`, key: what };
}

export function matrixOf({ name, families, trials }: Survey): Table {
  const rows = new Map<string, string[]>();
  for (const { route, loss, doubt } of trials) {
    const head = [route.connection.title, portOf(route), NEEDED[route.connection.need]];
    const row = rows.get(head.join()) ?? [...head, ...families.map(() => '-')];
    row[head.length + families.indexOf(route.family)] = loss ?? (doubt ? 'ok?' : 'ok');
    rows.set(head.join(), row);
  }
  const columns = ['connection', 'port', 'needed', ...families];
  return { title: `What gets through ${name}`, columns, rows: [...rows.values()], essential: true };
}

/** The option that says so, or else plain words. */
export function nameOfSlot(slot: Slot): string {
  const [role = ''] = slot.split(' ');
  const option = slot.includes(' ') ? RANGE_OPTIONS[role as keyof typeof RANGE_OPTIONS] : role;
  return option ? `--${flagName(option)}` : `the ${flagName(role).replace('-', ' ')} at`;
}

/** What was taken from the ruleset for these trials. */
export function assumptionsOf(trials: Trial[], layout: Layout): string[] {
  const values = new Map<string, Set<string>>();
  for (const slot of trials.flatMap(({ route }) => route.slots)) {
    const [name, { origin, text }] = [nameOfSlot(slot), layout[slot]];
    if (origin === 'ruleset') values.set(name, (values.get(name) ?? new Set<string>()).add(text));
  }
  return [...values].map(([name, texts]) => `${name} ${[...texts].join()}`);
}
