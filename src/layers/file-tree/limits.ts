export const limits = {
  sourceBytes: 8 * 2 ** 20,
  watchedEntries: 500_000,
  dependencyFolders: 4000,
  sliceMs: 4,
} as const
