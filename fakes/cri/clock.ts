/** The CRI's times are nanoseconds since 1970. */
export const nowInNanoseconds = (): bigint => BigInt(Date.now()) * 1_000_000n;
