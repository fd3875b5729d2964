/** The live Documents. Its code loads on first use. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { Documents } from "../../services/documents.ts"

export const DocumentsLive: Layer.Layer<Documents> = Layer.scoped(
  Documents,
  Effect.gen(function* () {
    const loaded = yield* Effect.promise(() => import("./documents.ts")).pipe(
      Effect.flatMap(({ makeDocuments }) => makeDocuments),
      Scope.extend(yield* Effect.scope),
      Effect.cached,
      // Otherwise the first call's interruption would be kept as the result.
      Effect.map(Effect.uninterruptible),
    )
    return Documents.of({
      scan: (...args) => Effect.flatMap(loaded, ({ scan }) => scan(...args)),
      picture: (file) => Effect.flatMap(loaded, ({ picture }) => picture(file)),
    })
  }),
)
