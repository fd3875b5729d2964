/** Turns what each path holds in the end into the changes that get there, and the lines that report them. */
import { isAscii } from "node:buffer"
import * as Effect from "effect/Effect"
import { type Change, type Entry, type Plan, type Target, withExecutable } from "../files/entry.ts"
import type { FileError } from "../files/errors.ts"
import { versionLine } from "../files/version.ts"
import { ancestors } from "../path/ancestors.ts"
import { isBinary, utf16Bom } from "../text/binary.ts"
import { countLines } from "../text/byte-lines.ts"
import { plural } from "../text/clip.ts"
import { TextRefused } from "../text/encoding-errors.ts"
import { isPlainUtf8 } from "../text/unknown-encoding.ts"
import { contentOf, type Draft, type Drafts } from "./draft.ts"
import { PatchConflict } from "./errors.ts"
import type { Section } from "./model.ts"

const NOTES_SHOWN = 8

/** What the patch leaves on the disk. Paths are real paths. */
interface EndState {
  /** The old files that still exist, under any name. */
  readonly kept: ReadonlySet<Entry>
  readonly files: ReadonlyMap<string, Entry>
  /** The folders above `files`. */
  readonly folders: ReadonlySet<string>
  /** The paths that lose their file, and the folders above them. */
  readonly emptied: ReadonlySet<string>
}

/** The changes are made in the order of these lists. */
type Phases = Record<"edits" | "fileRemovals" | "folderRemovals" | "newNames", Array<Change>>

/** The paths to lock. A link is followed where a file is only read or changed, and not where a name comes or goes. */
export const targetsOf = (sections: ReadonlyArray<Section>): Array<Target> => {
  const targets = new Map<string, Target>()
  for (const { from, to, fallback, copy } of sections) {
    for (const path of [from, to, fallback].filter((name) => name !== undefined)) {
      const keepsName = from === to || (copy && path === from)
      targets.set(path, { path, itself: !keepsName || targets.get(path)?.itself })
    }
  }
  return [...targets.values()]
}

const endStateOf = (drafts: Drafts): EndState => {
  const kept = new Set<Entry>()
  const files = new Map<string, Entry>()
  const removed: Array<string> = []
  for (const [entry, draft] of drafts) {
    if (draft?.origin && !draft.copied) kept.add(draft.origin)
    if (draft) files.set(entry.real, entry)
    else removed.push(entry.real)
  }
  const folders = new Set([...files.keys()].flatMap(ancestors))
  return { kept, files, folders, emptied: new Set([...removed, ...removed.flatMap(ancestors)]) }
}

const modeOf = (origin: Entry | undefined, executable: boolean | undefined): number | undefined =>
  origin && (executable === undefined ? origin.mode : withExecutable(origin.mode, executable))

/** Undefined if the mode stays that of the origin. */
const changedMode = ({ origin, executable }: Draft): number | undefined => {
  const mode = modeOf(origin, executable)
  return mode === origin?.mode ? undefined : mode
}

const describeChange = (entry: Entry, draft: Draft, isRewritten: boolean): string => {
  const { origin, copied, content } = draft
  const mode = changedMode(draft)
  const modeNote = mode === undefined ? "" : ` (mode ${mode.toString(8)})`
  if (!origin)
    return `${entry.kind === "missing" ? "Created" : "Replaced"} ${entry.path} (${countLines(content as Buffer)} lines)`
  if (origin === entry) return `${isRewritten || modeNote ? "Updated" : "Unchanged"} ${entry.path}${modeNote}`
  return `${copied ? "Copied" : "Moved"} ${origin.path} to ${entry.path}${isRewritten ? " and updated it" : ""}${modeNote}`
}

/** A file that is only moved need not be readable, or small enough to read. Its report then has no version. */
const describeVersion = (draft: Draft): Effect.Effect<string> => {
  if (!draft.content && draft.origin?.kind !== "file") return Effect.succeed("")
  return Effect.match(contentOf(draft), { onSuccess: (bytes) => ` | ${versionLine(bytes)}`, onFailure: () => "" })
}

