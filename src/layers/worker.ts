import { createRequire } from "node:module"
import { Worker, type WorkerOptions } from "node:worker_threads"

/** Starts a file of src/workers. The package's `imports` lead to its bundle from the library and the executable alike. */
export const startWorker = (name: string, options: WorkerOptions): Worker =>
  new Worker(createRequire(import.meta.url).resolve(`#workers/${name}`), { execArgv: [], ...options })
    // An error that follows an interruption has no other listener.
    .on("error", () => {})
