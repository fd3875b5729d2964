/** Moves a caller's code to a declaration's indentation. Only white space before code moves: never a line of a string. */
import { indentOf } from "../edit/reindent.ts"
import type { Work } from "../text/work.ts"
import type { Span } from "./lines.ts"
import { commentAt, countSyntaxErrors, isInString, knowsStrings, type Source, withEdit } from "./syntax.ts"

interface Draft {
  readonly source: Source
  /** Where the code stands in it. */
  readonly span: Span
}

function* draftWith(source: Source, place: Span, lines: ReadonlyArray<string>): Work<Draft> {
  const text = lines.join("\n")
  const span = { start: place.start, end: place.start + text.length }
  return { source: yield* withEdit(source, { ...place, text }), span }
}

type LineKind = "fixed" | "comment" | "code"

/** A line is fixed if it is blank, begins inside a string, or continues the line above after a backslash. */
const kindsOf = ({ source, span }: Draft, lines: ReadonlyArray<string>): ReadonlyArray<LineKind> => {
  let next = span.start
  return lines.map((line, index) => {
    const start = next
    next += line.length + 1
    if (index === 0 || line.trim() === "") return "fixed"
    if (source.text[start - 2] === "\\" && !commentAt(source, start - 2)) return "fixed"
    if (isInString(source, start - 1)) return "fixed"
    return commentAt(source, start + indentOf(line).length) ? "comment" : "code"
  })
}

/**
 * The code to write at `place`, which comes after `indent` on its line. Where the strings are not known, the lines stay as
 * they are. In a language where indentation makes the blocks that would be wrong, so the result is undefined.
 */
export function* indentCode(source: Source, place: Span, indent: string, code: string): Work<string | undefined> {
  const ownIndent = indentOf(code)
  const given = code.slice(ownIndent.length).split("\n")
  if (given.length === 1 || ownIndent === indent) return given.join("\n")

  const move = (line: string): string => (line.startsWith(ownIndent) ? indent + line.slice(ownIndent.length) : line)
  const allMoved = given.map((line, index) => (index === 0 || line.trim() === "" ? line : move(line)))
  const draft = yield* draftWith(source, place, allMoved)
  if (!knowsStrings(draft.source, draft.span)) return source.language?.indentedBlocks ? undefined : given.join("\n")
  const kinds = kindsOf(draft, allMoved)

  // Text that was copied from its first word on already has the file's indentation on its other lines.
  const mayBeCopied = ownIndent === "" && given.every((line, i) => kinds[i] !== "code" || line.startsWith(indent))
  if (mayBeCopied && kinds.includes("code")) {
    const unmoved = yield* draftWith(source, place, given)
    const parsesAsWell = countSyntaxErrors(unmoved.source, unmoved.span) <= countSyntaxErrors(draft.source, draft.span)
    if (parsesAsWell) return given.join("\n")
  }
  return given.map((line, index) => (kinds[index] === "fixed" ? line : move(line))).join("\n")
}
