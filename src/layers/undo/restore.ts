/** Carries out a plan to restore paths, as one change through Workspace. */
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import { ancestors } from "../../domain/path/ancestors.ts"
import { isWithin } from "../../domain/path/within.ts"
import type { PathChange, State } from "../../domain/undo/steps.ts"
import { lstatOf } from "../../platform/stat.ts"
import { type Change, ChangedByAnother, type Entry, type FileError, type Workspace } from "../../services/files.ts"

const OWNER_WRITES = 0o200
const OWNER_ALL = 0o700

const KINDS: Readonly<Record<State["kind"], Entry["kind"]>> = {
  absent: "missing",
  file: "file",
  link: "link",
  folder: "directory",
  uncovered: "special",
}

type CopyOf = (hash: string) => string

const changesFor = (entry: Entry, { before, after }: PathChange, copyOf: CopyOf): ReadonlyArray<Change> => {
  const clear: ReadonlyArray<Change> = before.kind === "absent" ? [] : [{ _tag: "Remove", entry, recursive: true }]
  switch (after.kind) {
    case "file": {
      const { mode, hash } = after
      const copy: Change = { _tag: "Copy", entry, source: copyOf(hash), mode }
      // A write through one hard link would change the others, which may be right as they are.
      if (before.kind !== "file" || lstatOf(entry.real)?.nlink !== 1) return [...clear, copy]
      if (before.hash === hash) return [{ _tag: "Chmod", entry, mode }]
      return entry.mode & OWNER_WRITES ? [copy] : [...clear, copy]
    }
    case "link":
      return [...clear, { _tag: "Link", entry, target: after.target }]
    case "folder": {
      // It stays open to its owner until it is filled.
      const mode = after.mode | OWNER_ALL
      return before.kind === "folder"
        ? [{ _tag: "Chmod", entry, mode }]
        : [...clear, { _tag: "MakeFolder", entry, mode }]
    }
    default:
      return clear
  }
}

const lastChangeFor = (entry: Entry, { after }: PathChange): ReadonlyArray<Change> =>
  after.kind === "folder" && (after.mode & OWNER_ALL) !== OWNER_ALL ? [{ _tag: "Chmod", entry, mode: after.mode }] : []

const isClosedToUs = (path: string): boolean => {
  const stats = lstatOf(path)
  return stats?.isDirectory() === true && stats.uid === process.geteuid?.() && (stats.mode & OWNER_ALL) !== OWNER_ALL
}

/** Our own read-only folders that the plan works in or removes, outermost first. */
const closedFolders = (root: string, planned: ReadonlyArray<PathChange>): ReadonlyArray<string> => {
  const paths = new Set(
    planned.flatMap(({ path, before }) => ancestors(path).concat(before.kind === "folder" ? path : [])),
  )
  return [...paths].filter((path) => path !== root && isWithin(root, path) && isClosedToUs(path)).sort()
}

export const applyRestore = (
  workspace: Workspace["Type"],
  planned: ReadonlyArray<PathChange>,
  copyOf: CopyOf,
): Effect.Effect<void, FileError> => {
  const isRemovedFolder = ({ before, after }: PathChange): boolean =>
    before.kind === "folder" && after.kind !== "folder"
  const removedFolders = new Set(planned.filter(isRemovedFolder).map(({ path }) => path))
  const changes = planned.filter(({ path }) => !removedFolders.has(dirname(path)))
  const closed = closedFolders(workspace.root, planned)
  const plannedPaths = new Set(planned.map(({ path }) => path))
  const paths = [...new Set([...changes.map(({ path }) => path), ...closed])]
  return workspace
    .change(
      paths.map((path) => ({ path, exact: true })),
      (entries) => {
        const pairs = changes.map((change, index) => [entries[index] as Entry, change] as const)
        const stale = pairs.find(([entry, { before }]) => entry.kind !== KINDS[before.kind])
        if (stale) return new ChangedByAnother({ path: stale[0].path })
        const first = pairs.flatMap(([entry, change]) => changesFor(entry, change, copyOf))
        const entryAt = new Map(paths.map((path, index) => [path, entries[index] as Entry]))
        const folders = closed.map((path) => entryAt.get(path) as Entry).filter(({ kind }) => kind === "directory")
        const open = folders.map((entry): Change => ({ _tag: "Chmod", entry, mode: entry.mode | OWNER_ALL }))
        const last = folders
          .filter(({ real }) => !plannedPaths.has(real))
          .map((entry): Change => ({ _tag: "Chmod", entry, mode: entry.mode }))
          .concat(pairs.flatMap(([entry, change]) => lastChangeFor(entry, change)))
          .sort((a, b) => b.entry.real.length - a.entry.real.length)
        return Effect.succeed({ changes: [...open, ...first, ...last] })
      },
    )
    .pipe(Effect.asVoid)
}
