/** Turns what each path holds in the end into the steps that get there, and the lines that report them. */
import { isAscii } from "node:buffer"
import * as Effect from "effect/Effect"
import { ancestors } from "../../domain/path/ancestors.ts"
import { isBinary, utf16Mark } from "../../domain/text/binary.ts"
import { countLines } from "../../domain/text/byte-lines.ts"
import { plural } from "../../domain/text/clip.ts"
import { isPlainUtf8 } from "../../domain/text/unknown-encoding.ts"
import type { FileError } from "../../services/file-errors.ts"
import { type Change, type Entry, MAX_FILE_BYTES, withExecutable } from "../../services/files.ts"
import { type Outcome, versionLine } from "./change.ts"
import { EncodingNeeded } from "./encoding-errors.ts"
import { contentOf, type Draft, type Drafts } from "./patch-draft.ts"
import { PatchConflict } from "./patch-errors.ts"

const NOTES_SHOWN = 8

const modeOf = ({ origin, executable }: Draft): number | undefined =>
  origin && (executable === undefined ? origin.mode : withExecutable(origin.mode, executable))

const describe = (entry: Entry, draft: Draft, rewritten: boolean): Effect.Effect<string> =>
  Effect.gen(function* () {
    const { origin, copied, content, notes } = draft
    const mode = modeOf(draft)
    const remoded = mode !== origin?.mode ? ` (mode ${mode?.toString(8)})` : ""
    const what = !origin
      ? `${entry.kind === "missing" ? "Created" : "Replaced"} ${entry.path} (${countLines(content as Buffer)} lines)`
      : origin === entry
        ? `${rewritten || remoded ? "Updated" : "Unchanged"} ${entry.path}`
        : `${copied ? "Copied" : "Moved"} ${origin.path} to ${entry.path}${rewritten ? " and updated it" : ""}`
    // A file that is only moved need not be readable, or small enough to read.
    const readable = content || (origin?.kind === "file" && origin.size <= MAX_FILE_BYTES)
    const version = readable ? yield* Effect.orElseSucceed(Effect.map(contentOf(draft), versionLine), () => "") : ""
    const shown =
      notes.length > NOTES_SHOWN ? [...notes.slice(0, NOTES_SHOWN), moreNotes(notes.slice(NOTES_SHOWN))] : notes
    return `${what}${remoded}${version && ` | ${version}`}\n${shown.map((note) => `  [${note}]\n`).join("")}`
  })

const moreNotes = (rest: ReadonlyArray<string>): string => {
  const loose = rest.filter((note) => note.includes("no exact match")).length
  return `${plural(rest.length, "more note")}${loose > 0 ? `, ${loose} on matches that differ in white space` : ""}.`
}

/** If not all fit, those with notes come first. */
export const listing = (reports: ReadonlyArray<string>, room: number): string => {
  const whole = reports.join("")
  if (whole.length <= room) return whole
  const notice = (count: number): string => `[${count} more not listed. view gives a file's version.]\n`
  const noted = (report: string): number => Number(report.includes("\n  ["))
  let left = room - notice(reports.length).length
  const shown = reports
    .toSorted((a, b) => noted(b) - noted(a))
    .filter((report) => {
      left -= report.length
      return left >= 0
    })
  return shown.join("") + notice(reports.length - shown.length)
}

/** To delete a file and add it again is to write it. Text from `view` would then replace a file that is not UTF-8. */
const mustNotChangeEncoding = (entry: Entry, content: Buffer): Effect.Effect<void, EncodingNeeded> =>
  Effect.gen(function* () {
    if (isAscii(content)) return
    const old = yield* Effect.orElseSucceed(entry.read, () => undefined)
    if (old && !isPlainUtf8(old) && !utf16Mark(old) && !isBinary(old))
      return yield* new EncodingNeeded({ path: entry.path, change: "whole" })
  })

export const planPatch = (drafts: Drafts): Effect.Effect<Outcome, FileError | PatchConflict | EncodingNeeded> =>
  Effect.gen(function* () {
    const kept = new Set([...drafts.values()].map((draft) => !draft?.copied && draft?.origin))
    const filled = new Map([...drafts].flatMap(([entry, draft]) => (draft ? [[entry.real, entry] as const] : [])))
    const needed = new Set([...filled.keys()].flatMap(ancestors))
    const vacated = new Set([...drafts].flatMap(([{ real }, draft]) => (draft ? [] : [real, ...ancestors(real)])))
    const edits: Array<Change> = []
    const removals: Array<Change> = []
    const cleared: Array<Change> = []
    const arrivals: Array<Change> = []
    const reports: Array<string> = []

    for (const [entry, draft] of drafts) {
      if (entry.kind === "directory") {
        const inside = draft ? yield* entry.descendants : []
        if (!inside.every((real) => vacated.has(real)))
          return yield* new PatchConflict({ path: entry.path, conflict: "folder" })
        if (draft) cleared.push({ _tag: "Remove", entry, recursive: true })
      } else if (entry.kind !== "missing" && !kept.has(entry)) {
        removals.push({ _tag: "Remove", entry })
        if (!draft || draft.origin) reports.push(`Deleted ${draft ? "the old " : ""}${entry.path}\n`)
      }
      if (!draft) continue
      if (needed.has(entry.real)) return yield* new PatchConflict({ path: entry.path, conflict: "folder" })

      const { origin, content, executable } = draft
      const mode = modeOf(draft)
      const rewritten = content !== undefined && origin !== undefined && !content.equals(yield* origin.read)
      reports.push(yield* describe(entry, draft, rewritten))
      if (!origin || draft.copied) {
        // A copy is as private as its source, and a file that is deleted and added again as private as it was.
        const like = origin ?? (entry.kind === "file" && !kept.has(entry) ? entry : undefined)
        if (like === entry) yield* mustNotChangeEncoding(entry, content as Buffer)
        const likeMode = modeOf({ ...draft, origin: like })
        arrivals.push({ _tag: "Write", entry, content: content as Buffer, mode: likeMode, executable, like })
        continue
      }
      const newMode = mode === origin.mode ? undefined : mode
      if (rewritten) edits.push({ _tag: "Write", entry: origin, content, mode: newMode })
      else if (newMode !== undefined) edits.push({ _tag: "Chmod", entry: origin, mode: newMode })
      if (origin === entry) continue
      const replacedFolder = ancestors(origin.real).flatMap((folder) => filled.get(folder) ?? [])[0]
      if (replacedFolder || filled.has(origin.real) || needed.has(origin.real))
        removals.push({ _tag: "SetAside", entry: origin, beside: replacedFolder ?? origin })
      arrivals.push({ _tag: "Move", entry: origin, to: entry })
    }
    return {
      changes: [...edits, ...removals, ...cleared, ...arrivals],
      detail: (room) => listing(reports, room),
      summary: [`(patch applied to ${plural(reports.length, "file")})`],
    }
  })
