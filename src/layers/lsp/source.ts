import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { SourceUnreadable } from "../../services/lsp-errors.ts"
import { limits } from "./limits.ts"

const TOO_LARGE = `it is over ${limits.sourceBytes / 2 ** 20} MiB, the limit for a source`

/** A source file's text, without its byte order mark. */
export const readSource = (fs: FileSystem, path: string): Effect.Effect<string, SourceUnreadable> =>
  Effect.gen(function* () {
    const { type, size } = yield* fs.stat(path)
    if (type !== "File") return yield* new SourceUnreadable({ path, reason: "it is not a regular file" })
    if (size > limits.sourceBytes) return yield* new SourceUnreadable({ path, reason: TOO_LARGE })
    const { legacyHookDecode } = yield* Effect.promise(() => import("@exodus/bytes/encoding-lite.js"))
    return legacyHookDecode(yield* fs.readFile(path), "utf-8")
  }).pipe(Effect.mapError((error) => (error._tag === "SourceUnreadable" ? error : SourceUnreadable.from(path, error))))
