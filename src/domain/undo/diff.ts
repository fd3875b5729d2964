/** The difference between two versions of one file, as git writes it. */
import { isUtf8 } from "node:buffer"
import { formatPatch, type StructuredPatchHunk, structuredPatch } from "diff"
import { isBinary } from "../text/binary.ts"

export interface Version {
  /** In git's form, such as 100644. */
  readonly mode: string
  readonly content: Buffer
  /** Of a file, as git names its blob. */
  readonly hash?: string
}

/** Comparing holds the main thread. Past this, the lines are shown as removed and added whole. */
const COMPARE_MS = 100

const compare = (old: string, updated: string): Array<StructuredPatchHunk> | undefined =>
  structuredPatch("", "", old, updated, "", "", { context: 3, timeout: COMPARE_MS })?.hunks

const signedLines = (sign: string, text: string): { readonly count: number; readonly lines: Array<string> } => {
  const lines = text.split("\n").map((line) => sign + line)
  const endsInNewline = lines.at(-1) === sign
  if (endsInNewline) return { count: lines.length - 1, lines: lines.slice(0, -1) }
  return { count: lines.length, lines: [...lines, "\\ No newline at end of file"] }
}

const replaceWhole = (old: string, updated: string): StructuredPatchHunk => {
  const [removed, added] = [signedLines("-", old), signedLines("+", updated)]
  const lines = removed.lines.concat(added.lines)
  return { oldStart: 1, oldLines: removed.count, newStart: 1, newLines: added.count, lines }
}

/** To git, one NUL makes a file binary. */
const isText = (content: Buffer): boolean => !content.includes(0) && !isBinary(content) && isUtf8(content)

const NO_BLOB = "0".repeat(40)

/** Without this line, git takes the header of a binary file for a part of the next file's. */
const indexLine = (old: Version | undefined, updated: Version | undefined): string =>
  `index ${old?.hash ?? NO_BLOB}..${updated?.hash ?? NO_BLOB}${old?.mode === updated?.mode ? ` ${old?.mode}` : ""}`

/** Ends in a newline. A version is undefined where there is no file. */
export const fileDiff = (path: string, old: Version | undefined, updated: Version | undefined): string => {
  // Git has no one entry for a file that became a link.
  if (old && updated && old.mode.slice(0, 2) !== updated.mode.slice(0, 2)) {
    return fileDiff(path, old, undefined) + fileDiff(path, undefined, updated)
  }
  const [from = Buffer.alloc(0), to = Buffer.alloc(0)] = [old?.content, updated?.content]
  const differs = !from.equals(to)
  const binary = differs && !(isText(from) && isText(to))
  const hunks = (a: string, b: string): Array<StructuredPatchHunk> => compare(a, b) ?? [replaceWhole(a, b)]
  const patch = formatPatch({
    isGit: true,
    isCreate: !old,
    isDelete: !updated,
    isBinary: binary,
    oldFileName: old ? `a/${path}` : "/dev/null",
    newFileName: updated ? `b/${path}` : "/dev/null",
    oldHeader: undefined,
    newHeader: undefined,
    ...(old && old.mode !== updated?.mode && { oldMode: old.mode }),
    ...(updated && updated.mode !== old?.mode && { newMode: updated.mode }),
    hunks: differs && !binary ? hunks(from.toString(), to.toString()) : [],
  })
  return binary ? patch.split("\n").toSpliced(-2, 0, indexLine(old, updated)).join("\n") : patch
}
