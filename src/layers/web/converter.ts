/** Converts pages in worker threads. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Rendered, Source } from "../../domain/web/page.ts"
import { ConversionFailed } from "../../services/web.ts"
import { makeWorkers } from "../workers.ts"

/** Gives undefined for binary content. */
type Convert = (source: Source) => Effect.Effect<Rendered | undefined, ConversionFailed>

export const makeConverter: Effect.Effect<Convert, never, Scope.Scope> = Effect.map(
  makeWorkers<Source, Rendered | undefined>({ name: "convert", heapMb: 256 }),
  (run) => (source) => Effect.mapError(run(source), (cause) => new ConversionFailed({ cause })),
)
