/** Diagnostics of files that were just changed, from the servers that happen to be running. */
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { Recheck } from "../../services/lsp-pool.ts"
import type { Pool } from "./pool.ts"

export const recheck = (
  _pool: Pool,
  _workdir: string,
  _paths: ReadonlyArray<string>,
): Effect.Effect<Recheck, never, FileSystem> => Effect.succeed({ checked: [], pending: [], doubts: [] })
