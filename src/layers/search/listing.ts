/**
 * What a survey needs to know of one folder. It is kept while the folder's stamp and its ignore files stay the same,
 * so that a folder costs one `stat` from the second search on. Paths and names have one character a byte.
 */
import { setImmediate } from "node:timers/promises"
import { toText } from "../../domain/search/bytes.ts"
import { isSameStamp, isSettled, type Status, stampOf } from "../../domain/search/stamp.ts"
import { type Dirent, readFolder, statBytes } from "../../platform/quick-reads.ts"
import { LARGE_BYTES, mayBeLargeBinary } from "./binary.ts"
import { type Exclusion, excludeTheSame, isExcluded, type Rule, ruleNamesAmong } from "./ignore/rule.ts"

const MAX_CACHED_FOLDERS = 50_000
const ENTRIES_BETWEEN_PAUSES = 512
/** A file that was written this recently may still grow large. */
const GROWING_MS = 5000

export interface Entry {
  readonly name: string
  readonly kind: "file" | "folder" | "link"
  readonly excluded: boolean
}

export interface Listing {
  /** Folders, links and excluded files. The other files are left out, unless they were asked for. */
  readonly entries: ReadonlyArray<Entry>
  readonly fileCount: number
  /** Large files that are not excluded. Absent if sizes were not asked for. */
  readonly large: ReadonlyArray<string> | undefined
}

interface Cached extends Listing {
  readonly stamp: Status
  readonly ruleNames: ReadonlyArray<string>
  readonly rule: Exclusion | undefined
}

export type ListingCache = Map<string, Cached>

export interface Wanted {
  readonly sizes: boolean
  readonly allFiles: boolean
}

/** A folder that was looked at, but whose entries are not judged yet: that needs the rule inside it. */
export interface OpenFolder {
  readonly ruleNames: ReadonlyArray<string>
  readonly list: (rule: Rule | undefined, wanted: Wanted) => Listing | Promise<Listing>
}

const kindOf = (entry: Dirent): Entry["kind"] | undefined => {
  if (entry.isFile()) return "file"
  if (entry.isDirectory()) return "folder"
  return entry.isSymbolicLink() ? "link" : undefined
}

const judge = async (folder: string, found: ReadonlyArray<Dirent>, rule: Rule | undefined): Promise<Array<Entry>> => {
  const entries: Array<Entry> = []
  for (const entry of found) {
    const kind = kindOf(entry)
    if (!kind) continue
    const excluded = rule !== undefined && isExcluded(rule, toText(folder + entry.name), kind === "folder")
    if (entries.push({ name: entry.name, kind, excluded }) % ENTRIES_BETWEEN_PAUSES === 0) await setImmediate()
  }
  return entries
}

const isPlainFile = ({ kind, excluded }: Entry): boolean => kind === "file" && !excluded

const measure = async (
  folder: string,
  files: ReadonlyArray<Entry>,
): Promise<{ readonly large: ReadonlyArray<string>; readonly mayGrow: boolean }> => {
  const large: Array<string> = []
  let mayGrow = false
  for (const { name } of files) {
    const status = mayBeLargeBinary(name) && (await statBytes(folder + name))
    if (!status) continue
    if (status.size >= LARGE_BYTES) large.push(name)
    else mayGrow ||= Date.now() - status.mtimeMs < GROWING_MS
  }
  return { large, mayGrow }
}

const serves = (cached: Cached, rule: Rule | undefined, wanted: Wanted): boolean =>
  !wanted.allFiles && (!wanted.sizes || cached.large !== undefined) && excludeTheSame(cached.rule, rule)

/** `folder` is a real path that ends in a slash. Rejects with the system's error if it cannot be read. */
export const openFolder = async (folder: string, cache: ListingCache): Promise<OpenFolder> => {
  const now = Date.now()
  const status = await statBytes(folder)
  const known = cache.get(folder)
  const cached = known && status && isSameStamp(known.stamp, status) ? known : undefined
  const found = cached ? undefined : await readFolder(folder)
  const ruleNames = cached?.ruleNames ?? ruleNamesAmong(found ?? [])

  const read = async (rule: Rule | undefined, wanted: Wanted): Promise<Listing> => {
    const all = await judge(folder, found ?? (await readFolder(folder)), rule)
    const files = all.filter(isPlainFile)
    const sizes = wanted.sizes ? await measure(folder, files) : undefined
    const listing = {
      entries: all.filter((entry) => !isPlainFile(entry)),
      fileCount: files.length,
      large: sizes?.large,
    }
    if (status && isSettled(status, now) && !sizes?.mayGrow) {
      if (cache.size >= MAX_CACHED_FOLDERS) cache.clear()
      // The whole rule would keep old indexes in memory.
      const exclusion = rule && { files: rule.files, excludesAll: rule.excludesAll }
      cache.set(folder, { ...listing, stamp: stampOf(status), ruleNames, rule: exclusion })
    }
    return wanted.allFiles ? { ...listing, entries: all } : listing
  }
  return { ruleNames, list: (rule, wanted) => (cached && serves(cached, rule, wanted) ? cached : read(rule, wanted)) }
}
