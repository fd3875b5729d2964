/** Reads the servers' workspace edits: which files they make, edit, move and remove, and where each edit lies. */
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { pathOf } from "../../domain/lsp/files.ts"
import { EditRefused } from "../../domain/symbols/declaration-edit.ts"
import { offsetsIn, type TextEdit } from "../../domain/symbols/text-edits.ts"
import { BOM_WIDTHS } from "./places.ts"

/** By the path that each file has before the moves. */
interface MergedEdits {
  readonly edits: Map<string, ReadonlyArray<Lsp.TextEdit>>
  readonly moves: Map<string, string>
  readonly created: Set<string>
  readonly removed: Set<string>
}

export const refuse = (reason: string, cause?: unknown): EditRefused => new EditRefused({ reason, cause })

/** Undefined if two overlap. Insertions at one place keep their order. */
const inOrder = (edits: ReadonlyArray<TextEdit>): Array<TextEdit> | undefined => {
  const sorted = edits.toSorted((a, b) => a.start - b.start || a.end - b.end)
  return sorted.every(({ start, end }, i) => start <= end && start >= (sorted[i - 1]?.end ?? 0)) ? sorted : undefined
}

/** Undefined if two edits overlap. Those that change nothing are left out. */
export const placedEdits = (text: string, edits: ReadonlyArray<Lsp.TextEdit>): Array<TextEdit> | undefined => {
  const offsetOf = offsetsIn(text)
  const placed = edits.map(({ range, newText }) => ({
    start: offsetOf(range.start),
    end: offsetOf(range.end),
    text: newText,
  }))
  return inOrder(placed.filter((edit) => text.slice(edit.start, edit.end) !== edit.text))
}

/** For a rename. Undefined if an edit does not lie on the old name, or two overlap. */
export const nameEdits = (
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
  return inOrder([...unique.values()])
}

const fileAt = (uri: string): Effect.Effect<string, EditRefused> => {
  const path = pathOf(uri)
  return path ? Effect.succeed(path) : refuse("the server's edit is for a document that is no file.")
}

export const mergeWorkspaceEdits = (
  answers: ReadonlyArray<Lsp.WorkspaceEdit>,
): Effect.Effect<MergedEdits, EditRefused> =>
  Effect.gen(function* () {
    const merged: MergedEdits = { edits: new Map(), moves: new Map(), created: new Set(), removed: new Set() }
    const { edits, moves, created, removed } = merged
    for (const { documentChanges, changes } of answers) {
      const origins = new Map<string, string>()
      // An earlier step may have moved the file.
      const originOf = (uri: string): Effect.Effect<string, EditRefused> =>
        Effect.map(fileAt(uri), (path) => origins.get(path) ?? path)
      const plain = Object.entries(changes ?? {}).map(([uri, edits]) => ({ textDocument: { uri }, edits }))
      for (const step of documentChanges ?? plain) {
        if ("edits" in step) {
          const path = yield* originOf(step.textDocument.uri)
          edits.set(path, (edits.get(path) ?? []).concat(step.edits as Array<Lsp.TextEdit>))
        } else if (step.kind === "rename") {
          const [from, to] = [yield* originOf(step.oldUri), yield* fileAt(step.newUri)]
          origins.set(to, from)
          moves.set(from, to)
        } else if (step.kind === "create") {
          const path = yield* fileAt(step.uri)
          created.add(path)
          edits.set(path, [])
        } else {
          const path = yield* originOf(step.uri)
          if (!created.delete(path)) removed.add(path)
          edits.delete(path)
          moves.delete(path)
        }
      }
    }
    return merged
  })
