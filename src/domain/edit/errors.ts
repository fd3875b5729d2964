/** Why an edit is refused, and what the caller can do about it. */
import * as Data from "effect/Data"
import { MAX_FILE_BYTES } from "../files/entry.ts"

export const MAX_REPLACEMENTS = 500_000
/** Matches of text that should be unique are counted up to here. */
export const MAX_COUNTED = 10_000

export const NOT_UTF8 =
  " The file is not UTF-8, so only its ASCII can be matched. Pass its encoding to view and edit, such as encoding=shift_jis or latin1."

export const explainLookalike = (difference: string): string =>
  ` The text is there, but with characters that only look the same: ${difference}. Copy them exactly.`

export const showNearest = (lines: ReadonlyArray<string>): string | undefined =>
  lines.length > 0 ? `The nearest lines are:\n${lines.join("\n")}` : undefined

export type EditProblem =
  | { readonly _tag: "NoMatch"; readonly hint: string; readonly nearest: ReadonlyArray<string> }
  | {
      readonly _tag: "Ambiguous"
      readonly count: number
      readonly lines: Array<number>
      readonly ignoresSpace: boolean
    }
  | { readonly _tag: "Identical" | "EmptyOld" | "TooMany" | "TooLarge" | "TooCostly" }

const explain = ({ problem, path, needsEncoding }: EditRefused): string => {
  switch (problem._tag) {
    case "NoMatch": {
      const next = showNearest(problem.nearest) ?? "View the file, and copy the text without line numbers."
      return `old_string not found in ${path}.${needsEncoding ? NOT_UTF8 : ""}${problem.hint} ${next}`
    }
    case "Ambiguous": {
      const { count, lines, ignoresSpace } = problem
      const more = count > lines.length ? ", …" : ""
      const stopped = count >= MAX_COUNTED ? " (counting stopped there)" : ""
      const places = `at lines ${lines.join(", ")}${more}${stopped}`
      return ignoresSpace
        ? `old_string has ${count} matches in ${path} that differ in white space, ${places}, and no exact one. Copy the text exactly, with lines around it.`
        : `old_string has ${count} matches in ${path}, ${places}. Add surrounding lines to make it unique, or set replace_all=true.`
    }
    case "Identical":
      return "old_string and new_string are identical. Put the changed text in new_string."
    case "EmptyOld":
      return `old_string is empty, which creates a file, but ${path} already exists. Quote the text to replace, or use write.`
    case "TooMany":
      return `old_string has more than ${MAX_REPLACEMENTS} matches, the limit for one edit. Use sed in bash.`
    case "TooLarge":
      return `the result would be over ${MAX_FILE_BYTES / 2 ** 20} MiB, the limit for an edit. Use bash.`
    case "TooCostly":
      return `old_string nearly matches too many places in ${path} to search them all. Quote shorter, more distinctive text.`
  }
}

export class EditRefused extends Data.TaggedError("EditRefused")<{
  readonly path: string
  readonly problem: EditProblem
  /** The file is not UTF-8, and no encoding was named. */
  readonly needsEncoding: boolean
  /** Counted from 1, for one of several edits. */
  readonly position: number | undefined
}> {
  override get message(): string {
    const reason = explain(this)
    return this.position === undefined ? reason : `edit ${this.position}: ${reason}\nNo edit was applied.`
  }
}
