/** Telling a running server what has changed on disk. */
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { uriOf } from "../../domain/lsp/files.ts"
import type { FileChange } from "../../services/file-tree.ts"
import type { RunningServer, UpdatePlan } from "./adapters/default.ts"
import type { Documents } from "./documents.ts"
import { readSource } from "./source.ts"

const CHANGE_TYPES = { created: 1, changed: 2, deleted: 3 } as const

/** The present texts of these files. An open one that can no longer be read is closed. */
const readAgain = Effect.fnUntraced(function* (fs: FileSystem, documents: Documents, paths: ReadonlyArray<string>) {
  const texts = new Map<string, string>()
  for (const path of paths) {
    const text = yield* Effect.option(readSource(fs, path))
    const document = documents.open.get(path)
    if (Option.isSome(text)) texts.set(path, text.value)
    else if (document) documents.close(document)
  }
  return texts
})

export const sendChanges = Effect.fnUntraced(function* (
  fs: FileSystem,
  { client, connection }: RunningServer,
  documents: Documents,
  changes: ReadonlyArray<FileChange>,
  plan: UpdatePlan,
): Effect.fn.Return<void> {
  const toEdit = new Set(plan._tag === "EditFiles" ? plan.paths : [])
  const toSend = changes.map(({ path }) => path).filter((path) => documents.open.has(path) || toEdit.has(path))
  const texts = yield* readAgain(fs, documents, toSend)
  for (const document of documents.open.values()) {
    if (changes.some(({ path }) => path !== document.path)) document.otherFilesChanged = true
  }

  // A server that pushes might answer a notification about an open file with diagnostics for the text that it still holds.
  const announced = changes.filter(({ path }) => client.pulls || !texts.has(path))
  if (plan._tag === "AnnounceOpenFiles") {
    for (const path of documents.open.keys()) announced.push({ path, kind: "created", installed: false })
  }
  if (announced.length > 0) {
    connection.notify("workspace/didChangeWatchedFiles", {
      changes: announced.map(({ path, kind }) => ({ uri: uriOf(path), type: CHANGE_TYPES[kind] })),
    })
  }

  for (const [path, text] of texts) {
    // Only an edit makes the server check a file's importers again; opening it with new text does not.
    if (!documents.open.has(path) && toEdit.has(path)) documents.setText(path, `${text}\n`)
    documents.setText(path, text)
  }
})
