/** Why a patch cannot be read, or does not fit the files. */
import * as Data from "effect/Data"
import { explainLookalike, NOT_UTF8, showNearest } from "../edit/errors.ts"
import { MAX_FILE_BYTES } from "../files/entry.ts"
import { excerpt } from "../text/clip.ts"
import type { HunkProblem } from "./place.ts"

export class BadPatch extends Data.TaggedError("BadPatch")<{ readonly problem: string; readonly place?: string }> {
  override get message(): string {
    return `cannot use the patch${this.place ?? ""}: ${this.problem} Nothing was changed.`
  }
}

export const badLine = (lines: ReadonlyArray<string>, index: number, problem: string): BadPatch =>
  new BadPatch({ problem, place: ` at line ${index + 1} (${excerpt(lines[index] ?? "", 100)})` })

export const SIGN_NEEDED = "every line of a hunk must start with a space, - or +."

const explain = ({ problem, nearest = [], lookalike, atEnd, needsEncoding }: HunkRefused): string => {
  const shown = showNearest(nearest) ?? "View the file, and copy its lines."
  const hint = lookalike ? explainLookalike(lookalike) : ""
  switch (problem._tag) {
    case "NoMatch":
      return `its context and - lines are not ${atEnd ? "at the end of" : "in"} the file.${needsEncoding ? NOT_UTF8 : ""}${hint} ${shown}`
    case "NoAnchor":
      return `the line after @@ (${excerpt(problem.anchor, 100)}) is not a whole line of the file.${hint} ${shown}`
    case "Applied":
      return `it is already applied: the file has its lines at line ${problem.at + 1}. To make the change once more, give the right line number, and context both before and after it.`
    case "Ambiguous":
      return `it fits several places, at lines ${problem.places.map((at) => at + 1).join(", ")}. Add context that tells them apart.`
    case "NoContext":
      return "it has no context, and the patch's line numbers do not fit the file. Add context lines."
    case "Overlap":
      return "it changes lines that another hunk changes. Join the two."
    case "TooCostly":
      return "it nearly matches too many places to search them all. Give exact line numbers, or more distinctive context."
    case "TooLarge":
      return `the result would be over ${MAX_FILE_BYTES / 2 ** 20} MiB, the limit for a patch. Use bash.`
  }
}

export class HunkRefused extends Data.TaggedError("HunkRefused")<{
  readonly path: string
  /** Of the hunk, from 0. */
  readonly index: number
  readonly problem: HunkProblem
  readonly nearest?: ReadonlyArray<string>
  /** The look-alike characters that keep the hunk from matching. */
  readonly lookalike?: string | undefined
  readonly atEnd?: boolean
  readonly needsEncoding?: boolean
}> {
  override get message(): string {
    return `${this.path}, hunk ${this.index + 1}: ${explain(this)}\nNo file was changed.`
  }
}

/** Each section counts the size of its file, which bounds both memory and time. */
export const MAX_PATCHED_BYTES: number = 2 ** 30

const CONFLICTS = {
  exists: "already exists. Update it, or delete it earlier in the patch",
  gone: "is deleted or moved earlier in the patch. Use its new name, or put this change first",
  remains: "is to be deleted, but has lines that the patch does not remove. View it again",
  notAdded: "is new, so each of its lines must start with +",
  link: "is a symbolic link, which a patch can only delete or move, with no other change to it or under it. Use bash",
  folder: "is a directory. Name the files in it, or use delete",
  large: `takes the patch past ${MAX_PATCHED_BYTES / 2 ** 30} GiB of files, each counted once for every section. Split the patch`,
}

export class PatchConflict extends Data.TaggedError("PatchConflict")<{
  readonly path: string
  readonly conflict: keyof typeof CONFLICTS
}> {
  override get message(): string {
    return `${this.path} ${CONFLICTS[this.conflict]}. No file was changed.`
  }
}
