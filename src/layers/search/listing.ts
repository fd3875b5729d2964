/**
 * What a survey needs to know of one folder. It is kept while the folder's stamp and its ignore files stay the same,
 * so that a folder costs one `stat` from the second search on.
 */
import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import { type BytePath, toText } from "../../domain/search/bytes.ts"
import type { FolderEntry, Status } from "../../platform/disk.ts"
import { nextTurn } from "../../services/call.ts"
import { type Exclusion, excludeTheSame, isExcluded, ruleNamesAmong } from "./ignore/rule.ts"
import { SearchCache, type Step } from "./needs.ts"
import { entriesOf, statusOf } from "./reads.ts"

export const FOLDERS_AT_ONCE = 16
export const ENTRIES_BETWEEN_PAUSES = 512
/** A binary file of this size is not even read: it could take long, and ripgrep holds a whole line in memory. */
export const LARGE_BYTES: number = 1024 * 1024
/** A file that was written this recently may still grow large. */
const GROWING_MS = 5000

/** Source files are text nearly always, so their size is not worth a system call. No result depends on this guess. */
const SOURCE_NAME = /\.(?:[cm]?[jt]sx?|[chs]|[ch]pp|cc|cs|go|java|kt|php|py|rb|rs|swift|css|html|md|ya?ml)$/

export const mayBeLargeBinary = (name: string): boolean => !SOURCE_NAME.test(name)

export interface Entry {
  readonly name: BytePath
  readonly kind: "file" | "folder" | "link"
  readonly isExcluded: boolean
}

interface Listing {
  /** Folders, links and excluded files. The other files are left out, unless they were asked for. */
  readonly entries: ReadonlyArray<Entry>
  readonly fileCount: number
  /** Large files that are not excluded. Absent if sizes were not asked for. */
  readonly large: ReadonlyArray<BytePath> | undefined
}

export interface CachedListing extends Listing, Exclusion {
  readonly ruleNames: ReadonlyArray<string>
}

/** A folder whose entries are not judged yet. That needs the rule inside it, which depends on `ruleNames`. */
interface OpenFolder {
  /** Real. It ends in a slash. */
  readonly path: BytePath
  readonly ruleNames: ReadonlyArray<string>
  readonly status: Status | undefined
  readonly stampedAt: number
  /** One of these two is set. */
  readonly cached: CachedListing | undefined
  readonly found: ReadonlyArray<FolderEntry> | undefined
}

const kindOf = (entry: FolderEntry): Entry["kind"] | undefined => {
  if (entry.isFile()) return "file"
  if (entry.isDirectory()) return "folder"
  return entry.isSymbolicLink() ? "link" : undefined
}

const judgeEntries = Effect.fnUntraced(function* (
  { path, found }: OpenFolder,
  rule: Exclusion,
): Step<Array<Entry>, PlatformError> {
  const entries: Array<Entry> = []
  for (const entry of found ?? (yield* entriesOf(path))) {
    const kind = kindOf(entry)
    if (!kind) continue
    entries.push({ name: entry.name, kind, isExcluded: isExcluded(rule, toText(path + entry.name), kind === "folder") })
    if (entries.length % ENTRIES_BETWEEN_PAUSES === 0) yield* nextTurn
  }
  return entries
})

const isPlainFile = ({ kind, isExcluded }: Entry): boolean => kind === "file" && !isExcluded

const findLargeFiles = Effect.fnUntraced(function* (folder: BytePath, files: ReadonlyArray<Entry>) {
  const large: Array<BytePath> = []
  let mayGrow = false
  for (const { name } of files) {
    const status = mayBeLargeBinary(name) && (yield* statusOf(folder + name))
    if (!status) continue
    if (status.size >= LARGE_BYTES) large.push(name)
    else mayGrow ||= Date.now() - status.mtimeMs < GROWING_MS
  }
  return { large, mayGrow }
})

export const openFolder = Effect.fnUntraced(function* (path: BytePath): Step<OpenFolder, PlatformError> {
  const stampedAt = Date.now()
  const status = yield* statusOf(path)
  const cached = status && (yield* SearchCache).listings.get(path, status)
  if (cached) return { path, status, stampedAt, cached, found: undefined, ruleNames: cached.ruleNames }
  const found = yield* entriesOf(path)
  return { path, status, stampedAt, cached, found, ruleNames: ruleNamesAmong(found) }
})

export const listFolder = Effect.fnUntraced(function* (
  folder: OpenFolder,
  rule: Exclusion,
  wanted: "all files" | "large files" | "no files",
): Step<Listing, PlatformError> {
  const { path, cached, status, ruleNames } = folder
  const holdsWanted = wanted === "no files" || (wanted === "large files" && cached?.large !== undefined)
  if (cached && holdsWanted && excludeTheSame(cached, rule)) return cached

  const all = yield* judgeEntries(folder, rule)
  const files = all.filter(isPlainFile)
  const sizes = wanted === "large files" ? yield* findLargeFiles(path, files) : undefined
  const listing = { entries: all.filter((entry) => !isPlainFile(entry)), fileCount: files.length, large: sizes?.large }
  if (status && !sizes?.mayGrow) {
    const { listings } = yield* SearchCache
    // The whole rule would keep old indexes in memory.
    listings.set(path, status, folder.stampedAt, { ...listing, ruleNames, files: rule.files, excluded: rule.excluded })
  }
  return wanted === "all files" ? { ...listing, entries: all } : listing
})
