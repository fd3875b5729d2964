/** The work of `edit` and `multiedit`. */
import * as Effect from "effect/Effect"
import { slipOf } from "../../domain/edit/mistakes.ts"
import { type Replaced, replace } from "../../domain/edit/replace.ts"
import { compose, type Revision } from "../../domain/edit/splice.ts"
import { unifiedDiff } from "../../domain/edit/unified-diff.ts"
import * as Param from "../../domain/schema/param.ts"
import { countLines } from "../../domain/text/byte-lines.ts"
import { excerpt } from "../../domain/text/clip.ts"
import type { Work } from "../../domain/text/work.ts"
import type { ToolFailure } from "../../mcp/tool.ts"
import type { Call } from "../../services/call.ts"
import { type Entry, MAX_FILE_BYTES, Workspace } from "../../services/files.ts"
import type { LspPool } from "../../services/lsp.ts"
import { runWork } from "../../services/run-work.ts"
import { changeFiles, checkVersion, mustBeWellFormed, versionLine } from "./change.ts"
import { namedEncoding, openText } from "./encoding.ts"
import { type EditProblem, EditRefused } from "./errors.ts"

export const editFields = {
  old_string: Param.text(""),
  new_string: Param.text(""),
  replace_all: Param.optional(Param.boolean("")),
}

type EditArgs = Param.Args<typeof editFields>

interface Edited extends Revision {
  readonly replacements: number
  /** The positions of the edits that matched only with other white space. */
  readonly loose: ReadonlyArray<number>
}

function* applyOne(bytes: Buffer, edit: EditArgs, isNew: boolean): Work<Replaced | EditProblem> {
  const { old_string: oldText, new_string: newText, replace_all: all = false } = edit
  if (oldText !== "")
    return oldText === newText
      ? { _tag: "Identical" }
      : yield* replace(bytes, { oldText, newText, all }, MAX_FILE_BYTES)
  if (!isNew) return { _tag: "EmptyOld" }
  const made = Buffer.from(newText)
  return {
    _tag: "Replaced",
    bytes: made,
    changed: [{ oldStart: 0, oldEnd: 0, newStart: 0, newEnd: made.length }],
    loose: false,
  }
}

function* applyAll(
  { path, kind }: Entry,
  old: Buffer,
  edits: ReadonlyArray<EditArgs>,
  numbered: boolean,
  utf8: boolean,
): Work<Edited | EditRefused> {
  let edited: Edited = { bytes: old, changed: [], replacements: 0, loose: [] }
  for (const [index, edit] of edits.entries()) {
    const result = yield* applyOne(edited.bytes, edit, kind === "missing" && index === 0)
    if (result._tag !== "Replaced") {
      const slip = result._tag === "NoMatch" ? yield* slipOf(edited.bytes, edit.old_string, edit.new_string) : undefined
      const position = numbered ? index + 1 : undefined
      return new EditRefused({ path, problem: result, slip, utf8, position })
    }
    edited = {
      bytes: result.bytes,
      changed: yield* compose(edited.changed, result.changed),
      replacements: edited.replacements + result.changed.length,
      loose: result.loose ? [...edited.loose, index + 1] : edited.loose,
    }
    yield
  }
  return edited
}

interface Request {
  readonly path: string
  readonly edits: ReadonlyArray<EditArgs>
  readonly encoding: string | undefined
  readonly expected: string | undefined
  /** Whether results speak of `edit I`. */
  readonly numbered: boolean
}

export const applyEdits = ({
  path,
  edits,
  encoding,
  expected,
  numbered,
}: Request): Effect.Effect<string, ToolFailure, Workspace | Call | LspPool> =>
  changeFiles([{ path }], ([entry]) =>
    Effect.gen(function* () {
      for (const [index, { old_string, new_string }] of edits.entries()) {
        const prefix = numbered ? `edit ${index + 1}: ` : ""
        yield* mustBeWellFormed(`${prefix}old_string`, old_string)
        yield* mustBeWellFormed(`${prefix}new_string`, new_string)
      }
      yield* checkVersion(entry, expected)
      const creates = entry.kind === "missing" && edits[0]?.old_string === ""
      const stored = creates ? Buffer.alloc(0) : yield* entry.read
      const file = yield* openText(entry.path, stored, yield* namedEncoding(encoding))
      const old = file.text
      const edited = yield* runWork(applyAll(entry, old, edits, numbered, file.isValid || encoding !== undefined))
      if (edited instanceof EditRefused) return yield* edited

      const content = yield* file.store(edited)
      const unchanged = !creates && content.equals(stored)
      const which = numbered ? ` in edit ${excerpt(edited.loose.join(", "), 60)}` : ""
      // git refuses to patch through a link, so the diff names the real file.
      const name = (yield* Workspace).display(entry.real)
      return {
        changes: unchanged ? [] : [{ _tag: "Write", entry, content } as const],
        detail: (room: number) => unifiedDiff(name, creates ? undefined : old, edited, room),
        summary: [
          creates && `Created ${entry.path} (${countLines(edited.bytes)} lines)`,
          unchanged && "[The content is the same as before.]",
          edited.loose.length > 0 &&
            `[No exact match${which}: used the lines that differ only in indentation or trailing whitespace, and re-indented new_string to fit.]`,
          file.note !== undefined && `[${file.note}]`,
          `(${numbered ? `${edits.length} edit(s) applied, ` : ""}${edited.replacements} replacement(s) made)`,
          versionLine(content),
        ].filter((line) => line !== false),
      }
    }),
  )
