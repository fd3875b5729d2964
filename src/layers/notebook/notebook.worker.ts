/** Reads and edits notebooks off the main thread, one at a time. A failure ends the thread. */
import { runJob } from "../../domain/notebook/jobs.ts"
import { answerMessages } from "../../platform/worker.ts"

answerMessages(runJob)
