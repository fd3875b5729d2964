/** Turns the servers' workspace edits into edits and moves of files, and checks them. Changes nothing. */
import { join } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { isWithin } from "../../domain/path/within.ts"
import type { Span } from "../../domain/symbols/lines.ts"
import { offsetsIn, type TextEdit } from "../../domain/symbols/text-edits.ts"
import type { LspError } from "../../services/lsp.ts"
import { type RenamePlan, RenameRefused } from "../../services/symbols.ts"
import { pathOf } from "../lsp/client.ts"
import type { Job } from "../lsp/sites.ts"
import { MARK_WIDTHS, unreadable } from "../lsp/source.ts"
import { isInstalled } from "./asking.ts"

export interface Gathered {
  /** By the path that each file has before the moves. */
  readonly edits: ReadonlyMap<string, ReadonlyArray<Lsp.TextEdit>>
  readonly moves: RenamePlan["moves"]
}

export const refuse = (reason: string): RenameRefused => new RenameRefused({ reason })

/** Refuses a file outside the workspace or in an installed package. */
export const mustBeOwn = (job: Job, path: string): Effect.Effect<void, RenameRefused, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const { workdir } = job
    const real = yield* Effect.orElseSucceed(fs.realPath(path), () => path)
    if (!isWithin(workdir, real)) return yield* refuse(`it would change ${real}, which is outside the workspace.`)
    const vendor = /^.*?\/vendor\//.exec(real.slice(workdir.length))?.[0]
    const isVendored = vendor && (yield* Effect.orElseSucceed(fs.exists(`${workdir}${vendor}modules.txt`), () => true))
    if (isVendored || isInstalled(job, real)) {
      return yield* refuse(`it would change ${real}, which is an installed package.`)
    }
  })

/** Where an edit lies in the text. On the first line, the server may have counted a byte order mark. */
const possibleSpans = (
  { start, end }: Lsp.Range,
  offsetOf: (position: Lsp.Position) => number,
): ReadonlyArray<Span> => {
  const shifted = ({ line, character }: Lsp.Position, by: number): number =>
    offsetOf({ line, character: line === 0 ? character - by : character })
  return MARK_WIDTHS.map((width) => ({ start: shifted(start, width), end: shifted(end, width) }))
}

/** Undefined if an edit does not lie on the old name, or two overlap. */
export const fitEdits = (
  text: string,
  edits: ReadonlyArray<Lsp.TextEdit>,
  name: string,
  newName: string,
): Array<TextEdit> | undefined => {
  const offsetOf = offsetsIn(text)
  const unique = new Map<string, TextEdit>()
  for (const { range, newText } of edits) {
    const spans = possibleSpans(range, offsetOf)
    const onName = spans.find(({ start, end }) => text.slice(start, end) === name)
    // An edit that does more than change the name, such as adding an alias, may lie beside it.
    const span = onName ?? (newText === newName ? undefined : spans[0])
    if (!span) return undefined
    unique.set(`${span.start}:${span.end}:${newText}`, { ...span, text: newText })
  }
  const sorted = [...unique.values()].sort((a, b) => a.start - b.start || a.end - b.end)
  return sorted.every(({ start }, i) => start >= (sorted[i - 1]?.end ?? 0)) ? sorted : undefined
}

export const gather = (answers: ReadonlyArray<Lsp.WorkspaceEdit>): Effect.Effect<Gathered, RenameRefused> =>
  Effect.gen(function* () {
    const edits = new Map<string, Array<Lsp.TextEdit>>()
    const moves = new Map<string, string>()
    for (const { documentChanges, changes = {} } of answers) {
      const origins = new Map<string, string>()
      const steps = documentChanges ?? Object.entries(changes).map(([uri, edits]) => ({ textDocument: { uri }, edits }))
      for (const step of steps) {
        if ("kind" in step && step.kind !== "rename")
          return yield* refuse(`the server asks to ${step.kind} ${step.uri}. Use apply_patch.`)
        const [path, to] = ("kind" in step ? [step.oldUri, step.newUri] : [step.textDocument.uri]).map(pathOf)
        if (!path) return yield* refuse("the server's edit is for a document that is no file.")
        const from = origins.get(path) ?? path
        if (to) {
          origins.set(to, from)
          moves.set(from, to)
        } else if ("edits" in step) edits.set(from, (edits.get(from) ?? []).concat(step.edits as Array<Lsp.TextEdit>))
      }
    }
    return { edits, moves: [...moves].map(([from, to]) => ({ from, to })) }
  })

/** A folder moves as its files, so that each is locked and can be both edited and moved. */
export const fileByFile = (
  given: RenamePlan["moves"],
): Effect.Effect<Pick<RenamePlan, "moves" | "vacated">, LspError, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const moves: Array<RenamePlan["moves"][number]> = []
    const vacated: Array<string> = []
    const queue = [...given]
    for (const move of queue) {
      const { from, to } = move
      const isLink = yield* Effect.isSuccess(fs.readLink(from))
      const names = yield* Effect.gen(function* () {
        return !isLink && (yield* fs.stat(from)).type === "Directory" ? yield* fs.readDirectory(from) : undefined
      }).pipe(Effect.mapError((error) => unreadable(from, error)))
      if (!names) moves.push(move)
      else if (given.includes(move)) vacated.push(from)
      for (const name of names ?? []) queue.push({ from: join(from, name), to: join(to, name) })
    }
    return { moves, vacated }
  })
