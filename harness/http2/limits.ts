/** What one connection may make the server hold. docs/http2.md says what happens beyond each. */
export const LIMITS = {
  /** A header list, decoded, as SETTINGS_MAX_HEADER_LIST_SIZE counts it. The encoded block has the same limit. */
  headerListBytes: 2 ** 20,
  framesInHeaderBlock: 1024,
  concurrentStreams: 4096,
  /** The bodies of all requests that have not ended yet. */
  unfinishedBodyBytes: 64 * 2 ** 20,
  /** Output that the client has not read. Beyond it, the server stops reading too. */
  unreadOutputBytes: 16 * 2 ** 20,
} as const;
