/** Why a file tool refuses what it was asked. */
import * as Data from "effect/Data"
import type { Slip } from "../../domain/edit/mistakes.ts"
import { MAX_COUNTED, MAX_REPLACEMENTS, type Refusal } from "../../domain/edit/replace.ts"
import { MAX_FILE_BYTES } from "../../services/files.ts"

export class StaleVersion extends Data.TaggedError("StaleVersion")<{
  readonly path: string
  readonly expected: string
  readonly actual: string | undefined
}> {
  override get message(): string {
    const now = this.actual ? `its version is ${this.actual}` : "it does not exist"
    return `${this.path} has changed: expected_version is ${this.expected}, but ${now}. Nothing was changed. View it again first.`
  }
}

export class BinaryFile extends Data.TaggedError("BinaryFile")<{ readonly path: string; readonly size: number }> {
  override get message(): string {
    return `${this.path} is a binary file (${this.size} bytes). Inspect it with bash, for example with file or xxd. If it is UTF-16 without a byte order mark, pass encoding.`
  }
}

export class ImageRefused extends Data.TaggedError("ImageRefused")<{
  readonly path: string
  readonly problem: string
}> {
  override get message(): string {
    return `cannot show the image ${this.path}: ${this.problem}. Convert or shrink a copy with bash, and view that.`
  }
}

export class BrokenCharacter extends Data.TaggedError("BrokenCharacter")<{ readonly argument: string }> {
  override get message(): string {
    return `${this.argument} holds half of a surrogate pair, which a file cannot store. Send the whole character.`
  }
}

export const NOT_UTF8 =
  " The file is not UTF-8, so only its ASCII can be matched. Pass its encoding to view and edit, such as encoding=shift_jis or latin1."

export const explainLookalike = (difference: string): string =>
  ` The text is there, but with characters that only look the same: ${difference}. Copy them exactly.`

export type EditProblem = Refusal | { readonly _tag: "Identical" | "EmptyOld" }

const explainSlip = (slip: Slip): string => {
  switch (slip._tag) {
    case "Numbered":
      return " Its lines start with line numbers, which are not in the file: take them out of old_string and new_string."
    case "Escaped":
      return " It is escaped twice: send real line breaks, tabs and quotes, with no backslash, in old_string and new_string."
    case "Lookalike":
      return explainLookalike(slip.difference)
    case "Done":
      return ` new_string is already at line ${slip.line}, so this edit may have been made.`
  }
}

const explain = ({ problem, path, utf8, slip }: EditRefused): string => {
  switch (problem._tag) {
    case "NoMatch": {
      const encoding = utf8 ? "" : NOT_UTF8
      const next =
        problem.nearest.length > 0
          ? `The nearest lines are:\n${problem.nearest.join("\n")}`
          : "View the file, and copy the text without line numbers."
      return `old_string not found in ${path}.${encoding}${slip ? explainSlip(slip) : ""} ${next}`
    }
    case "Ambiguous": {
      const { count, lines, loose } = problem
      const places = `at lines ${lines.join(", ")}${count > lines.length ? ", …" : ""}${count >= MAX_COUNTED ? " (counting stopped there)" : ""}`
      return loose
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
  readonly slip: Slip | undefined
  /** False if the file is not UTF-8 and no encoding was named. */
  readonly utf8: boolean
  /** Counted from 1, for one of several edits. */
  readonly position: number | undefined
}> {
  override get message(): string {
    const reason = explain(this)
    return this.position === undefined ? reason : `edit ${this.position}: ${reason}\nNo edit was applied.`
  }
}
