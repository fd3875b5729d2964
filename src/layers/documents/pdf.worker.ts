/** Reads pages of PDFs off the main thread. A failure ends the thread. */
import type { PartRequest } from "../../domain/documents/part.ts"
import { readPdf } from "../../domain/documents/pdf.ts"
import { startPdfium } from "../../platform/pdfium.ts"
import { answerMessages } from "../../platform/worker.ts"

answerMessages(async (request: PartRequest) => readPdf(await startPdfium(), request))
