import type { CommandOption, ImageName, Options } from '../arguments.js';
import type { Connection } from '../connection.js';
import type { RbdDriver } from '../driver.js';

export interface Invocation {
  /** What follows the command's name, and the image if it takes one. */
  words: string[];
  options: Options;
  /** Throws if none was named. */
  imageName(): ImageName;
  /** Names the image in the record of the call. `imageName` does so by itself. */
  concerns(image: ImageName): void;
  connect(): Promise<Connection>;
  driver: RbdDriver;
  /** Writes a progress line to the standard error, unless `--no-progress` was given. */
  progress(text: string): void;
}

export interface Command {
  /** The first is its full name. */
  names: [string, ...string[]];
  options: CommandOption[];
  /** Whether its first word names an image. Then it takes `--pool` and `--image` too. */
  takesImage?: true;
  /** How many other words it takes at most. */
  words?: number;
  /** Returns the standard output, or throws an `RbdFailure`. */
  run(invocation: Invocation): Promise<string | void> | string;
}
