import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { plainReason } from "../../domain/errors/errno.ts"
import { SourceUnreadable } from "../../services/lsp.ts"
import { limits } from "./limits.ts"

/** Some servers count the byte order mark of a file that they read themselves, as one unit or as three. */
export const MARK_WIDTHS: ReadonlyArray<number> = [0, 1, 3]

export const unreadable = (
  path: string,
  error: { readonly message: string; readonly reason?: string },
): SourceUnreadable =>
  new SourceUnreadable({
    path,
    reason:
      error.reason === "NotFound" ? "file not found. Find source files with glob or ls" : plainReason(error.message),
  })

/** A source file's text, without its byte order mark. */
export const readSource = (path: string): Effect.Effect<string, SourceUnreadable, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const { type, size } = yield* fs.stat(path)
    if (type !== "File") return yield* Effect.fail({ message: "it is not a regular file" })
    if (size > limits.sourceBytes) {
      return yield* Effect.fail({ message: `it is over ${limits.sourceBytes / 2 ** 20} MiB, the limit for a source` })
    }
    const { legacyHookDecode } = yield* Effect.promise(() => import("@exodus/bytes/encoding-lite.js"))
    return legacyHookDecode(yield* fs.readFile(path), "utf-8")
  }).pipe(Effect.mapError((error) => unreadable(path, error)))
