/** Reads one page of a file for `view`, in any encoding, and writes the lines that end it. */
import { type DocumentKind, documentKind } from "../documents/kind.ts"
import { isImage, type Transcoder, transcoder } from "../text/file-encoding.ts"
import { type Encoding, nameOf } from "../text/legacy-encoding.ts"
import { encodingToRead, isBinaryIn } from "../text/text-file.ts"
import { type PageRequest, Pager } from "./pager.ts"
import { versioner } from "./version.ts"

const MAX_LINE_WIDTH = 2000
/** A larger file is read only as far as the page. */
const MAX_READ_THROUGH = 16 * 2 ** 20
/** As long as the notes and the last line can be. They are known only after the rows. */
const FOOTER_SPACE = " ".repeat(350)
/** As long as a line's number and the notice of its cut can be. */
const ROW_SPACE = " ".repeat(100)

export type ViewRequest = Omit<PageRequest, "width"> & { readonly notes?: ReadonlyArray<string> }

/** The text of a page, or else what kind of file it is. */
type Viewed = string | { readonly kind: DocumentKind | "image" | "binary" }

/** What the rows do not show, and a caller who writes the whole file must know. */
const formatNote = ({ hasCrlf, hasLf, hasBom }: Pager, encoding: Encoding): string | false => {
  const facts = [
    hasCrlf && (hasLf ? "both CRLF and LF line endings" : "CRLF line endings"),
    hasBom && `a byte order mark (BOM) of ${nameOf(encoding).toUpperCase()}`,
  ].filter(Boolean)
  return facts.length > 0 && `[The file has ${facts.join(" and ")}.]`
}

const undecodedNote = ({ wellFormed, rows }: Pager, encoding: Encoding): string | false => {
  if (!wellFormed)
    return "[The file is not UTF-8: other bytes show as U+FFFD. Pass its encoding, such as shift_jis or latin1.]"
  const hasUndecoded = encoding !== "utf-8" && rows.some((row) => row.includes("\ufffd"))
  return hasUndecoded && `[Bytes that are not valid ${nameOf(encoding)} show as U+FFFD.]`
}

interface Footer {
  readonly notes: ReadonlyArray<string | false>
  /** Whether the pager has seen every line. */
  readonly isCounted: boolean
  readonly version: string | undefined
}

export const makePager = (request: ViewRequest, maxWidth: number = MAX_LINE_WIDTH): Pager => {
  const budget = request.budget.less(FOOTER_SPACE, ...(request.notes ?? []).map((note) => `${note}\n`))
  // One character may take two units, and paging must move on.
  const width = Math.max(2, budget.less(ROW_SPACE).atMost(maxWidth).chars)
  return new Pager({ ...request, budget, width })
}

export const renderRows = (
  pager: Pager,
  { offset, column }: ViewRequest,
  { notes, isCounted, version }: Footer,
): string => {
  const { rows, total, more } = pager
  const last = offset + rows.length
  const facts = [
    isCounted && `Total lines: ${total}`,
    `Showing: ${rows.length > 0 ? `${offset + 1}-${last}` : "0-0"}`,
    more && `Next offset: ${last}`,
    version !== undefined && `Version: ${version}`,
  ]
  const footer = [
    rows.length === 0 && (total === 0 ? "(empty file)" : `(empty: offset ${offset} is beyond the end of the file)`),
    column > 0 && `[Each line is shown from column ${column}.]`,
    ...notes,
    `[${facts.filter(Boolean).join(" | ")}]`,
  ]
  return [...rows, ...footer.filter(Boolean)].join("\n")
}

/** `version` is undefined if the file was not read to its end. */
const render = (pager: Pager, request: ViewRequest, encoding: Encoding, version?: string): string => {
  const notes = [undecodedNote(pager, encoding), formatNote(pager, encoding), ...(request.notes ?? [])]
  return renderRows(pager, request, { notes, isCounted: version !== undefined, version })
}

interface PageReader {
  /** Takes the next piece of the file. False if no more is needed. */
  readonly push: (piece: Buffer) => boolean
  readonly finish: () => Viewed
}

/** A page of UTF-8 that stands for a file, whose version is given. */
export const textPage = (text: Buffer, request: ViewRequest, version: string): string => {
  const pager = makePager(request)
  pager.push(text)
  pager.end()
  return render(pager, request, "utf-8", version)
}

export const pageReader = (request: ViewRequest, fileSize: number, named: Encoding | undefined): PageReader => {
  const pager = makePager(request)
  const version = versioner()
  let encoding: Encoding = "utf-8"
  let transcode: Transcoder | undefined
  let bytesRead = 0
  let earlyResult: Viewed | undefined

  const push = (piece: Buffer): boolean => {
    // The first piece decides what kind of file it is.
    if (!transcode) {
      encoding = encodingToRead(piece, named) ?? "utf-8"
      transcode = typeof encoding === "object" ? encoding.transcoder() : transcoder(encoding)
      if (isImage(piece)) earlyResult = { kind: "image" }
      else if (isBinaryIn(piece, encoding)) earlyResult = { kind: documentKind(piece) ?? "binary" }
    }
    if (earlyResult) return false
    pager.push(transcode(piece))
    version.update(piece)
    bytesRead += piece.length
    const stops = pager.more && Math.max(fileSize, bytesRead) > MAX_READ_THROUGH
    if (stops) earlyResult = render(pager, request, encoding)
    return !stops
  }

  const finish = (): Viewed => {
    if (earlyResult) return earlyResult
    if (transcode) pager.push(transcode())
    pager.end()
    return render(pager, request, encoding, version.digest())
  }

  return { push, finish }
}
