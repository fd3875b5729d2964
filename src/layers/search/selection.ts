/** Which files a caller's glob selects. It is matched here, because ripgrep's `--glob` would override ignore files. */
import { resolve } from "node:path"
import * as Either from "effect/Either"
import { BadGlob } from "../../services/search.ts"
import { compileGlob, type Matcher } from "../../text/glob.ts"
import { nameOf } from "../../text/ignore-rules.ts"

export interface Selection {
  /** Takes a path relative to the root of the search. */
  readonly matches: Matcher
  /** Globs that every selected name fits. As a ripgrep file type, they save opening the other files. */
  readonly names: ReadonlyArray<string>
  /** Globs, from the root, for folders and files that need no visit. */
  readonly pruned?: ReadonlyArray<string>
}

export const everything: Selection = { matches: () => true, names: [] }

/** What means the same in a file type's definition as it does here. */
const PLAIN_NAME = /^(?:[\w.*-]|\{[\w.*-]+(?:,[\w.*-]+)*\})+$/

const asNames = (globs: ReadonlyArray<string>): ReadonlyArray<string> =>
  globs.every((glob) => PLAIN_NAME.test(glob) && !glob.includes("**")) ? globs : []

/** Whatever departs from the plain start of a glob: for `ab/*`, that is `[!a]*`, `a[!b]*` and `ab?*`. */
const departures = (glob: string): ReadonlyArray<string> =>
  [...(/^[\w./-]{0,24}\//.exec(glob)?.[0] ?? "")].map(
    (next, at) => `${glob.slice(0, at)}${next === "/" ? "?" : `[!${next}]`}*`,
  )

const inEitherCase = (glob: string): string => glob.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`)

/** Letter case does not count, as it does not when a language server is chosen for a file. */
export const withExtensions = (extensions: ReadonlyArray<string> | undefined): Selection => {
  if (!extensions) return everything
  const endings = extensions.map((ending) => ending.toLowerCase())
  return {
    matches: (path) => endings.some((ending) => path.toLowerCase().endsWith(ending)),
    names: asNames(endings.map((ending) => `*${ending}`)).map(inEitherCase),
  }
}

/** A glob with no slash is for names at any depth. A leading `!` selects the other files. */
export const select = (given: string): Either.Either<Selection, BadGlob> => {
  const negated = given.startsWith("!")
  const body = negated ? given.slice(1) : given
  const glob = body.replace(/^(?:\.\/)+/, "").replace(/\/$/, "/**")
  const compiled = compileGlob(glob, true)
  if (typeof compiled === "string") return Either.left(new BadGlob({ glob: given, reason: compiled }))
  if (/[@+!]\(|\([^()]*\|/.test(given)) {
    return Either.left(new BadGlob({ glob: given, reason: "groups in parentheses are not supported" }))
  }
  const matches: Matcher = body.includes("/") ? compiled : (path) => compiled(nameOf(path))
  return Either.right(
    negated
      ? { matches: (path) => !matches(path), names: [] }
      : { matches, names: asNames([nameOf(glob)]), pruned: departures(glob) },
  )
}

/** Turns a glob that is absolute, or that climbs with `..`, into a folder and a glob below that folder. */
export const anchor = (folder: string, glob: string): { readonly path: string; readonly glob: string } => {
  if (!glob.startsWith("/") && !glob.startsWith("../")) return { path: folder, glob }
  if (glob.startsWith(`${folder}/`)) return { path: folder, glob: `.${glob.slice(folder.length)}` }
  const fixed = /^[^*?[{\\]*\//.exec(glob)?.[0] ?? ""
  return { path: resolve(folder, fixed), glob: `./${glob.slice(fixed.length) || "**"}` }
}
