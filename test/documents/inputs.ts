import { deflateSync } from "node:zlib"
import { zipSync } from "fflate"

export const HELVETICA = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"

export const stream = (data: string | Buffer, keys = "") => {
  const body = typeof data === "string" ? data : data.toString("latin1")
  return `<<${keys}/Length ${body.length}>>\nstream\n${body}\nendstream`
}

export const shown = (...lines: string[]) =>
  `BT /F1 9 Tf 12 TL 20 780 Td ${lines.map((line) => `${line.startsWith("<") ? line : `(${line})`} '`).join(" ")} ET`

/** A string is a page's content. A buffer is content that was deflated twice. `extra` is object 4. */
export const pdf = (
  pages: Array<string | Buffer>,
  { font = HELVETICA, extra = "null", trailer = "", pageKeys = "", catalog = "" } = {},
) => {
  const objects = [
    `<</Type/Catalog/Pages 2 0 R${catalog}>>`,
    `<</Type/Pages/Kids[${pages.map((_, at) => `${5 + 2 * at} 0 R`).join(" ")}]/Count ${pages.length}>>`,
    font,
    extra,
    ...pages.flatMap((content, at) => [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents ${6 + 2 * at} 0 R/Resources<</Font<</F1 3 0 R>>>>${pageKeys}>>`,
      typeof content === "string"
        ? stream(deflateSync(content), "/Filter/FlateDecode")
        : stream(content, "/Filter[/FlateDecode/FlateDecode]"),
    ]),
  ]
  let text = "%PDF-1.7\n"
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`
  for (const [at, body] of objects.entries()) {
    table += `${`${text.length}`.padStart(10, "0")} 00000 n \n`
    text += `${at + 1} 0 obj\n${body}\nendobj\n`
  }
  const end = `trailer\n<</Size ${objects.length + 1}/Root 1 0 R${trailer}>>\nstartxref\n${text.length}\n%%EOF\n`
  return Buffer.from(text + table + end, "latin1")
}

/** Pages of 60 lines, each of which names its place. */
export const book = (pages: number) =>
  pdf(
    Array.from({ length: pages }, (_, page) =>
      shown(
        ...Array.from({ length: 60 }, (_, line) => `page ${page + 1} line ${line + 1} ${"harbour ".repeat(10)}end`),
      ),
    ),
  )

export const zip = (files: Record<string, string | Uint8Array>) =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(files).map(([name, data]) => [name, Buffer.from(data)]))))

const RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

export const relations = (...list: Array<[type: string, target: string]>) =>
  `<Relationships>${list.map(([type, target]) => `<Relationship Id="${type}" Type="${RELATIONS}/${type}" Target="${target}"/>`).join("")}</Relationships>`

/** Each of `parts` is a file such as `styles`, with the content of its root. */
export const docx = (
  body: string,
  parts: Record<string, string> = {},
  { link = "https://example.com/", head = "" } = {},
) =>
  zip({
    "_rels/.rels": relations(["officeDocument", "word/document.xml"]),
    "word/document.xml": `${head}<w:document><w:body>${body}</w:body></w:document>`,
    "word/_rels/document.xml.rels": relations(
      ["hyperlink", link],
      ...Object.keys(parts).map((name): [string, string] => [name, `${name}.xml`]),
    ),
    ...Object.fromEntries(Object.entries(parts).map(([name, xml]) => [`word/${name}.xml`, `<w:root>${xml}</w:root>`])),
  })

export const run = (text: string, format = "") => `<w:r><w:rPr>${format}</w:rPr><w:t>${text}</w:t></w:r>`

export const paragraph = (content: string, properties = "") =>
  `<w:p><w:pPr>${properties}</w:pPr>${content.startsWith("<") ? content : run(content)}</w:p>`

/** What `view` shows, without line numbers and the two lines at the end. */
export const rowsOf = (viewed: string) =>
  viewed
    .split("\n")
    .slice(0, -2)
    .map((row) => row.replace(/^\d+\|/, ""))
    .join("\n")
