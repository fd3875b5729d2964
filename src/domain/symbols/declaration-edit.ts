/** Replacing, adding beside and deleting a declaration, so that the text around it keeps its shape. */
import * as Data from "effect/Data"
import * as Either from "effect/Either"
import { indentOf } from "../edit/reindent.ts"
import { plural } from "../text/clip.ts"
import { countLineBreaks } from "../text/line-breaks.ts"
import type { Work } from "../text/work.ts"
import { type Extent, isTerminator, startOfComments } from "./declaration.ts"
import { indentCode } from "./indent-code.ts"
import { beginsLine, endOfLine, restOfLine, type Span, skipSpace, skipSpaceBack, startOfLine } from "./lines.ts"
import { commentAt, countSyntaxErrors, nextCode, previousCode, type Source, withEdit } from "./syntax.ts"
import type { TextEdit } from "./text-edits.ts"

export const ACTIONS = ["replace", "add_before", "add_after", "delete"] as const
export type Action = (typeof ACTIONS)[number]

export class EditRefused extends Data.TaggedError("EditRefused")<{
  readonly reason: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return `nothing was changed: ${this.reason}`
  }
}

/** How a declaration, with the comments above it, lies among its lines. */
interface Layout {
  /** Where the comments begin, or else the declaration. */
  readonly start: number
  /** From the start of its first line to the end of its last. */
  readonly lines: Span
  readonly indent: string
  readonly beginsLine: boolean
  /** No code follows it on its last line. */
  readonly endsLine: boolean
  readonly blankLinesAbove: number
  readonly blankLinesBelow: number
}

const layoutOf = (source: Source, extent: Extent): Layout => {
  const { text } = source
  const start = startOfComments(source, extent)
  const lines = { start: startOfLine(text, start), end: endOfLine(text, extent.end) }
  const blankLines = (from: number, to: number): number => Math.max(0, countLineBreaks(text.slice(from, to)) - 1)
  // A comment that goes on to the next line must not be cut at the end of this one.
  const endsInComment = (commentAt(source, lines.end - 1)?.end ?? 0) > lines.end
  return {
    start,
    lines,
    indent: indentOf(restOfLine(text, lines.start)),
    beginsLine: beginsLine(text, start),
    endsLine: nextCode(source, extent.end) >= lines.end && !endsInComment,
    blankLinesAbove: blankLines(skipSpaceBack(text, lines.start), lines.start),
    blankLinesBelow: blankLines(lines.end, skipSpace(text, lines.end)),
  }
}

/** Removes whole lines. Of the blank lines around them, one side's remain. */
const lineDeletion = (text: string, { lines, indent, blankLinesAbove, blankLinesBelow }: Layout): Span => {
  const above = skipSpaceBack(text, lines.start)
  const below = skipSpace(text, lines.end)
  const nextLine = startOfLine(text, below)
  const isLast = below === text.length || below - nextLine < indent.length
  const isFirst = above === 0 || ":{(".includes(text[above - 1] ?? "")
  const removesBlanksAbove = !isFirst && (isLast || blankLinesAbove < blankLinesBelow)
  if (removesBlanksAbove) return { start: endOfLine(text, above), end: lines.end }
  const afterLineBreak = text.indexOf("\n", lines.end) + 1 || text.length
  return { start: lines.start, end: isLast ? afterLineBreak : nextLine }
}

const deletion = ({ text }: Source, extent: Extent, layout: Layout): TextEdit => {
  const { start, lines } = layout
  if (extent.fillsBlock) return { start, end: lines.end, text: "pass" }
  if (!layout.endsLine) return { start, end: skipSpace(text, extent.end), text: "" }
  if (!layout.beginsLine) return { start: skipSpaceBack(text, start), end: lines.end, text: "" }
  return { ...lineDeletion(text, layout), text: "" }
}

/** Where new code goes, and the white space that sets it apart from the declaration. */
interface Insertion extends Span {
  readonly before: string
  readonly after: string
  /** Other code follows directly, on the same line. */
  readonly codeFollows: boolean
}

const insertionFor = (text: string, extent: Extent, layout: Layout, action: Action, code: string): Insertion => {
  const { start, lines, indent, endsLine } = layout
  if (action === "replace")
    return { start: extent.start, end: extent.end, before: "", after: "", codeFollows: !endsLine }
  const isMultiline = code.includes("\n") || text.slice(extent.start, extent.end).includes("\n")
  const blankLines = Math.min(2, Math.max(layout.blankLinesAbove, layout.blankLinesBelow, isMultiline ? 1 : 0))
  const newLine = `\n${indent}`
  const gap = "\n".repeat(blankLines) + newLine
  if (action === "add_before") {
    return { start, end: start, before: "", after: layout.beginsLine ? gap : newLine, codeFollows: false }
  }
  const at = endsLine ? lines.end : extent.end
  return { start: at, end: at, before: endsLine ? gap : newLine, after: "", codeFollows: !endsLine }
}

