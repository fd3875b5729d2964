/** Turns the servers' workspace edits into edits and moves of files, and checks them. Changes nothing. */

import { join } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { plainReason } from "../../domain/errors/errno.ts"
import { pathOf } from "../../domain/lsp/files.ts"
import { isWithin } from "../../domain/path/within.ts"
import { offsetsIn, type TextEdit } from "../../domain/symbols/text-edits.ts"
import type { LspRequest } from "../../services/lsp.ts"
import { type RenamePlan, RenameRefused } from "../../services/symbols.ts"
import { BOM_WIDTHS, isInProject } from "./places.ts"

interface MergedEdits {
  /** By the path that each file has before the moves. */
  readonly edits: ReadonlyMap<string, ReadonlyArray<Lsp.TextEdit>>
  readonly moves: RenamePlan["moves"]
}

export const refuse = (reason: string, cause?: unknown): RenameRefused => new RenameRefused({ reason, cause })

/** Refuses a file outside the workspace or in an installed package. */
export const requireProjectFile = (request: LspRequest, path: string): Effect.Effect<void, RenameRefused, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const { workdir } = request
    const real = yield* Effect.orElseSucceed(fs.realPath(path), () => path)
    if (!isWithin(workdir, real)) return yield* refuse(`it would change ${real}, which is outside the workspace.`)
    const vendor = /^.*?\/vendor\//.exec(real.slice(workdir.length))?.[0]
    const isVendored = vendor && (yield* Effect.orElseSucceed(fs.exists(`${workdir}${vendor}modules.txt`), () => true))
    if (isVendored || !isInProject(request, real)) {
      return yield* refuse(`it would change ${real}, which is an installed package.`)
    }
  })

/** Undefined if an edit does not lie on the old name, or two overlap. */
export const checkedEdits = (
  text: string,
  edits: ReadonlyArray<Lsp.TextEdit>,
  name: string,
  newName: string,
): Array<TextEdit> | undefined => {
  const offsetOf = offsetsIn(text)
  // On the first line, the server may have counted a byte order mark.
  const shifted = ({ line, character }: Lsp.Position, by: number): number =>
    offsetOf({ line, character: line === 0 ? character - by : character })
  const unique = new Map<string, TextEdit>()
  for (const { range, newText } of edits) {
    const spans = BOM_WIDTHS.map((width) => ({ start: shifted(range.start, width), end: shifted(range.end, width) }))
    const onName = spans.find(({ start, end }) => text.slice(start, end) === name)
    // An edit that does more than change the name, such as adding an alias, may lie beside it.
    const span = onName ?? (newText === newName ? undefined : spans[0])
    if (!span) return undefined
    unique.set(`${span.start}:${span.end}:${newText}`, { ...span, text: newText })
  }
  const sorted = [...unique.values()].sort((a, b) => a.start - b.start || a.end - b.end)
  return sorted.every(({ start }, i) => start >= (sorted[i - 1]?.end ?? 0)) ? sorted : undefined
}

export const mergeWorkspaceEdits = (
  answers: ReadonlyArray<Lsp.WorkspaceEdit>,
): Effect.Effect<MergedEdits, RenameRefused> =>
  Effect.gen(function* () {
    const edits = new Map<string, Array<Lsp.TextEdit>>()
    const moves = new Map<string, string>()
    for (const { documentChanges, changes = {} } of answers) {
      const origins = new Map<string, string>()
      const steps = documentChanges ?? Object.entries(changes).map(([uri, edits]) => ({ textDocument: { uri }, edits }))
      for (const step of steps) {
        if ("kind" in step && step.kind !== "rename") {
          return yield* refuse(`the server asks to ${step.kind} ${step.uri}. Use apply_patch.`)
        }
        const path = pathOf("kind" in step ? step.oldUri : step.textDocument.uri)
        if (!path) return yield* refuse("the server's edit is for a document that is no file.")
        // An earlier step may have moved the file.
        const from = origins.get(path) ?? path
        if ("edits" in step) edits.set(from, (edits.get(from) ?? []).concat(step.edits as Array<Lsp.TextEdit>))
        const to = "kind" in step ? pathOf(step.newUri) : undefined
        if (!to) continue
        origins.set(to, from)
        moves.set(from, to)
      }
    }
    return { edits, moves: [...moves].map(([from, to]) => ({ from, to })) }
  })

/** A folder moves as its files, so that each is locked and can be both edited and moved. */
export const expandFolderMoves = (
  given: RenamePlan["moves"],
): Effect.Effect<Pick<RenamePlan, "moves" | "vacated">, RenameRefused, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const moves: Array<RenamePlan["moves"][number]> = []
    const vacated: Array<string> = []
    const queue = [...given]
    for (const move of queue) {
      const { from, to } = move
      const isLink = yield* Effect.isSuccess(fs.readLink(from))
      if (isLink || (yield* fs.stat(from)).type !== "Directory") {
        moves.push(move)
        continue
      }
      if (given.includes(move)) vacated.push(from)
      for (const name of yield* fs.readDirectory(from)) queue.push({ from: join(from, name), to: join(to, name) })
    }
    return { moves, vacated }
  }).pipe(Effect.mapError((cause) => refuse(`a file to move cannot be read: ${plainReason(cause.message)}.`, cause)))
