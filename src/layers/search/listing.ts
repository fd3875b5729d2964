/**
 * What a survey needs to know of one folder. It is kept while the folder's stamp and its ignore files stay the same,
 * so that a folder costs one `stat` from the second search on.
 */
import type { PlatformError } from "@effect/platform/Error"
import { type BytePath, toText } from "../../domain/search/bytes.ts"
import type { StampedCache } from "../../domain/search/stamped-cache.ts"
import type { Disk, FolderEntry, Status } from "../../platform/disk.ts"
import { nextTurn } from "../../services/call.ts"
import { type Exclusion, excludeTheSame, isExcluded, ruleNamesAmong } from "./ignore/rule.ts"
import type { Step } from "./needs.ts"
import { ENTRIES_BETWEEN_PAUSES } from "./walk.ts"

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

interface Wanted {
  readonly largeFiles: boolean
  readonly allFiles: boolean
}

/** Where listings come from. */
export interface ListingSources {
  readonly disk: Disk["Type"]
  readonly listings: StampedCache<CachedListing>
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

function* judgeEntries(path: BytePath, found: ReadonlyArray<FolderEntry>, rule: Exclusion): Step<Array<Entry>> {
  const entries: Array<Entry> = []
  for (const entry of found) {
    const kind = kindOf(entry)
    if (!kind) continue
    entries.push({ name: entry.name, kind, isExcluded: isExcluded(rule, toText(path + entry.name), kind === "folder") })
    if (entries.length % ENTRIES_BETWEEN_PAUSES === 0) yield* nextTurn
  }
  return entries
}

const isPlainFile = ({ kind, isExcluded }: Entry): boolean => kind === "file" && !isExcluded

function* findLargeFiles(disk: Disk["Type"], folder: BytePath, files: ReadonlyArray<Entry>) {
  const large: Array<BytePath> = []
  let mayGrow = false
  for (const { name } of files) {
    const status = mayBeLargeBinary(name) && (yield* disk.status(folder + name))
    if (!status) continue
    if (status.size >= LARGE_BYTES) large.push(name)
    else mayGrow ||= Date.now() - status.mtimeMs < GROWING_MS
  }
  return { large, mayGrow }
}

export function* openFolder({ disk, listings }: ListingSources, path: BytePath): Step<OpenFolder, PlatformError> {
  const stampedAt = Date.now()
  const status = yield* disk.status(path)
  const cached = status && listings.get(path, status)
  if (cached) return { path, status, stampedAt, cached, found: undefined, ruleNames: cached.ruleNames }
  const found = yield* disk.entries(path)
  return { path, status, stampedAt, cached, found, ruleNames: ruleNamesAmong(found) }
}

/** The cached listing, if it was made under the same rule and holds what is wanted. */
export const cachedListing = ({ cached }: OpenFolder, rule: Exclusion, wanted: Wanted): Listing | undefined => {
  const holdsWanted = !wanted.allFiles && (!wanted.largeFiles || cached?.large !== undefined)
  return cached && holdsWanted && excludeTheSame(cached, rule) ? cached : undefined
}

export function* listFolder(
  { disk, listings }: ListingSources,
  folder: OpenFolder,
  rule: Exclusion,
  wanted: Wanted,
): Step<Listing, PlatformError> {
  const { path, status, ruleNames } = folder
  const all = yield* judgeEntries(path, folder.found ?? (yield* disk.entries(path)), rule)
  const files = all.filter(isPlainFile)
  const sizes = wanted.largeFiles ? yield* findLargeFiles(disk, path, files) : undefined
  const listing = { entries: all.filter((entry) => !isPlainFile(entry)), fileCount: files.length, large: sizes?.large }
  if (status && !sizes?.mayGrow) {
    // The whole rule would keep old indexes in memory.
    listings.set(path, status, folder.stampedAt, { ...listing, ruleNames, files: rule.files, excluded: rule.excluded })
  }
  return wanted.allFiles ? { ...listing, entries: all } : listing
}
