// What can be said of a sequence without running it.
import { cutsShort, DEFAULT_MOMENT, makesSnapshot, makesVolume, without, type Step } from './steps.js';

export type Sequence = readonly Step[];

const MOST_CORES = 3;

const given = (...names: (string | undefined)[]): string[] => names.filter((name) => name !== undefined);

export const namesIn = ({ volume, source, other, snapshot }: Step): string[] =>
  given(volume, source, other, snapshot);

export const nameMadeBy = (step: Step): string | undefined =>
  makesVolume(step.do) ? step.volume : makesSnapshot(step.do) ? step.snapshot : undefined;

/** The names that exist as a sequence goes on, if the driver refuses nothing. */
export class Names {
  readonly volumes = new Set<string>();
  readonly snapshots = new Set<string>();
  readonly #formerVolumes = new Set<string>();
  readonly #formerSnapshots = new Set<string>();
  /** The volumes in each snapshot. */
  readonly #members = new Map<string, string[]>();

  /** Why the step makes no sense here, if it does not. */
  objection(step: Step): string | undefined {
    const made = nameMadeBy(step);
    const { volume, source, other, snapshot } = step;
    if (made !== undefined && (this.volumes.has(made) || this.snapshots.has(made)))
      return `${made} exists already`;
    if (other !== undefined && other === volume) return `${volume} is named twice`;
    const needed = given(
      makesVolume(step.do) ? undefined : volume,
      step.do === 'clone' ? source : undefined,
      other,
    );
    const lacking = needed.find(
      (name) => !(step.do === 'delete' ? this.#formerVolumes : this.volumes).has(name),
    );
    if (lacking !== undefined) return `there is no volume ${lacking} at this point`;
    const snapshots = step.do === 'delete-snapshot' ? this.#formerSnapshots : this.snapshots;
    if (snapshot === undefined || makesSnapshot(step.do)) return undefined;
    if (!snapshots.has(snapshot)) return `there is no snapshot ${snapshot} at this point`;
    const isMember = source === undefined || this.#members.get(snapshot)!.includes(source);
    return isMember ? undefined : `${snapshot} is no snapshot of ${source}`;
  }

  follow({ do: action, volume = '', snapshot = '', other }: Step): void {
    if (makesVolume(action)) for (const names of [this.volumes, this.#formerVolumes]) names.add(volume);
    if (makesSnapshot(action)) {
      for (const names of [this.snapshots, this.#formerSnapshots]) names.add(snapshot);
      this.#members.set(snapshot, given(volume, other));
    }
    if (action === 'delete') this.volumes.delete(volume);
    if (action === 'delete-snapshot') this.snapshots.delete(snapshot);
  }
}

/** Without the steps that have lost what they are about. */
export function pruned(sequence: Sequence): Step[] {
  const names = new Names();
  return sequence.filter((step) => {
    if (names.objection(step) !== undefined) return false;
    names.follow(step);
    return true;
  });
}

/** One step, after only those that make and fill what it is about. */
function coreOf(sequence: Sequence, last: Step): Step[] {
  const core = [without(last, 'alongside')];
  const unmade = new Set(namesIn(last).filter((name) => name !== nameMadeBy(last)));
  for (const step of sequence.slice(0, sequence.indexOf(last)).reverse()) {
    const made = nameMadeBy(step);
    if (made === undefined ? step.do !== 'write' || !unmade.has(step.volume!) : !unmade.delete(made))
      continue;
    for (const name of namesIn(step)) if (name !== made) unmade.add(name);
    core.unshift(without(step, 'fault', 'alongside'));
  }
  return pruned(core);
}

/** The short sequences most likely to fail as this one did: around its last step, and around its last faults. */
export function coresOf(sequence: Sequence): Step[][] {
  const suspects = sequence.filter((step) => step === sequence.at(-1) || cutsShort(step.fault?.kind));
  return suspects
    .slice(-MOST_CORES)
    .map((step) => coreOf(sequence, step))
    .filter(({ length }) => length < sequence.length)
    .reverse();
}

export function renamed(sequence: Sequence, rename: (name: string) => string): Step[] {
  return sequence.map((step) => {
    const copy = { ...step };
    for (const key of ['volume', 'source', 'other', 'snapshot'] as const)
      if (step[key] !== undefined) copy[key] = rename(step[key]);
    return copy;
  });
}

export const volumeName = (index: number): string => String.fromCharCode(65 + index);
export const snapshotName = (index: number): string => `S${index + 1}`;

/** With the names A, B… and S1, S2… in the order of their making. */
export function inNamingOrder(sequence: Sequence): Step[] {
  const made = (makes: typeof makesVolume): string[] => [
    ...new Set(given(...sequence.filter((step) => makes(step.do)).map(nameMadeBy))),
  ];
  const names = new Map([
    ...made(makesVolume).map((name, index) => [name, volumeName(index)] as const),
    ...made(makesSnapshot).map((name, index) => [name, snapshotName(index)] as const),
  ]);
  return renamed(sequence, (name) => names.get(name) ?? name);
}

/** What marks out a step, apart from the names and numbers in it. */
function traitsOf(step: Step): string[] {
  const { do: action, fault, type, readonly, otherNode } = step;
  if (action === 'restart') return ['kill'];
  const cut = fault && (fault.kind === 'kill' || fault.kind === 'repeat' ? fault.kind : 'overlap');
  return given(
    // Any step makes the calls that must come before its own, so these tell little.
    /^(create|attach|stage|publish|read|list)$/.test(action) ? undefined : action,
    cut && `${cut} ${action}`,
    cut === 'kill' ? cut : undefined,
    type,
    readonly ? 'readonly' : undefined,
    otherNode ? 'other node' : undefined,
  );
}

/** Whether a sequence has all that marks out a shrunk one, so that the same failure in it is no news. */
export function hasTraitsOf(sequence: Sequence, shrunk: Sequence): boolean {
  const traits = new Set(sequence.flatMap(traitsOf));
  return shrunk.flatMap(traitsOf).every((trait) => traits.has(trait));
}

/** How far each further try moves the moments of the faults, in percent of a call. */
const SHIFTS = [0, 0, -15, 15, 0, -30, 30, -45, 45];

/** The sequence for another try, since a busy or a different machine puts the critical moment elsewhere. */
export function withMomentsMoved(sequence: Sequence, tries: number): Sequence {
  const shift = SHIFTS[tries % SHIFTS.length]!;
  return sequence.map((step) => {
    const { fault } = step;
    if (!fault || shift === 0 || !cutsShort(fault.kind)) return step;
    return {
      ...step,
      fault: { ...fault, at: Math.max(0, Math.min(100, (fault.at ?? DEFAULT_MOMENT) + shift)) },
    };
  });
}
