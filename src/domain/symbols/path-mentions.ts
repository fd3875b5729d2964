/** Which places that hold the name of a file or folder may refer to it. It only rules out what certainly does not. */
import { basename, dirname, extname, resolve } from "node:path"
import { ancestors } from "../path/ancestors.ts"
import { isWithin } from "../path/within.ts"
import { wordIndexes } from "./name.ts"

interface Subject {
  /** The word that was searched for. */
  readonly name: string
  /** The file or folder. */
  readonly from: string
  /** All of the project's files. */
  readonly files: ReadonlyArray<string>
  readonly workdir: string
  /** If its language refers to a file only by a path, that language's extensions. The bare word is then no reference. */
  readonly pathExtensions: ReadonlyArray<string> | undefined
}

interface Line {
  readonly path: string
  readonly line: number
  readonly text: string
}

export interface PathMention extends Omit<Line, "text"> {
  readonly column?: number
  /** No path or qualifier leads to the name. */
  readonly isBare?: boolean
}

const PATH_CHARACTER = /[\p{L}\p{N}_$@~./-]/u
const QUOTES = ["'", '"', "`"]

const withoutExtension = (path: string): string => path.slice(0, path.length - extname(path).length)

/** The run of characters around a word that could be a path. */
const tokenAt = (text: string, index: number, length: number): { before: string; after: string; isQuoted: boolean } => {
  let [start, end] = [index, index + length]
  while (PATH_CHARACTER.test(text[start - 1] ?? "")) start--
  while (PATH_CHARACTER.test(text[end] ?? "")) end++
  const isQuoted = QUOTES.includes(text[start - 1] ?? "") && text[end] === text[start - 1]
  return { before: text.slice(start, index), after: text.slice(index + length, end), isQuoted }
}

/** A line that the search has cut before the name is given without a column. */
export const pathMentions = (
  { name, from, files, workdir, pathExtensions }: Subject,
  lines: ReadonlyArray<Line>,
): ReadonlyArray<PathMention> => {
  const existing = new Set(files.flatMap((path) => [withoutExtension(path), ...ancestors(path)]))
  const own = [from, withoutExtension(from), ...(basename(from).startsWith(name) ? [] : [dirname(from)])]

  const mayRefer = ({ path, text }: Line, index: number): boolean => {
    const { before, after, isQuoted } = tokenAt(text, index, name.length)
    // A path may start at its file or at the workspace.
    const targets = before.includes("/") ? [dirname(path), workdir].map((base) => resolve(base, before + name)) : []
    const target = targets.find((place) => existing.has(place))
    if (target && !own.some((place) => isWithin(place, target))) return false
    if (!pathExtensions) return true
    if (before.endsWith("-") || after.startsWith("-")) return false
    const hasExtension = after.split(".").some((part) => pathExtensions.includes(`.${part}`))
    return before.endsWith("/") || after.startsWith("/") || hasExtension || (isQuoted && before + after === "")
  }

  return lines.flatMap((found) => {
    const { path, line, text } = found
    const indexes = wordIndexes(text, name)
    if (indexes.length === 0) return [{ path, line }]
    return indexes
      .filter((index) => mayRefer(found, index))
      .map((index) => ({ path, line, column: index + 1, isBare: !PATH_CHARACTER.test(text[index - 1] ?? "") }))
  })
}
