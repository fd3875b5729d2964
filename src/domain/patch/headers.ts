/** Reads the lines of a unified diff that name a file and say what happens to it. */
import { type BadPatch, badLine, type Section } from "./model.ts"

const NOTHING = "/dev/null"
const MAX_HEADER_LENGTH = 20_000
const ESCAPES: Readonly<Record<string, string>> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" }
const QUOTED = /^"((?:[^"\\]|\\.)*)"/
const STAMP = /[\t ](\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(\.\d+)?(?: ([-+]\d\d):?(\d\d))?$/
const EXTENDED =
  /^(old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) (.*)$/s
const UNSUPPORTED_MODES: Readonly<Record<string, string>> = { "120000": "a symbolic link", "160000": "a submodule" }

export const unsupported = (kind: string): string =>
  `it changes ${kind}, which this tool does not do. Use git apply in bash.`

/** An octal escape is a byte of UTF-8, so the name is put together as bytes. */
const unquote = (text: string): string => {
  const inner = QUOTED.exec(text)?.[1]
  if (inner === undefined) return text
  const bytes = Buffer.from(inner)
    .toString("latin1")
    .replace(/\\([0-7]{1,3}|.)/g, (_, code: string) =>
      /^[0-7]/.test(code) ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    )
  return Buffer.from(bytes, "latin1").toString()
}

interface Side {
  readonly name: string
  readonly absent: boolean
}

const sideOf = (line: string): Side => {
  const text = line.slice(4).trim()
  const name = text.startsWith('"') ? unquote(text) : (text.replace(STAMP, "").split("\t")[0] as string).trimEnd()
  const [, day, time, fraction = "", hours = "+00", minutes = "00"] = STAMP.exec(text) ?? []
  // `diff -N` dates a file that does not exist at the epoch.
  return { name, absent: name === NOTHING || Date.parse(`${day}T${time}${fraction}${hours}:${minutes}`) === 0 }
}

const below = (name: string): string | undefined => /^(?!\.\.?\/)[^/]+\/(.+)$/s.exec(name)?.[1]

/** Equal names have no prefix. Names that differ only in their first folder do, whatever it is called. */
const withoutPrefixes = (old: string, fresh: string): readonly [string, string] => {
  if (old === fresh) return [old, fresh]
  const shared = below(old)
  if (shared !== undefined && shared === below(fresh)) return [shared, shared]
  const prefixed = (old === NOTHING || old.startsWith("a/")) && (fresh === NOTHING || fresh.startsWith("b/"))
  return prefixed ? [old.replace(/^a\//, ""), fresh.replace(/^b\//, "")] : [old, fresh]
}

/** Names may hold spaces, but the two are the same unless other lines give them, so the middle is tried first. */
const gitNames = (text: string): readonly [string, string] => {
  const middle = text.length >> 1
  const halves = withoutPrefixes(unquote(text.slice(0, middle)), unquote(text.slice(middle + 1)))
  if (text[middle] === " " && halves[0] === halves[1]) return halves
  const marked = text.search(/ "?b\//)
  const gap = QUOTED.exec(text)?.[0].length ?? (marked === -1 ? text.indexOf(" ") : marked)
  return gap === -1 ? ["", ""] : withoutPrefixes(unquote(text.slice(0, gap)), unquote(text.slice(gap + 1)))
}

export const isNamePair = (lines: ReadonlyArray<string>, at: number): boolean =>
  lines[at]?.startsWith("--- ") === true && lines[at + 1]?.startsWith("+++ ") === true

/** Whether a pair is surely a header, and not a removed `-- ` line before an added `++ ` line. */
export const namesOneFile = (lines: ReadonlyArray<string>, at: number): boolean => {
  if (!isNamePair(lines, at) || !lines[at + 2]?.startsWith("@@")) return false
  const [old, fresh] = lines.slice(at, at + 2).map((line) => sideOf(line.slice(0, MAX_HEADER_LENGTH))) as [Side, Side]
  return old.absent || fresh.absent || new Set(withoutPrefixes(old.name, fresh.name)).size === 1
}

const isCalled = (name: string, expected: string | undefined): boolean =>
  !expected || name === expected || name.endsWith(`/${expected}`)

/** In a diff, `~` is a folder like any other. */
const literal = (name: string): string => name.replace(/^~(?=\/|$)/, "./~")

/** The section that starts at `start`, without its hunks, and the index after its header. */
export const readHeader = (lines: ReadonlyArray<string>, start: number): readonly [Section, number] | BadPatch => {
  const git = (lines[start] as string).startsWith("diff --git ")
  const facts = new Map<string, string>()
  let at = git ? start + 1 : start
  for (; git; at++) {
    const [, key, value = ""] = EXTENDED.exec(lines[at] ?? "") ?? []
    if (key === undefined || facts.has(key)) break
    facts.set(key, value)
    const kind = /mode|^index/.test(key) && UNSUPPORTED_MODES[/(?:^| )(\d{6})$/.exec(value.trim())?.[1] ?? ""]
    if (kind) return badLine(lines, start, unsupported(kind))
  }
  if (
    lines
      .slice(start, at + 2)
      .some((line) => line.length > MAX_HEADER_LENGTH && /^(diff|---|\+\+\+|rename|copy) /.test(line))
  )
    return badLine(lines, start, "a file name is too long.")
  const listed = git ? gitNames((lines[start] as string).slice("diff --git ".length).trim()) : undefined
  const given = (end: string): string | undefined => {
    const name = facts.get(`rename ${end}`) ?? facts.get(`copy ${end}`)
    return name === undefined ? undefined : unquote(name)
  }
  const expected = [given("from") ?? listed?.[0] ?? "", given("to") ?? listed?.[1] ?? ""]
  const pair = isNamePair(lines, at) ? (lines.slice(at, at + 2).map(sideOf) as [Side, Side]) : undefined
  // A pair that names another file starts the next section, as after a bare rename.
  const sides = pair?.every(({ name, absent }, end) => absent || isCalled(name, expected[end])) ? pair : undefined
  const paired = sides && withoutPrefixes(sides[0].name, sides[1].name)
  const oneSided = paired?.includes(NOTHING) && listed?.[0] && listed[0] === listed[1]
  const [old, fresh] = (oneSided ? listed : (paired ?? listed)) as readonly [string, string]
  const mode = facts.get("new mode") ?? facts.get("new file mode")
  if (mode !== undefined && !/^(100)?[0-7]{3}$/.test(mode.trim()))
    return badLine(lines, start, "the mode must be 100644 or 100755.")
  const section: Section = {
    from: facts.has("new file mode") || sides?.[0].absent ? undefined : literal(given("from") ?? old),
    to: facts.has("deleted file mode") || sides?.[1].absent ? undefined : literal(given("to") ?? fresh),
    copy: facts.has("copy from"),
    executable: mode === undefined ? undefined : (Number.parseInt(mode, 8) & 0o100) !== 0,
    empty: /^(e69de29|473a0f4)/.test(facts.get("index") ?? ""),
    hunks: [],
  }
  const { from, to } = section
  if (from === undefined && to === undefined) return badLine(lines, start, "neither side names a file.")
  if (!git && from && to && from !== to) Object.assign(section, { from: to, fallback: from })
  return [section, sides ? at + 2 : at]
}
