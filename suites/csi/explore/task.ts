/** Work that goes on only when it is told to, up to its next pause. So several can share one driver. */
export class Task {
  spentMs = 0;
  isDone = false;
  #resume!: () => void;
  #turn?: { resolve(): void; reject(error: unknown): void };

  constructor(work: (task: Task) => Promise<void>) {
    this.pause()
      .then(() => work(this))
      .finally(() => (this.isDone = true))
      .then(
        () => this.#turn!.resolve(),
        (error: unknown) => this.#turn!.reject(error),
      );
  }

  pause(): Promise<void> {
    this.#turn?.resolve();
    return new Promise((resolve) => (this.#resume = resolve));
  }

  /** Throws what the work throws. */
  async advance(): Promise<void> {
    const start = performance.now();
    await new Promise<void>((resolve, reject) => {
      this.#turn = { resolve, reject };
      this.#resume();
    });
    this.spentMs += performance.now() - start;
  }
}
