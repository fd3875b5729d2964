/** `bezalel end-jobs TREES`: what the watchdog of a stdio server runs once that server has been killed. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { terminateTree } from "../platform/process-tree.ts"
import { type UsageError, usageErrorAbout } from "./errors.ts"
import type { Inputs } from "./sources.ts"

const Trees = Schema.parseJson(
  Schema.Array(
    Schema.Struct({
      pid: Schema.optionalWith(Schema.Int.pipe(Schema.greaterThan(1)), { exact: true, nullable: true }),
      marker: Schema.String.pipe(Schema.pattern(/^BZL_\w+=\d+$/)),
      startTime: Schema.optionalWith(Schema.String, { exact: true }),
    }),
  ),
)

export const endJobs = (_: Inputs, [json]: ReadonlyArray<string>): Effect.Effect<void, UsageError> =>
  Schema.decodeUnknown(Trees)(json).pipe(
    Effect.mapError(usageErrorAbout("TREES is not as a server writes it")),
    // With no id, only the marker can match.
    Effect.map((trees) => trees.map((tree) => ({ pid: Number.NaN, ...tree }))),
    Effect.flatMap(Effect.forEach(terminateTree, { concurrency: "unbounded", discard: true })),
    Effect.uninterruptible,
  )
