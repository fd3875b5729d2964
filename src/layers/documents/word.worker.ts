/** Converts Word files off the main thread. A failure ends the thread. */
import { readWord } from "../../domain/documents/word/index.ts"
import { answerMessages } from "../../platform/worker.ts"

answerMessages(readWord)
