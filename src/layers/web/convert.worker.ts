/** Decodes and converts pages off the main thread, one at a time. A failure ends the thread. */
import { renderPage } from "../../domain/web/page.ts"
import { answerMessages } from "../../platform/worker.ts"

answerMessages(renderPage)
