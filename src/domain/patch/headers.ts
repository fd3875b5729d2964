/** Reads the lines of a unified diff that name a file and say what happens to it. */
import { parsePatch } from "diff"
import { escapeTilde } from "../path/forms.ts"
import { type BadPatch, badLine } from "./errors.ts"
import type { Lines, Section } from "./model.ts"

const DEV_NULL = "/dev/null"
const MAX_HEADER_LENGTH = 20_000
const QUOTED = /^"((?:[^"\\]|\\.)*)"/
const TIMESTAMP = /[\t ](\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(\.\d+)?(?: ([-+]\d\d):?(\d\d))?$/
const EXTENDED =
  /^(old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) (.*)$/s
/** With SHA-1, and with SHA-256. */
const EMPTY_FILE_HASH = /^(e69de29|473a0f4)/
const UNSUPPORTED_MODES: Readonly<Record<string, string>> = { "120000": "a symbolic link", "160000": "a submodule" }

export const unsupported = (kind: string): string =>
  `it changes ${kind}, which this tool does not do. Use git apply in bash.`

/** The library reads git's quoted names, but only as part of a header. */
const unquote = (text: string): string =>
  QUOTED.test(text) ? (parsePatch(`--- ${text}\n+++ ${text}`)[0]?.oldFileName ?? text) : text

/** The old name and the new. */
type Names = readonly [string, string]

/** A `---` or `+++` line. */
interface Side {
  readonly name: string
  readonly absent: boolean
}

type Sides = [Side, Side]

const sideOf = (line: string): Side => {
  const text = line.slice(4).trim()
  const name = text.startsWith('"') ? unquote(text) : (text.replace(TIMESTAMP, "").split("\t")[0] as string).trimEnd()
  const [, day, time, fraction = "", hours = "+00", minutes = "00"] = TIMESTAMP.exec(text) ?? []
  // `diff -N` dates a file that does not exist at the epoch.
  return { name, absent: name === DEV_NULL || Date.parse(`${day}T${time}${fraction}${hours}:${minutes}`) === 0 }
}

const withoutFirstFolder = (name: string): string | undefined => /^(?!\.\.?\/)[^/]+\/(.+)$/s.exec(name)?.[1]

/** Equal names have no prefix. Names that differ only in their first folder do, whatever it is called. */
const withoutPrefixes = (oldName: string, newName: string): Names => {
  if (oldName === newName) return [oldName, newName]
  const shared = withoutFirstFolder(oldName)
  if (shared !== undefined && shared === withoutFirstFolder(newName)) return [shared, shared]
  const prefixed =
    (oldName === DEV_NULL || oldName.startsWith("a/")) && (newName === DEV_NULL || newName.startsWith("b/"))
  return prefixed ? [oldName.replace(/^a\//, ""), newName.replace(/^b\//, "")] : [oldName, newName]
}

/** Names may hold spaces, but the two are the same unless other lines give them, so the middle is tried first. */
const gitNames = (text: string): Names => {
  const middle = text.length >> 1
  const halves = withoutPrefixes(unquote(text.slice(0, middle)), unquote(text.slice(middle + 1)))
  if (text[middle] === " " && halves[0] === halves[1]) return halves
  const marked = text.search(/ "?b\//)
  const gap = QUOTED.exec(text)?.[0].length ?? (marked === -1 ? text.indexOf(" ") : marked)
  return gap === -1 ? ["", ""] : withoutPrefixes(unquote(text.slice(0, gap)), unquote(text.slice(gap + 1)))
}

export const isNamePair = (lines: Lines, at: number): boolean =>
  lines[at]?.startsWith("--- ") === true && lines[at + 1]?.startsWith("+++ ") === true

/** Whether a pair is surely a header, and not a removed `-- ` line before an added `++ ` line. */
export const namesOneFile = (lines: Lines, at: number): boolean => {
  if (!isNamePair(lines, at) || !lines[at + 2]?.startsWith("@@")) return false
  const [oldName, newName] = lines.slice(at, at + 2).map((line) => sideOf(line.slice(0, MAX_HEADER_LENGTH))) as Sides
  return oldName.absent || newName.absent || new Set(withoutPrefixes(oldName.name, newName.name)).size === 1
}

const isCalled = (name: string, expected: string | undefined): boolean =>
  !expected || name === expected || name.endsWith(`/${expected}`)

/** git's extended header lines from `start` on, by their keys, such as `rename from`. */
const readExtended = (lines: Lines, start: number): ReadonlyMap<string, string> => {
  const fields = new Map<string, string>()
  for (;;) {
    const [, key, value = ""] = EXTENDED.exec(lines[start + fields.size] ?? "") ?? []
    if (key === undefined || fields.has(key)) return fields
    fields.set(key, value)
  }
}

const unsupportedKind = ([key, value]: readonly [string, string]): string | undefined => {
  const mode = /(?:^| )(\d{6})$/.exec(value.trim())?.[1]
  return mode && /mode|^index/.test(key) ? UNSUPPORTED_MODES[mode] : undefined
}

const hasLongName = (line: string): boolean =>
  line.length > MAX_HEADER_LENGTH && /^(diff|---|\+\+\+|rename|copy) /.test(line)

/** The `---` and `+++` lines at `at`. A pair that names another file starts the next section, as after a bare rename. */
const readPair = (lines: Lines, at: number, expected: Partial<Names>): Sides | undefined => {
  if (!isNamePair(lines, at)) return undefined
  const sides = lines.slice(at, at + 2).map(sideOf) as Sides
  return sides.every(({ name, absent }, end) => absent || isCalled(name, expected[end])) ? sides : undefined
}

/** The pair of lines decides. But next to /dev/null a prefix cannot be told from a folder, so git's line is better. */
const chooseNames = (sides: Sides | undefined, fromGit: Names | undefined): Names => {
  if (!sides) return fromGit as Names
  const fromPair = withoutPrefixes(sides[0].name, sides[1].name)
  return fromPair.includes(DEV_NULL) && fromGit?.[0] && fromGit[0] === fromGit[1] ? fromGit : fromPair
}

/** The section that starts at `start`, without its hunks, and the index after its header. */
export const readHeader = (lines: Lines, start: number): { section: Section; next: number } | BadPatch => {
  const first = lines[start] as string
  const isGit = first.startsWith("diff --git ")
  const fields = isGit ? readExtended(lines, start + 1) : new Map<string, string>()
  const pairAt = isGit ? start + 1 + fields.size : start
  const kind = [...fields].map(unsupportedKind).find(Boolean)
  if (kind) return badLine(lines, start, unsupported(kind))
  if (lines.slice(start, pairAt + 2).some(hasLongName)) return badLine(lines, start, "a file name is too long.")
  const mode = fields.get("new mode") ?? fields.get("new file mode")
  if (mode !== undefined && !/^(100)?[0-7]{3}$/.test(mode.trim()))
    return badLine(lines, start, "the mode must be 100644 or 100755.")

  const fromGit = isGit ? gitNames(first.slice("diff --git ".length).trim()) : undefined
  const moved = ["from", "to"].map((end) => fields.get(`rename ${end}`) ?? fields.get(`copy ${end}`))
  const [movedFrom, movedTo] = moved.map((name) => name && unquote(name))
  const sides = readPair(lines, pairAt, [movedFrom ?? fromGit?.[0], movedTo ?? fromGit?.[1]])
  const [oldName, newName] = chooseNames(sides, fromGit)
  const from = fields.has("new file mode") || sides?.[0].absent ? undefined : escapeTilde(movedFrom ?? oldName)
  const to = fields.has("deleted file mode") || sides?.[1].absent ? undefined : escapeTilde(movedTo ?? newName)
  if (from === undefined && to === undefined) return badLine(lines, start, "neither side names a file.")

  const meansOneFile = !isGit && from && to && from !== to
  const section: Section = {
    ...(meansOneFile ? { from: to, to, fallback: from } : { from, to }),
    copy: fields.has("copy from"),
    executable: mode === undefined ? undefined : (Number.parseInt(mode, 8) & 0o100) !== 0,
    empty: EMPTY_FILE_HASH.test(fields.get("index") ?? ""),
    hunks: [],
  }
  return { section, next: sides ? pairAt + 2 : pairAt }
}
