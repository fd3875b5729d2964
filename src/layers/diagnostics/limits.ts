/** The limits of checks. */
export const limits = {
  /** The wait for diagnostics after a change, which with the timer's lag stays within half a second. */
  recheckMs: 480,
  /** The part of that wait that may go to checking files before their first change. */
  baselineMs: 150,
  /** Other files that are checked after a change. */
  importers: 30,
  /** Changed files whose names are searched for, to find their importers. */
  searchedNames: 3,
  /** Files that one server checks at a time after a change. */
  parallelFiles: 4,
  /** Servers that one call starts at a time. */
  parallelServers: 2,
  /** How long the saved checks of a folder are kept after their last use. */
  savedMs: 10 * 60_000,
  /** Steps for which the problems before them are remembered. */
  pastChecks: 8,
  /** Changed files whose earlier text a second server is shown. */
  earlierTexts: 500,
} as const
