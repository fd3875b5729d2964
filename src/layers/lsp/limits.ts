export const limits = {
  /** A server that nobody has used for this long is stopped. */
  idleMs: 10 * 60_000,
  /** The most processes. For another, the one unused for longest is stopped, or the call waits. */
  servers: 8,
  initializeMs: 5 * 60_000,
  /** How long a server has to exit by itself before it is signalled. */
  farewellMs: 1000,
  /** The wait for diagnostics after a change, which with the timer's lag stays within half a second. */
  recheckMs: 480,
  /** The part of that wait that may go to checking files before their first change. */
  baselineMs: 150,
  /** Other files that are checked after a change. */
  importers: 30,
  /** Changed files whose names are searched for, to find their importers. */
  searchedNames: 3,
  /** The silence after which the push of an unknown server counts as its last: at first, later, and at most. */
  firstQuietMs: 2000,
  quietMs: 1000,
  longestQuietMs: 10_000,
  /** How long rust-analyzer has to start a `cargo check`. It usually takes 50 ms. */
  checkStartMs: 5000,
  /** How long a TypeScript server has to push the errors of a tsconfig.json that it has loaded. */
  configPushMs: 250,
  stderrChars: 2000,
  openDocuments: 48,
  openedOnChange: 8,
  sourceBytes: 8 * 2 ** 20,
  /** Files that one server checks at a time. */
  parallelFiles: 4,
  /** Files for which we wait at a time, when a server pushes in stages. */
  parallelWaits: 32,
  parallelServers: 2,
  /** Symbols of one name in one answer. */
  symbols: 25,
  /** The share of a call's time spent waiting for a loading server. The rest is for a partial answer. */
  loadingShare: 0.75,
} as const
