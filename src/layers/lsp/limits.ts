/** The limits of the pool and its sessions. */
export const limits = {
  /** A server that nobody has used for this long is stopped. */
  idleMs: 10 * 60_000,
  /** The most processes. For another, the one unused for longest is stopped, or the call waits. */
  servers: 8,
  initializeMs: 5 * 60_000,
  /** How long a server has to exit by itself before it is signalled. */
  shutdownMs: 1000,
  /** The silence after which the push of an unknown server counts as its last: at first, later, and at most. */
  firstQuietMs: 2000,
  quietMs: 1000,
  longestQuietMs: 10_000,
  /** How long rust-analyzer has to start a `cargo check`. It usually takes 50 ms. */
  checkStartMs: 5000,
  /** How long a TypeScript server has to push the errors of a tsconfig.json that it has loaded. */
  configPushMs: 250,
  openDocuments: 48,
  /** Changed files that are sent as edits, to a server that misses changes on disk. */
  openedOnChange: 8,
  sourceBytes: 8 * 2 ** 20,
  /** Files that one server checks at a time. */
  parallelFiles: 4,
  /** Files for which we wait at a time, when a server pushes in stages. */
  parallelWaits: 32,
} as const
