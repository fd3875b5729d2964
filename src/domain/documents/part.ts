/** What is asked of a document's converter, and what it gives. */

export interface PartRequest {
  readonly bytes: Uint8Array
  /** From 1. */
  readonly firstPage: number
}

/** Some pages of a PDF, or all of a Word file. */
export interface Part {
  /** Whole lines, each with its line break. */
  readonly text: string
  /** Only a PDF has pages. */
  readonly pages?: { readonly last: number; readonly total: number }
}

/** Undefined after the last part. */
export const nextPage = ({ pages }: Part): number | undefined =>
  pages && pages.last < pages.total ? pages.last + 1 : undefined
