/** The lines of ignore files, read as ripgrep reads them. */
import * as Either from "effect/Either"
import { compileGlob, escapeGlob, type GlobSyntaxError, type Matcher } from "../glob/glob.ts"
import { toBytes } from "./bytes.ts"

export interface IgnoreRule {
  readonly glob: string
  readonly negated: boolean
  readonly foldersOnly: boolean
  /** Whether the glob is for the path from the ignore file's folder. Otherwise it is for a name at any depth. */
  readonly anchored: boolean
  readonly matches: Matcher
}

export const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1)

/** To git and ripgrep, `?` and a class stand for one byte, not one character. */
const compile = (glob: string): Either.Either<Matcher, GlobSyntaxError> => {
  if (!/[?[]/.test(glob)) return compileGlob(glob)
  return Either.map(compileGlob(toBytes(glob)), (matches) => (path) => matches(toBytes(path)))
}

const parseLine = (line: string): ReadonlyArray<IgnoreRule> => {
  const trimmed = line.endsWith("\\ ") ? line : line.trimEnd()
  if (trimmed === "" || trimmed.startsWith("#")) return []
  const negated = trimmed.startsWith("!")
  const foldersOnly = trimmed.endsWith("/")
  const body = trimmed.slice(negated ? 1 : 0, foldersOnly ? -1 : undefined)
  const glob = body.replace(/^\//, "")
  const compiled = compile(glob)
  if (Either.isLeft(compiled)) return []
  return [{ glob, negated, foldersOnly, anchored: body.includes("/"), matches: compiled.right }]
}

export const parseIgnoreRules = (text: string): ReadonlyArray<IgnoreRule> =>
  text
    .replace(/^\uFEFF/, "")
    .split(/\r?\n/)
    .flatMap(parseLine)

/** The line that says the same as `rule` from further up, where `prefix` leads to the rule's folder. */
export const rebased = (rule: IgnoreRule, prefix: string): string =>
  `${rule.negated ? "!" : ""}${rule.anchored ? `${escapeGlob(prefix)}/` : "**/"}${rule.glob}${rule.foldersOnly ? "/" : ""}`
