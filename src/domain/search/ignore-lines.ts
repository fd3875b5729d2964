/** The lines of ignore files, read as ripgrep reads them. */
import { compileGlob, escapeGlob, type Matcher } from "../glob/glob.ts"

export interface IgnoreRule {
  readonly glob: string
  readonly negated: boolean
  readonly foldersOnly: boolean
  /** Whether the glob is for the path from the ignore file's folder. Otherwise it is for a name at any depth. */
  readonly anchored: boolean
  readonly matches: Matcher
}

export const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1)

const NOT_ASCII = /[^ -~]/
const asBytes = (text: string): string => Buffer.from(text).toString("latin1")

/** To git and ripgrep, `?` and a class stand for one byte, not one character. */
const compile = (glob: string): Matcher | string => {
  if (!/[?[]/.test(glob)) return compileGlob(glob)
  const matches = compileGlob(asBytes(glob))
  return typeof matches === "string" ? matches : (path) => matches(NOT_ASCII.test(path) ? asBytes(path) : path)
}

const parseLine = (line: string): ReadonlyArray<IgnoreRule> => {
  const trimmed = line.endsWith("\\ ") ? line : line.trimEnd()
  if (trimmed === "" || trimmed.startsWith("#")) return []
  const negated = trimmed.startsWith("!")
  const foldersOnly = trimmed.endsWith("/")
  const body = trimmed.slice(negated ? 1 : 0, foldersOnly ? -1 : undefined)
  const glob = body.replace(/^\//, "")
  const matches = compile(glob)
  return typeof matches === "string" ? [] : [{ glob, negated, foldersOnly, anchored: body.includes("/"), matches }]
}

export const parseIgnoreRules = (text: string): ReadonlyArray<IgnoreRule> =>
  text
    .replace(/^\uFEFF/, "")
    .split(/\r?\n/)
    .flatMap(parseLine)

/** The rule that decides about a path, which is relative to the ignore file's folder. */
export const decidingRule = (
  rules: ReadonlyArray<IgnoreRule>,
  path: string,
  isFolder: boolean,
): IgnoreRule | undefined => {
  const name = nameOf(path)
  return rules.findLast((rule) => (isFolder || !rule.foldersOnly) && rule.matches(rule.anchored ? path : name))
}

/** The line that says the same as `rule` from further up, where `prefix` leads to the rule's folder. */
export const rebased = (rule: IgnoreRule, prefix: string): string =>
  `${rule.negated ? "!" : ""}${rule.anchored ? `${escapeGlob(prefix)}/` : "**/"}${rule.glob}${rule.foldersOnly ? "/" : ""}`
