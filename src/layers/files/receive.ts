/** Streams into a file. The transfer holds no lock: a slow one must not keep others from the file. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { versioner } from "../../domain/files/version.ts"
import { ChangedByAnother } from "../../services/files.ts"
import { commit, withTransaction } from "./commit.ts"
import { during } from "./io.ts"
import type { Journal } from "./journal/index.ts"
import { observed } from "./observed.ts"
import { type Files, withFile } from "./open.ts"
import { sameStamp } from "./other-writers.ts"
import { mustBeWritable } from "./permissions.ts"
import { append, newFileOptions } from "./temp-files.ts"
import type { Transaction } from "./transaction.ts"

export const receive = Effect.fn("Workspace.receive")(function* <E, R>(
  files: Files,
  journal: Journal,
  path: string,
  content: Stream.Stream<Uint8Array, E, R>,
) {
  const target = yield* withFile(files, path, "shared", Effect.succeed)
  const writing = during("write", target.path)
  yield* writing(mustBeWritable(files, target))
  const replaces = target.kind === "file"
  const version = versioner()
  let bytes = 0

  const transfer = Effect.fnUntraced(function* ({ tempFiles }: Transaction) {
    const open = (path: string) => Effect.map(files.fs.open(path, newFileOptions(replaces)), (file) => ({ path, file }))
    const temporary = yield* writing(tempFiles.make(target.real, replaces, open))
    yield* Stream.runForEach(content, (piece) => {
      bytes += piece.length
      version.update(piece)
      return Effect.uninterruptible(writing(append(temporary.file, piece)))
    })
    return temporary.path
  })
  const putInPlace = (tx: Transaction, temporary: string) =>
    withFile(files, path, "exclusive", (entry) =>
      entry.real === target.real && sameStamp(entry.stamp, target.stamp)
        ? observed(
            [{ _tag: "Copy", entry, source: temporary }],
            commit(tx, [{ _tag: "Write", entry, content: temporary, isStaged: true }]),
          )
        : new ChangedByAnother({ path: entry.path }),
    )
  yield* withTransaction(files, journal, { changes: [{ _tag: "Write" }] }, (tx) =>
    Effect.scoped(transfer(tx)).pipe(
      // The long wait for a large file comes before the lock. The commit's own sync then has little to do.
      Effect.tap((temporary) => writing(files.disk.sync(temporary))),
      Effect.flatMap((temporary) => putInPlace(tx, temporary)),
    ),
  )
  return { bytes, version: version.digest() }
})