const describeNotes = ({ notes }: Draft): string => {
  const shown = notes.slice(0, NOTES_SHOWN)
  const rest = notes.slice(NOTES_SHOWN)
  const inexact = rest.filter((note) => note.includes("no exact match")).length
  const aboutInexact = inexact > 0 ? `, ${inexact} on matches that differ in white space` : ""
  if (rest.length > 0) shown.push(`${plural(rest.length, "more note")}${aboutInexact}.`)
  return shown.map((note) => `  [${note}]\n`).join("")
}

/** To delete a file and add it again is to write it. Text from `view` would then replace a file that is not UTF-8. */
const mustNotChangeEncoding = Effect.fnUntraced(function* (entry: Entry, content: Buffer) {
  if (isAscii(content)) return
  const old = yield* Effect.orElseSucceed(entry.read, () => undefined)
  if (old && !isPlainUtf8(old) && !utf16Bom(old) && !isBinary(old))
    return yield* new TextRefused({ path: entry.path, reason: "writeNeedsEncoding" })
})

/** A copy is as private as its source, and a file that is deleted and added again as private as it was. */
const planNewFile = Effect.fnUntraced(function* (phases: Phases, end: EndState, entry: Entry, draft: Draft) {
  const { origin, executable } = draft
  const content = draft.content as Buffer
  const isAddedAgain = entry.kind === "file" && !end.kept.has(entry)
  const like = origin ?? (isAddedAgain ? entry : undefined)
  if (like === entry) yield* mustNotChangeEncoding(entry, content)
  phases.newNames.push({ _tag: "Write", entry, content, mode: modeOf(like, executable), executable, like })
})

const planMove = (phases: Phases, end: EndState, from: Entry, to: Entry): void => {
  const [replacedFolder] = ancestors(from.real).flatMap((folder) => end.files.get(folder) ?? [])
  const isInTheWay = replacedFolder || end.files.has(from.real) || end.folders.has(from.real)
  if (isInTheWay) phases.fileRemovals.push({ _tag: "SetAside", entry: from, beside: replacedFolder ?? from })
  phases.newNames.push({ _tag: "Move", entry: from, to })
}

/** Plans the changes that put the draft at the entry, and gives the report on them. */
const planFile = Effect.fnUntraced(function* (phases: Phases, end: EndState, entry: Entry, draft: Draft) {
  if (end.folders.has(entry.real)) return yield* new PatchConflict({ path: entry.path, conflict: "folder" })
  const { origin, content } = draft
  const isRewritten = content !== undefined && origin !== undefined && !content.equals(yield* origin.read)
  if (!origin || draft.copied) yield* planNewFile(phases, end, entry, draft)
  else {
    const mode = changedMode(draft)
    if (isRewritten) phases.edits.push({ _tag: "Write", entry: origin, content, mode })
    else if (mode !== undefined) phases.edits.push({ _tag: "Chmod", entry: origin, mode })
    if (origin !== entry) planMove(phases, end, origin, entry)
  }
  return `${describeChange(entry, draft, isRewritten)}${yield* describeVersion(draft)}\n${describeNotes(draft)}`
})

export const planPatch = Effect.fnUntraced(function* (
  drafts: Drafts,
): Effect.fn.Return<Plan & { readonly reports: ReadonlyArray<string> }, FileError | PatchConflict | TextRefused> {
  const end = endStateOf(drafts)
  const phases: Phases = { edits: [], fileRemovals: [], folderRemovals: [], newNames: [] }
  const reports: Array<string> = []
  for (const [entry, draft] of drafts) {
    if (entry.kind === "directory" && draft) {
      const isEmptied = (yield* entry.descendants).every((real) => end.emptied.has(real))
      if (!isEmptied) return yield* new PatchConflict({ path: entry.path, conflict: "folder" })
      phases.folderRemovals.push({ _tag: "Remove", entry, recursive: true })
    }
    if (entry.kind !== "directory" && entry.kind !== "missing" && !end.kept.has(entry)) {
      phases.fileRemovals.push({ _tag: "Remove", entry })
      if (!draft || draft.origin) reports.push(`Deleted ${draft ? "the old " : ""}${entry.path}\n`)
    }
    if (draft) reports.push(yield* planFile(phases, end, entry, draft))
  }
  return { changes: [...phases.edits, ...phases.fileRemovals, ...phases.folderRemovals, ...phases.newNames], reports }
})
