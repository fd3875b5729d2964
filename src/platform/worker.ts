/** Worker threads: starting one, and what its entry file needs. */
import { realpathSync } from "node:fs"
import { createRequire } from "node:module"
import { parentPort, Worker, type WorkerOptions, workerData } from "node:worker_threads"

export type { Worker }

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

/** In a worker: the `workerData` that it was started with. */
export const workerInput = <Input>(): Input => workerData as Input

/** In a worker: replies to each message from the main thread. If `answer` throws, the worker ends with that error. */
export const answerMessages = <Request, Reply>(answer: (request: Request) => Reply | Promise<Reply>): void => {
  parentPort?.on("message", async (request: Request) => {
    try {
      parentPort?.postMessage(await answer(request))
    } catch (error) {
      // Not left as a rejection, which NODE_OPTIONS can turn into a warning.
      process.nextTick(() => {
        throw error
      })
    }
  })
}
