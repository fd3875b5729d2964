/** What the readers of a PDF share. PDFium's objects are numbers: their addresses in its memory. */
import type { WrappedPdfiumModule } from "@embedpdf/pdfium"

export type Pdfium = WrappedPdfiumModule & { readonly pdfium: { readonly HEAPU8: Uint8Array } }

export interface OpenPdf {
  readonly pdfium: Pdfium
  readonly document: number
  readonly form: number
}

/** A count is negative after a failure. */
export const indexes = (count: number): Array<number> => Array.from({ length: Math.max(count, 0) }, (_, index) => index)

/** Calls a function that fills a buffer with UTF-16, and gives the size that it needs, with two bytes for the end. */
export const readString = ({ pdfium }: Pdfium, fill: (address: number, bytes: number) => number): string => {
  const bytes = fill(0, 0)
  if (bytes <= 2) return ""
  const address = pdfium.wasmExports.malloc(bytes)
  fill(address, bytes)
  const text = Buffer.from(pdfium.HEAPU8.subarray(address, address + bytes - 2)).toString("utf16le")
  pdfium.wasmExports.free(address)
  return text
}
