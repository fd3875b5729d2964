import * as Effect from "effect/Effect"
import { unfinishedBytes } from "../../domain/files/pager.ts"
import { createFile, type OldContent, replaceFile } from "../../domain/files/write.ts"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import type { Entry, FileError } from "../../services/files.ts"
import { isNotebookPath } from "../../services/notebook.ts"
import { runWork } from "../../services/run-work.ts"
import { afterCutOffChange } from "../cut-off.ts"
import { changeFiles, checkVersion, expectedVersion, filePath, mustBeWellFormed } from "./change.ts"
import { encodingLabel, namedEncoding } from "./encoding.ts"
import { mustBeNotebook } from "./notebook.ts"

const readStart = (entry: Entry): Effect.Effect<OldContent, FileError> => {
  let bytes = Buffer.alloc(0)
  const keepFirstPiece = (piece: Buffer): boolean => {
    bytes = Buffer.from(piece.subarray(0, piece.length - unfinishedBytes(piece)))
    return false
  }
  return Effect.map(entry.scan(keepFirstPiece), () => ({ bytes, isWhole: false }))
}

/** Some files may be written but not read, as under /proc and /sys. */
const isUnreadable = (error: FileError): boolean =>
  error._tag === "FileSystemFailure" && ["EACCES", "EPERM", "EINVAL"].includes(error.code)

const readOld = (entry: Entry): Effect.Effect<OldContent, FileError> =>
  entry.read.pipe(
    Effect.map((bytes) => ({ bytes, isWhole: true })),
    Effect.catchTag("FileTooLarge", () => readStart(entry)),
    Effect.catchIf(isUnreadable, () => Effect.succeed({ bytes: Buffer.alloc(0), isWhole: false })),
  )

/** Only a name with one of these can have a look-alike that is easy to miss. The others are spared the search. */
const MAY_HAVE_LOOKALIKE = /[ '"]|\P{ASCII}/u

const findLookalike = (entry: Entry): Effect.Effect<string | undefined> =>
  Effect.match(MAY_HAVE_LOOKALIKE.test(entry.path) ? entry.mustExist : Effect.void, {
    onSuccess: () => undefined,
    onFailure: (error) => (error._tag === "FileNotFound" ? error.lookalike : undefined),
  })

const parameters = {
  file_path: filePath,
  content: Param.text(""),
  encoding: encodingLabel,
  expected_version: expectedVersion,
}

const planWrite = Effect.fnUntraced(function* (entry: Entry, args: Param.Args<typeof parameters>) {
  yield* mustBeWellFormed("content", args.content)
  const request = { path: entry.path, text: args.content, encoding: yield* namedEncoding(args.encoding) }
  yield* checkVersion(entry, args.expected_version)
  const written =
    entry.kind === "missing"
      ? createFile(request, yield* findLookalike(entry))
      : yield* runWork(replaceFile(request, yield* readOld(entry)))
  if (written instanceof Error) return yield* written
  if (isNotebookPath(entry.path)) yield* mustBeNotebook(entry, written.content)
  return { changes: [{ _tag: "Write", entry, content: written.content } as const], summary: written.summary }
})

export const write = defineTool({
  name: "write",
  description:
    "Create a file, or replace all of it, with exactly this content. Makes parent directories. " +
    "To change part of a file, use edit.",
  access: "destroy",
  afterCutOff: afterCutOffChange,
  parameters,
  handler: (args) => changeFiles([{ path: args.file_path }], ([entry]) => planWrite(entry, args)),
})
