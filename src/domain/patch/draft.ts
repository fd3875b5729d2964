/** Applies a patch's sections in memory, to learn what each path holds in the end. */
import * as Effect from "effect/Effect"
import type { Entry } from "../files/entry.ts"
import type { FileError } from "../files/errors.ts"
import { bomLength, encodingOf, toUtf8 } from "../text/file-encoding.ts"
import { openText, storeText, type TextError } from "../text/text-file.ts"
import type { RunWork } from "../text/work.ts"
import { applyHunks } from "./apply.ts"
import { type HunkRefused, MAX_PATCHED_BYTES, PatchConflict } from "./errors.ts"
import type { Hunk, Section } from "./model.ts"

/** A file as it is after the sections so far. */
export interface Draft {
  /** The file on disk that it is, or with `copied`, that it is a copy of. */
  readonly origin?: Entry
  readonly copied?: boolean
  /** Undefined while it is that of the origin. */
  readonly content?: Buffer
  readonly executable?: boolean | undefined
  readonly notes: ReadonlyArray<string>
}

/** Every entry that the patch touches. Undefined means that nothing is there in the end. */
export type Drafts = ReadonlyMap<Entry, Draft | undefined>

interface State {
  readonly drafts: Map<Entry, Draft | undefined>
  /**
   * Results that are not in `drafts` yet. In one git diff, all sources are read before any result is stored, so that
   * renames may swap. A result therefore waits until a section needs it, or another commit starts.
   */
  readonly waiting: Map<Entry, Draft>
  /** The sources of the waiting results, as they were. A later section may still copy them. */
  readonly sources: Map<Entry, Draft>
  patchedBytes: number
}

/** The files that a section reads and makes. */
type Ends = Readonly<Record<"from" | "to", Entry | undefined>>

const NEW_FILE: Draft = { content: Buffer.alloc(0), notes: [] }

export const contentOf = ({ content, origin }: Draft): Effect.Effect<Buffer, FileError> =>
  content ? Effect.succeed(content) : (origin as Entry).read

const currentDraft = ({ drafts }: State, entry: Entry): Draft | undefined => {
  if (drafts.has(entry)) return drafts.get(entry)
  return entry.kind === "missing" || entry.kind === "directory" ? undefined : { origin: entry, notes: [] }
}

const storeWaiting = Effect.fnUntraced(function* (state: State) {
  for (const [entry, draft] of state.waiting) {
    if (currentDraft(state, entry)) return yield* new PatchConflict({ path: entry.path, conflict: "exists" })
    state.drafts.set(entry, draft)
  }
  state.waiting.clear()
  state.sources.clear()
})

const findSource = Effect.fnUntraced(function* (state: State, entry: Entry) {
  if (!currentDraft(state, entry) && state.waiting.has(entry)) yield* storeWaiting(state)
  const draft = currentDraft(state, entry)
  if (draft) return draft
  if (state.drafts.has(entry)) return yield* new PatchConflict({ path: entry.path, conflict: "gone" })
  yield* entry.mustExist
  return yield* new PatchConflict({ path: entry.path, conflict: "folder" })
})

/** Gives the draft that a section starts from. Unless it is copied, its path is free afterwards. */
const takeSource = Effect.fnUntraced(function* (state: State, entry: Entry, isCopy: boolean | undefined) {
  if (isCopy) {
    const original = state.sources.get(entry) ?? (yield* findSource(state, entry))
    return { ...original, content: yield* contentOf(original), copied: true, notes: [] } satisfies Draft
  }
  const draft = yield* findSource(state, entry)
  state.drafts.set(entry, undefined)
  state.sources.set(entry, draft)
  return draft
})

/** The hunks of a new file, or undefined if they do more than add. A blank line that lost its sign is added too. */
const asAdditions = (hunks: ReadonlyArray<Hunk>): Array<Hunk> | undefined => {
  const rows = hunks.flatMap((hunk) => hunk.rows).map((row) => (row === " " ? "+" : row))
  if (rows.some((row) => row[0] !== "+")) return undefined
  return hunks.slice(-1).map(({ newLacksNewline, miscounted }) => ({ rows, newLacksNewline, miscounted }))
}

const endsOf = (state: State, section: Section, entryOf: (name: string) => Entry): Ends => {
  const { fallback, hunks } = section
  const from = section.from === undefined ? undefined : entryOf(section.from)
  const to = section.to === undefined ? undefined : entryOf(section.to)
  const isAbsent = from?.kind === "missing" && !state.drafts.has(from) && !state.waiting.has(from)
  if (!isAbsent) return { from, to }
  if (fallback !== undefined) return { from: entryOf(fallback), to: entryOf(fallback) }
  // `@@ -0,0` is how some tools write a new file, with its name on both sides.
  const isNewFile = from === to && hunks.length === 1 && hunks[0]?.line === 0 && asAdditions(hunks)
  return { from: isNewFile ? undefined : from, to }
}

const hasText = (bytes: Buffer): boolean => {
  const text = toUtf8(bytes, encodingOf(bytes)) ?? bytes
  return text.length > bomLength(text)
}

const applySection = Effect.fnUntraced(function* (state: State, section: Section, { from, to }: Ends, run: RunWork) {
  const { path } = (from ?? to) as Entry
  let draft: Draft = from ? yield* takeSource(state, from, section.copy) : NEW_FILE
  const hunks = from ? section.hunks : asAdditions(section.hunks)
  if (!hunks) return yield* new PatchConflict({ path, conflict: "notAdded" })

  if (hunks.length > 0 || section.executable !== undefined || section.copy) {
    if (draft.origin?.kind === "link") return yield* new PatchConflict({ path, conflict: "link" })
    state.patchedBytes += draft.content?.length ?? draft.origin?.size ?? 0
    if (state.patchedBytes > MAX_PATCHED_BYTES) return yield* new PatchConflict({ path, conflict: "large" })
  }
  if (hunks.length > 0) {
    const file = yield* run(openText(path, yield* contentOf(draft)))
    const patched = yield* run(applyHunks(file, hunks))
    const content = yield* run(storeText(file, patched))
    const encodingNotes = file.isValid ? [] : ["The file is not UTF-8. Its other bytes are kept."]
    draft = { ...draft, content, notes: draft.notes.concat(encodingNotes, patched.notes) }
  }

  if (to) {
    if (state.waiting.has(to)) return yield* new PatchConflict({ path: to.path, conflict: "exists" })
    state.waiting.set(to, { ...draft, executable: section.executable ?? draft.executable })
    return
  }
  const statesContent = hunks.length > 0 || section.empty
  if (statesContent && hasText(yield* contentOf(draft))) return yield* new PatchConflict({ path, conflict: "remains" })
})

export const draftPatch = Effect.fnUntraced(function* (
  sections: ReadonlyArray<Section>,
  entryOf: (name: string) => Entry,
  run: RunWork,
): Effect.fn.Return<Drafts, FileError | TextError | HunkRefused | PatchConflict> {
  const state: State = { drafts: new Map(), waiting: new Map(), sources: new Map(), patchedBytes: 0 }
  for (const section of sections) {
    if (section.startsCommit) yield* storeWaiting(state)
    yield* applySection(state, section, endsOf(state, section, entryOf), run)
  }
  yield* storeWaiting(state)
  return state.drafts
})
