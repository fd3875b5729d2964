import { realpathSync } from "node:fs"
import { createRequire } from "node:module"
import { Worker, type WorkerOptions } from "node:worker_threads"

/** No thread can start in a process whose current folder was deleted, even if one of that name has been made since. */
const leaveDeletedFolder = (): void => {
  try {
    realpathSync.native(".")
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") process.chdir("/")
  }
}

/** Starts `NAME.worker.ts`. The package's `imports` lead to its bundle from the library and the executable alike. */
export const startWorker = (name: string, options: WorkerOptions): Worker => {
  leaveDeletedFolder()
  const worker = new Worker(createRequire(import.meta.url).resolve(`#workers/${name}`), { execArgv: [], ...options })
  // An error that follows an interruption has no other listener.
  return worker.on("error", () => {})
}
