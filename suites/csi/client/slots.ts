/** No scenario that runs beside others has more volumes attached at once. */
const ATTACHED_PER_SCENARIO = 2;

/** Shares out the node's attachment slots, so that scenarios side by side never fill it. */
export class Slots {
  #free = Infinity;
  readonly #waiting: (() => void)[] = [];

  limitTo(maxVolumes: number): void {
    if (maxVolumes > 0) this.#free = Math.max(1, Math.floor(maxVolumes / ATTACHED_PER_SCENARIO));
  }

  /** Waits for one scenario's share. */
  async take(): Promise<void> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
  }

  giveBack(): void {
    const next = this.#waiting.shift();
    if (next) next();
    else this.#free++;
  }
}
