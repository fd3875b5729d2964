/** Decodes and converts pages off the main thread, one at a time. A failure ends the thread. */
import { parentPort } from "node:worker_threads"
import { renderPage, type Source } from "../../domain/web/page.ts"

parentPort?.on("message", (source: Source) => parentPort?.postMessage(renderPage(source)))
