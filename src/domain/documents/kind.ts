/** Tells documents from other files by their first bytes. */
import { isBinary } from "../text/binary.ts"

/** How much of the start of a file is judged. */
export const DOCUMENT_SAMPLE_BYTES = 4096
/** Readers allow so much before the header of a PDF. */
const PDF_HEADER_BYTES = 1024
const ZIP = "PK\x03\x04"
const COMPOUND_FILE = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
/** The entries of an Office file come in any order. */
const OFFICE_ENTRIES = ["[Content_Types].xml", "_rels/", "word/", "docProps/", "customXml/"]

/** Only all of an `office` file tells whether it is Word's. */
export type DocumentKind = "pdf" | "office"

const sampleOf = (start: Uint8Array): string => Buffer.from(start.subarray(0, DOCUMENT_SAMPLE_BYTES)).toString("latin1")

/** The container of Office files from before 2007, and of encrypted ones. */
export const isCompoundFile = (start: Uint8Array): boolean => sampleOf(start).startsWith(COMPOUND_FILE)

export const documentKind = (start: Uint8Array): DocumentKind | undefined => {
  if (!isBinary(start)) return undefined
  const sample = sampleOf(start)
  if (sample.startsWith(ZIP)) return OFFICE_ENTRIES.some((name) => sample.includes(name)) ? "office" : undefined
  if (isCompoundFile(start)) return "office"
  // An archive may have a PDF as its first file, but its own header has NULs.
  const header = sample.indexOf("%PDF-")
  return header >= 0 && header <= PDF_HEADER_BYTES && !sample.slice(0, header).includes("\0") ? "pdf" : undefined
}
