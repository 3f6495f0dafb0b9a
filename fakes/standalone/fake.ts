import type { OptionSpecs, OptionValues } from '../../harness/options/spec.js';
import type { Exit } from '../../harness/process/launch.js';
import type { Steer } from '../steering/control.js';

/** Plain JSON. */
export interface FakeEvent {
  type: string;
}

/** What a fake gets in its process. */
export interface FakeTools<Event> {
  /** A private folder, removed afterwards with the mounts and loop devices that come from it. */
  folder: string;
  emit(event: Event): void;
  /** Runs `undo` when the fake stops, or when starting fails; last registered first. */
  defer(undo: () => unknown): void;
  /** Names a socket or a folder outside `folder`, to be removed even after a crash. */
  made(path: string): void;
  /** For a fake that takes calls. Its `ready` line then has to give the URL as `control`. */
  steer: Steer;
  /** Ends the fake as the program behind it has ended. */
  end(exit: Exit): void;
}

export type Behaviours = Record<'defects' | 'variations', Record<string, string>>;

/** A fake that can run on its own. Its module is light: `start` imports what does the work. */
export interface StandaloneFake<
  Specs extends OptionSpecs = OptionSpecs,
  Ready extends object = object,
  Event extends FakeEvent = FakeEvent,
> {
  summary: string;
  options: Specs;
  /** The names that `--defect` and `--variation` take. */
  behaviours?(): Promise<Behaviours>;
  /** Resolves once the fake can be used, with what a caller needs to reach it. */
  start(settings: OptionValues<Specs>, tools: FakeTools<Event>): Promise<Ready>;
}

export function defineFake<Specs extends OptionSpecs, Ready extends object, Event extends FakeEvent>(
  fake: StandaloneFake<Specs, Ready, Event>,
): StandaloneFake<Specs, Ready, Event> {
  return fake;
}
