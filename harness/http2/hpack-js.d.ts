// The parts of hpack.js that we use. It ships no types.
declare module 'hpack.js' {
  interface Decoder {
    push(bytes: Buffer): void;
    isEmpty(): boolean;
    decodeBit(): number;
    decodeInt(): number;
    decodeStr(): Buffer | number[];
  }

  interface Table {
    lookup(index: number): { name: string; value: string };
    add(name: string, value: string, nameSize: number, valueSize: number): void;
    updateSize(size: number): void;
  }

  const hpack: {
    decoder: { create(): Decoder };
    table: { create(options: { maxSize: number }): Table };
  };
  export default hpack;
}
