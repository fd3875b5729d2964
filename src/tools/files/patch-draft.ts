/** Plays a patch's sections in memory, to learn what each path holds in the end. */
import * as Effect from "effect/Effect"
import { applyHunks } from "../../domain/patch/apply.ts"
import type { Hunk, Section } from "../../domain/patch/model.ts"
import { encodingOf, markLength, toUtf8 } from "../../domain/text/file-encoding.ts"
import type { FileError } from "../../services/file-errors.ts"
import { type Entry, MAX_FILE_BYTES } from "../../services/files.ts"
import { runWork } from "../../services/run-work.ts"
import { openText, type TextError } from "./encoding.ts"
import { HunkRefused, MAX_PATCHED_BYTES, PatchConflict } from "./patch-errors.ts"

export interface Draft {
  /** The file on disk that it is, or with `copied`, that it is a copy of. */
  readonly origin?: Entry
  readonly copied?: boolean
  /** Undefined while it is that of the origin. */
  readonly content?: Buffer
  readonly executable?: boolean | undefined
  readonly notes: ReadonlyArray<string>
}

/** Every entry that the patch touches. Undefined stands for nothing there. */
export type Drafts = ReadonlyMap<Entry, Draft | undefined>

type Failure = FileError | TextError | HunkRefused | PatchConflict

const BLANK: Draft = { content: Buffer.alloc(0), notes: [] }

export const contentOf = ({ content, origin }: Draft): Effect.Effect<Buffer, FileError> =>
  content ? Effect.succeed(content) : (origin as Entry).read

const revise = (draft: Draft, path: string, hunks: ReadonlyArray<Hunk>): Effect.Effect<Draft, Failure> =>
  Effect.gen(function* () {
    if (hunks.length === 0) return draft
    const file = yield* openText(path, yield* contentOf(draft))
    const result = yield* runWork(applyHunks(file.text, hunks, MAX_FILE_BYTES))
    if ("misfit" in result)
      return yield* new HunkRefused({
        path,
        rejected: result,
        atEnd: hunks[result.index]?.atEnd === true,
        utf8: file.isValid,
      })
    const notes = file.isValid ? result.notes : ["The file is not UTF-8. Its other bytes are kept.", ...result.notes]
    return { ...draft, content: yield* file.store(result), notes: draft.notes.concat(notes) }
  })

/** A new file has no context, so a blank line that lost its sign is one of its lines. */
const asAdditions = (hunks: ReadonlyArray<Hunk>): Array<Hunk> | undefined => {
  const rows = hunks.flatMap((hunk) => hunk.rows).map((row) => (row === " " ? "+" : row))
  if (rows.some((row) => row[0] !== "+")) return undefined
  return hunks.slice(-1).map(({ newBare, miscounted }) => ({ rows, newBare, miscounted }))
}

const hasText = (bytes: Buffer): boolean => {
  const text = toUtf8(bytes, encodingOf(bytes)) ?? bytes
  return text.length > markLength(text)
}

/**
 * In one git diff, all sources are read before any result is put down, so renames may swap. Results therefore wait,
 * until a section needs one of them or another commit starts.
 */
export const draftPatch = (
  sections: ReadonlyArray<Section>,
  entryOf: (name: string) => Entry,
): Effect.Effect<Drafts, Failure> =>
  Effect.gen(function* () {
    const drafts = new Map<Entry, Draft | undefined>()
    const waiting = new Map<Entry, Draft>()
    const taken = new Map<Entry, Draft>()
    let bytes = 0

    const current = (entry: Entry): Draft | undefined => {
      if (drafts.has(entry)) return drafts.get(entry)
      return entry.kind === "missing" || entry.kind === "directory" ? undefined : { origin: entry, notes: [] }
    }

    const settle = Effect.gen(function* () {
      for (const [entry, draft] of waiting) {
        if (current(entry)) return yield* new PatchConflict({ path: entry.path, conflict: "exists" })
        drafts.set(entry, draft)
      }
      waiting.clear()
      taken.clear()
    })

    const take = (entry: Entry, copy: boolean): Effect.Effect<Draft, Failure> =>
      Effect.gen(function* () {
        const earlier = copy ? taken.get(entry) : undefined
        if (!earlier && !current(entry) && waiting.has(entry)) yield* settle
        const draft = earlier ?? current(entry)
        if (!draft) {
          if (!drafts.has(entry)) yield* entry.mustExist
          return yield* new PatchConflict({ path: entry.path, conflict: drafts.has(entry) ? "gone" : "folder" })
        }
        if (copy) return { ...draft, content: yield* contentOf(draft), copied: true, notes: [] }
        drafts.set(entry, undefined)
        taken.set(entry, draft)
        return draft
      })

    for (const section of sections) {
      if (section.opens) yield* settle
      let [from, to] = [section.from, section.to].map((name) => (name === undefined ? undefined : entryOf(name)))
      const absent = from?.kind === "missing" && !drafts.has(from) && !waiting.has(from)
      if (absent && section.fallback !== undefined) from = to = entryOf(section.fallback)
      // `@@ -0,0` is how some tools write a new file, with its name on both sides.
      else if (
        absent &&
        from === to &&
        section.hunks.length === 1 &&
        section.hunks[0]?.line === 0 &&
        asAdditions(section.hunks)
      )
        from = undefined
      const { path } = (from ?? to) as Entry
      const source = from ? yield* take(from, section.copy === true) : BLANK
      const hunks = from ? section.hunks : asAdditions(section.hunks)
      if (!hunks) return yield* new PatchConflict({ path, conflict: "unsigned" })
      const edits = hunks.length > 0 || section.executable !== undefined || section.copy
      if (edits && source.origin?.kind === "link") return yield* new PatchConflict({ path, conflict: "link" })
      if (edits) bytes += source.content?.length ?? source.origin?.size ?? 0
      if (bytes > MAX_PATCHED_BYTES) return yield* new PatchConflict({ path, conflict: "large" })

      const draft = yield* revise(source, path, hunks)
      if (to && waiting.has(to)) return yield* new PatchConflict({ path: to.path, conflict: "exists" })
      if (to) waiting.set(to, { ...draft, executable: section.executable ?? draft.executable })
      else if ((hunks.length > 0 || section.empty) && hasText(yield* contentOf(draft)))
        return yield* new PatchConflict({ path, conflict: "remains" })
    }
    yield* settle
    return drafts
  })