/** Whether the code at `span` parses better with this terminator after it. */
function* terminatorHelps(draft: Source, span: Span, terminator: string): Work<boolean> {
  const closed = yield* withEdit(draft, { start: span.end, end: span.end, text: terminator })
  return countSyntaxErrors(closed, { ...span, end: span.end + 1 }) < countSyntaxErrors(draft, span)
}

/**
 * The old declaration's `;` or `,`, if the code cannot do without it: in a list, after a struct in C, or where it would
 * run on into the next statement. `draft` holds the code at `span`.
 */
function* neededTerminator(
  draft: Source,
  span: Span,
  terminator: string | undefined,
  isSeparator: boolean,
): Work<string> {
  const end = previousCode(draft, span.end)
  const last = draft.text[end - 1]
  if (!terminator || !isTerminator(terminator) || end <= span.start || isTerminator(last)) return ""
  if (isSeparator && (terminator === "," || last !== "}")) return terminator
  return (yield* terminatorHelps(draft, { ...span, end }, terminator)) ? terminator : ""
}

/** Whether the declaration ends a list with commas, and has none of its own. */
const endsList = (source: Source, { start, end }: Span): boolean =>
  source.text[previousCode(source, start) - 1] === "," &&
  source.text[nextCode(source, end)] === "}" &&
  !isTerminator(source.text[end - 1])

/** Without blank lines around it, and with line feeds alone. The file's line ends are put in when it is written. */
const normalized = (replacement: string): string => {
  const code = replacement.replaceAll("\r\n", "\n").trimEnd()
  return code.slice(startOfLine(code, skipSpace(code, 0)))
}

export function* declarationEdit(
  original: Source,
  extent: Extent,
  action: Action,
  replacement: string,
): Work<Either.Either<TextEdit, EditRefused>> {
  const layout = layoutOf(original, extent)
  if (action === "delete") return Either.right(deletion(original, extent, layout))

  const given = normalized(replacement)
  const insertion = insertionFor(original.text, extent, layout, action, given)
  const withGap = yield* withEdit(original, { ...insertion, text: insertion.before + insertion.after })
  const place = { start: insertion.start + insertion.before.length, end: insertion.start + insertion.before.length }
  const code = yield* indentCode(withGap, place, layout.indent, given)
  if (code === undefined) {
    const indent = plural(layout.indent.length, layout.indent.startsWith("\t") ? "tab" : "space")
    const reason = `the replacement cannot be indented, since it is not clear where its strings end. Check its quotes, or indent it yourself: with ${indent} before its first line, it is written as it is.`
    return Either.left(new EditRefused({ reason }))
  }

  // The line break keeps the code that follows out of a closing comment.
  const draft = yield* withEdit(withGap, { ...place, text: insertion.codeFollows ? `${code}\n` : code })
  const span = { start: place.start, end: place.start + code.length }
  const endsInComment = commentAt(draft, span.end - 1) !== undefined
  const needsNewLine = insertion.codeFollows && (endsInComment || !draft.parsed)
  const sameLine = insertion.codeFollows && !needsNewLine ? yield* withEdit(withGap, { ...place, text: code }) : draft
  const isLastOfList = endsList(original, extent)
  const needsComma = isLastOfList && action === "add_before"
  const oldTerminator = needsComma ? "," : original.text[extent.end - 1]
  const terminator = yield* neededTerminator(
    sameLine,
    span,
    oldTerminator,
    needsComma || extent.separator !== undefined,
  )
  if (terminator && endsInComment) {
    const reason = `the replacement needs "${terminator}" before its last comment. Add it.`
    return Either.left(new EditRefused({ reason }))
  }

  const text = insertion.before + code + terminator + (needsNewLine ? `\n${layout.indent}` : insertion.after)
  if (isLastOfList && action === "add_after") {
    return Either.right({
      start: extent.end,
      end: insertion.end,
      text: `,${original.text.slice(extent.end, insertion.start)}${text}`,
    })
  }
  const replacesComments = action === "replace" && commentAt(draft, span.start) !== undefined
  return Either.right({ start: replacesComments ? layout.start : insertion.start, end: insertion.end, text })
}
