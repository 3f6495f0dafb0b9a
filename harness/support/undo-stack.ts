/** Clean-up steps, run last first. One that throws does not stop the rest. */
export class UndoStack {
  readonly #steps: (() => unknown)[] = [];

  readonly defer = (undo: () => unknown): void => {
    this.#steps.push(undo);
  };

  /** Returns what the steps threw. */
  async unwind(): Promise<unknown[]> {
    const errors: unknown[] = [];
    for (let undo = this.#steps.pop(); undo; undo = this.#steps.pop()) {
      try {
        await undo();
      } catch (error) {
        errors.push(error);
      }
    }
    return errors;
  }
}
