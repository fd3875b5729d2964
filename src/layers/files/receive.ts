/** Streams into a file. The transfer holds no lock: a slow one must not keep others from the file. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { versioner } from "../../domain/files/version.ts"
import { ChangedByAnother } from "../../services/files.ts"
import { commit } from "./commit.ts"
import { during } from "./io.ts"
import { type Files, withFile } from "./open.ts"
import { sameStamp } from "./other-writers.ts"
import { mustBeWritable } from "./permissions.ts"
import { append, newFileOptions, TempFiles } from "./temp-files.ts"

export const receive = Effect.fn("Workspace.receive")(function* <E, R>(
  files: Files,
  path: string,
  content: Stream.Stream<Uint8Array, E, R>,
) {
  const target = yield* withFile(files, path, "shared", Effect.succeed)
  const writing = during("write", target.path)
  yield* writing(mustBeWritable(files, target))
  const tempFiles = new TempFiles()
  const replaces = target.kind === "file"
  const version = versioner()
  let bytes = 0

  const transfer = Effect.gen(function* () {
    const open = (path: string) => Effect.map(files.fs.open(path, newFileOptions(replaces)), (file) => ({ path, file }))
    const temporary = yield* writing(tempFiles.make(target.real, replaces, open))
    yield* Stream.runForEach(content, (piece) => {
      bytes += piece.length
      version.update(piece)
      return Effect.uninterruptible(writing(append(temporary.file, piece)))
    })
    return temporary.path
  })
  const putInPlace = (temporary: string) =>
    withFile(files, path, "exclusive", (entry) =>
      entry.real === target.real && sameStamp(entry.stamp, target.stamp)
        ? commit(files, [{ _tag: "Write", entry, content: temporary, isStaged: true }])
        : new ChangedByAnother({ path: entry.path }),
    )
  yield* Effect.scoped(transfer).pipe(
    // The long wait for a large file comes before the lock. The commit's own sync then has little to do.
    Effect.tap((temporary) => writing(files.disk.sync(temporary))),
    Effect.flatMap(putInPlace),
    Effect.ensuring(tempFiles.removeAll(files.fs)),
  )
  return { bytes, version: version.digest() }
})
