import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Job, JobName, JobResult, Reply } from "../../domain/notebook/jobs.ts"
import { NotANotebook, Notebooks, NotebookTooCostly } from "../../services/notebook.ts"
import { makeWorkers } from "../workers.ts"

export const NotebooksLive: Layer.Layer<Notebooks> = Layer.scoped(
  Notebooks,
  Effect.map(makeWorkers<Job, Reply>({ name: "notebook", heapMb: 768, timeoutSeconds: 30 }), (runInWorker) => ({
    run: <Name extends JobName>(name: Name, bytes: Uint8Array, input: unknown) =>
      runInWorker({ name, bytes, input }).pipe(
        Effect.mapError((cause) => new NotebookTooCostly({ cause })),
        Effect.flatMap((reply) =>
          "problem" in reply ? new NotANotebook(reply) : Effect.succeed(reply.result as JobResult<Name>),
        ),
      ),
  })),
)
