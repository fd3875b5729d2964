/** What `view` gives for a PDF, a Word file or an image. */
import * as Effect from "effect/Effect"
import { nextPage, type Part } from "../../domain/documents/part.ts"
import { describeSize, type Picture } from "../../domain/documents/picture.ts"
import { makePager, renderRows, type ViewRequest } from "../../domain/files/page.ts"
import { versionLine, versionOf } from "../../domain/files/version.ts"
import type { Content } from "../../mcp/tool.ts"
import { Documents, type NamedBytes } from "../../services/documents.ts"

/** A paragraph of a Word file is one line. */
const MAX_LINE_WIDTH = 10_000

const scaledNote = ({ original, ...picture }: Picture): string => {
  if (!original) return ""
  const isSmaller = describeSize(original) !== describeSize(picture)
  const change = isSmaller ? `Scaled down from ${describeSize(original)}: for detail, view a crop` : "Compressed to fit"
  const frames = original.frames > 1 ? ` This is the first of ${original.frames} frames.` : ""
  return `[${change}. The file is unchanged.${frames}]\n`
}

export const viewImage = Effect.fnUntraced(function* (file: NamedBytes) {
  const picture = yield* (yield* Documents).picture(file)
  const { bytes, mimeType } = picture
  const facts = [file.name, mimeType, describeSize(picture), versionLine(file.bytes)]
  return [
    { type: "image", data: Buffer.from(bytes).toString("base64"), mimeType },
    { type: "text", text: `${scaledNote(picture)}[${facts.join(" | ")}]` },
  ] satisfies Array<Content>
})

const documentNote = ({ pages }: Part, firstPage: number, hasMore: boolean): string => {
  if (!pages) return "[The text of a Word file, as Markdown.]"
  const advice = firstPage > 1 ? `Lines count from page ${firstPage}: keep page=${firstPage} with an offset.` : ""
  return `[The text of a PDF. Pages: ${pages.total}.${hasMore ? ` ${advice || "To jump to one, pass page."}` : ""}]`
}

/** Undefined if the file is neither a PDF nor a Word file. */
export const viewDocument = Effect.fnUntraced(function* (file: NamedBytes, request: ViewRequest, firstPage: number) {
  const pager = makePager(request, MAX_LINE_WIDTH)
  const last = yield* (yield* Documents).scan(file, firstPage, ({ text }) => {
    pager.push(Buffer.from(text))
    return !pager.more
  })
  if (!last) return undefined
  const note = documentNote(last, firstPage, pager.more)
  const isCounted = nextPage(last) === undefined
  return renderRows(pager, request, { notes: [note], isCounted, version: versionOf(file.bytes) })
})
