/** From the lines and the text that a caller gives to a range in a file. */
import * as Either from "effect/Either"
import type * as Lsp from "vscode-languageserver-protocol"
import { skipSpace, skipSpaceBack } from "./lines.ts"
import { sourceLines } from "./name.ts"
import { offsetsIn, positionsIn } from "./text-edits.ts"

const NAMED_LINES = 10

interface Wanted {
  readonly line?: number | undefined
  readonly endLine?: number | undefined
  readonly text?: string | undefined
}

/** Lines are taken without the white space around them. The left side says why there is no such range. */
export const selectedRange = (
  source: string,
  { line, endLine = line, text }: Wanted,
): Either.Either<Lsp.Range, string> => {
  const lines = sourceLines(source)
  if (Math.max(line ?? 1, endLine ?? 1) > lines.length) return Either.left(`the file has only ${lines.length} lines.`)
  // Positions are the same for all line ends, and a caller's text may have others than the file.
  const whole = lines.join("\n")
  const offsetOf = offsetsIn(whole)
  const positionAt = positionsIn(whole)
  const between = (start: number, end: number): Either.Either<Lsp.Range> =>
    Either.right({ start: positionAt(start), end: positionAt(end) })
  const start = offsetOf({ line: (line ?? 1) - 1, character: 0 })
  const end = offsetOf({ line: (endLine ?? lines.length) - 1, character: Infinity })
  if (text === undefined) {
    if (line === undefined) return between(start, end)
    const first = Math.min(skipSpace(whole, start), end)
    return between(first, Math.max(first, skipSpaceBack(whole, end)))
  }

  const wanted = sourceLines(text).join("\n")
  const found: Array<number> = []
  for (
    let at = whole.indexOf(wanted, start);
    at !== -1 && at <= end && found.length <= NAMED_LINES;
    at = whole.indexOf(wanted, at + 1)
  ) {
    found.push(at)
  }
  const [first, second] = found
  if (first === undefined)
    return Either.left(`text is not in ${line === undefined ? "the file" : "those lines"}. Copy it exactly.`)
  if (second === undefined) return between(first, first + wanted.length)
  const named = found.slice(0, NAMED_LINES).map((at) => positionAt(at).line + 1)
  return Either.left(
    `text is there more than once (lines ${named.join(", ")}${found.length > NAMED_LINES ? ", …" : ""}). Pass line, or more text.`,
  )
}
