/** What the sidecar is holding, for /metrics. */
import * as Effect from "effect/Effect"
import type { Gauge } from "../mcp/metrics.ts"
import { JobRegistry } from "../services/jobs.ts"
import { LspPool } from "../services/lsp.ts"

export const sidecarGauges: Effect.Effect<ReadonlyArray<Gauge>, never, JobRegistry | LspPool> = Effect.gen(
  function* () {
    const jobs = yield* (yield* JobRegistry).list
    const running = jobs.filter((job) => job.record().running).length
    const servers = yield* (yield* LspPool).running
    return [
      {
        name: "bezalel_jobs",
        help: "Background jobs that can be read.",
        samples: [
          [{ state: "running" }, running],
          [{ state: "completed" }, jobs.length - running],
        ],
      },
      {
        name: "bezalel_language_servers",
        help: "Language server processes that are running.",
        samples: [[{}, servers]],
      },
    ]
  },
)
