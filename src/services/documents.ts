/** The contract for files that are not text: the text of PDFs and Word files, and images that a model can take. */
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { Part } from "../domain/documents/part.ts"
import type { Picture } from "../domain/documents/picture.ts"

export type { Part, Picture }

interface Problem {
  /** A path or an address, as results show it. */
  readonly source: string
  readonly problem: string
  readonly cause?: unknown
}

export class DocumentUnreadable extends Data.TaggedError("DocumentUnreadable")<Problem> {
  override get message(): string {
    return `cannot read ${this.source}: ${this.problem}. Use another copy, or convert it with bash.`
  }
}

export class NoSuchPage extends Data.TaggedError("NoSuchPage")<{
  readonly source: string
  readonly page: number
  readonly total: number
}> {
  override get message(): string {
    return `${this.source} has no page ${this.page}: its last page is ${this.total}.`
  }
}

export class ImageRefused extends Data.TaggedError("ImageRefused")<Problem> {
  override get message(): string {
    return `cannot show the image ${this.source}: ${this.problem}. Convert or shrink a copy with bash, and view that.`
  }
}

export type DocumentError = DocumentUnreadable | NoSuchPage

export interface NamedBytes {
  /** For errors. */
  readonly name: string
  readonly bytes: Uint8Array
}

export class Documents extends Context.Tag("bezalel/Documents")<
  Documents,
  {
    /**
     * Hands over the text from `firstPage` on, in parts, until `visit` returns false. Only those parts are converted.
     * Gives the last of them, or undefined if the file is neither a PDF nor a Word file.
     */
    readonly scan: (
      file: NamedBytes,
      firstPage: number,
      visit: (part: Part) => boolean,
    ) => Effect.Effect<Part | undefined, DocumentError>
    /** A PNG, JPEG, GIF or WebP image as it is, or a smaller copy if model providers would reject it. */
    readonly picture: (file: NamedBytes) => Effect.Effect<Picture, ImageRefused>
  }
>() {}
