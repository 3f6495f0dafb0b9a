import { millisecondsOf } from '../../harness/options/units.js';

/** A command line as Go reads it. A flag that we do not know is accepted, since each release has others. */
export class Flags {
  readonly #values = new Map<string, string>();
  readonly #gates = new Map<string, boolean>();

  constructor(words: readonly string[]) {
    for (const [index, word] of words.entries()) {
      const [, name, value] = /^--?([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
      const next = words[index + 1];
      if (name === undefined) continue;
      this.#values.set(name, value ?? (next === undefined || /^-\D/.test(next) ? 'true' : next));
      for (const gate of name === 'feature-gates' ? this.text(name).split(',') : [])
        this.#gates.set(gate.split('=')[0]!.trim(), /=\s*t/i.test(gate));
    }
  }

  text(name: string, otherwise = ''): string {
    return this.#values.get(name) ?? otherwise;
  }

  isOn(name: string, otherwise = false): boolean {
    return /^(t|true|1)$/i.test(this.text(name, String(otherwise)));
  }

  number(name: string, otherwise: number): number {
    return Number(this.text(name, String(otherwise)));
  }

  milliseconds(name: string, otherwise: string): number {
    return millisecondsOf(this.text(name, otherwise));
  }

  gate(name: string, otherwise: boolean): boolean {
    return this.#gates.get(name) ?? otherwise;
  }

  /** The path of the driver's socket. */
  get csiAddress(): string {
    return this.text('csi-address', '/run/csi/socket').replace(/^unix:(\/\/)?/, '');
  }
}
