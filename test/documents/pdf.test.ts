import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { constants, deflateRawSync, deflateSync } from "node:zlib"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"
import * as TestContext from "effect/TestContext"
import { expect, test } from "vitest"
import { DocumentsLive } from "../../src/layers/documents/index.ts"
import { Documents, type Part } from "../../src/services/documents.ts"
import { canRun, reusedSidecar } from "../files/support.ts"
import { origin } from "../support/origin.ts"
import { book, pdf, rowsOf, shown, stream } from "./inputs.ts"

const withFiles = await reusedSidecar()
const view = (bytes: Buffer, args = {}) => withFiles({ a: bytes }).ok("view", { file_path: "a", ...args })
const refusal = (bytes: Buffer, args = {}) => withFiles({ a: bytes }).fails("view", { file_path: "a", ...args })
const long = book(40)

test("a PDF is known by its bytes, and read by page", async () => {
  const bytes = pdf([shown("Harbour budget", "for 2027"), shown("Costs")])
  expect(await view(bytes)).toMatch(
    /^1\|\[Page 1 of 2\]\n2\|Harbour budget\n3\|for 2027\n4\|\[Page 2 of 2\]\n5\|Costs\n\[The text of a PDF. Pages: 2.\]\n\[Total lines: 5 \| Showing: 1-5 \| Version: \w+\]$/,
  )
  expect(rowsOf(await view(bytes, { page: 2 }))).toBe("[Page 2 of 2]\nCosts")
  expect(await refusal(bytes, { page: 3 })).toContain("a has no page 3: its last page is 2.")
  const s = withFiles({ "notes.pdf": "A PDF starts with %PDF-1.7" })
  expect(await s.ok("view", { file_path: "notes.pdf" })).toMatch(/^1\|A PDF starts/)
  expect(await s.fails("view", { file_path: "notes.pdf", page: 2 })).toMatch(/not a PDF.*offset/)
})

test("paging gives every line once, as pdftotext does", async () => {
  const s = withFiles({ a: long })
  const lines: string[] = []
  for (let offset: string | undefined = "0"; offset; ) {
    const text = await s.ok("view", { file_path: "a", offset })
    expect(text.length).toBeLessThanOrEqual(30_000)
    lines.push(...rowsOf(text).split("\n"))
    offset = /Next offset: (\d+)/.exec(text)?.[1]
  }
  expect(new Set(lines).size).toBe(40 * 61)
  expect(lines).toHaveLength(40 * 61)
  expect(await s.ok("view", { file_path: "a", page: 30, offset: 2, limit: 1 })).toMatch(
    /^3\|page 30 line 2 .*\n.*keep page=30.*\n.*Next offset: 3/,
  )
  if (!canRun("pdftotext", "-v")) return
  const judged = String(execFileSync("pdftotext", ["-raw", s.at("a"), "-"])).split(/[\n\f]+/)
  expect(lines.filter((line) => !line.startsWith("[Page"))).toEqual(judged.filter(Boolean))
})

test("only the first pages are converted for the first result, and none twice", async () => {
  const firstPart = (bytes: Buffer) =>
    Effect.flatMap(Documents, ({ scan }) => scan({ name: "a", bytes }, 1, () => false) as Effect.Effect<Part>)
  const calls = Effect.all([firstPart(long), firstPart(Buffer.from(long)), firstPart(book(1))])
  const [first, again, changed] = await Effect.runPromise(Effect.provide(calls, DocumentsLive))
  expect(first.pages!.last).toBeLessThan(40)
  expect(again).toBe(first)
  expect(changed.pages).toEqual({ last: 1, total: 1 })
})

test("a conversion that takes too long is ended, and the next one works", () =>
  Effect.gen(function* () {
    const { scan } = yield* Documents
    const read = (bytes: Buffer) => scan({ name: "a", bytes }, 1, () => true)
    yield* read(book(1))
    const slow = yield* Effect.fork(Effect.flip(read(long)))
    yield* Effect.yieldNow()
    yield* TestClock.adjust("1 minute")
    expect((yield* Fiber.join(slow)).message).toMatch(/cannot read a: .*more than \d+ s/)
    expect((yield* read(book(2)))?.pages).toEqual({ last: 2, total: 2 })
  }).pipe(Effect.provide([DocumentsLive, TestContext.TestContext]), Effect.runPromise))

test("a scan and a blank page say so", async () => {
  const picture = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
  expect(rowsOf(await view(pdf([picture, "", `${picture} ${shown("Stamp 7")}`])))).toMatch(
    /^\[Page 1 of 3\]\n.*no text: it is a scan.*\n\[Page 2 of 3\]\n.*no text: it is blank.*\n\[Page 3 of 3\]\n.*may be a scan.*\nStamp 7$/,
  )
})

const cidFont = (encoding: string, ordering: string) =>
  `<</Type/Font/Subtype/Type0/BaseFont/Mincho/Encoding/${encoding}/DescendantFonts[<</Type/Font/Subtype/CIDFontType0/BaseFont/Mincho/CIDSystemInfo<</Registry(Adobe)/Ordering(${ordering})/Supplement 2>>/FontDescriptor<</Type/FontDescriptor/FontName/Mincho/Flags 4>>>>]>>`

test.each([
  ["90ms-RKSJ-H", "Japan1", "93fa967b8cea", "日本語"],
  ["Identity-H", "Japan1", "034b034d", "あい"],
  ["GBK-EUC-H", "GB1", "d6d0cec4", "中文"],
  ["ETen-B5-H", "CNS1", "a4a4a4e5", "中文"],
  ["KSCms-UHC-H", "Korea1", "c7d1b1db", "한글"],
])("text in %s of %s comes right", async (encoding, ordering, codes, words) => {
  expect(rowsOf(await view(pdf([shown(`<${codes}>`)], { font: cidFont(encoding, ordering) })))).toBe(
    `[Page 1 of 1]\n${words}`,
  )
})

test("characters that their font does not name are called unreadable", async () => {
  const bytes = pdf([shown("<004112345678>")], { font: cidFont("Identity-H", "Identity") })
  expect(rowsOf(await view(bytes))).toMatch(/^\[Page 1 of 1\]\n\[Unreadable characters.*: 3\. .*\]$/)
})

test("comments and what was filled into a form follow the page, and dot leaders are short", async () => {
  const extra = "<</Subtype/Widget/FT/Tx/T(name)/V(Ann Lee)/Rect[0 0 9 9]>>"
  const pageKeys = "/Annots[4 0 R<</Subtype/Text/Contents(Too high)/Rect[0 0 9 9]>>]"
  const bytes = pdf([shown(`Costs...${" .".repeat(30)} 7`, "And so on...")], {
    extra,
    pageKeys,
    catalog: "/AcroForm<</Fields[4 0 R]>>",
  })
  expect(rowsOf(await view(bytes))).toBe(
    "[Page 1 of 1]\nCosts ... 7\nAnd so on...\n[Field name: Ann Lee]\n[Comment: Too high]",
  )
})

test("a damaged or encrypted PDF gets a clear error, and a repaired one a note", async () => {
  expect(await refusal(Buffer.from("%PDF-1.7\nnothing"))).toMatch(/cannot read a: it is a damaged PDF/)
  const key = `<${"ab".repeat(32)}>`
  const extra = `<</Filter/Standard/V 1/R 2/P -4/O${key}/U${key}>>`
  expect(await refusal(pdf([""], { extra, trailer: "/Encrypt 4 0 R/ID[<ab><ab>]" }))).toMatch(/encrypted.*password/)
  const whole = pdf([shown("Kept")])
  expect(await view(whole.subarray(0, whole.indexOf("startxref")))).toMatch(/^1\|\[The file is damaged.*Kept/s)
})

test.runIf(process.env.TEST_THOROUGH)(
  "a page that unpacks to gigabytes is refused, and the others are read",
  async () => {
    const piece = deflateRawSync(Buffer.alloc(2 ** 20, " "), { finishFlush: constants.Z_FULL_FLUSH })
    const bomb = deflateSync(Buffer.concat([Buffer.from([0x78, 0x9c]), ...Array(4000).fill(piece)]))
    expect(await refusal(pdf([bomb]))).toMatch(/on page 1 of 1, it needs too much memory/)
    expect(await view(pdf([shown("Before"), bomb, shown("After")]))).toMatch(/Before.*too much memory.*After/s)
  },
)

test("a PDF's scripts, actions and outside streams are not followed", async () => {
  let requests = 0
  const url = await origin((_, response) => response.end(`${++requests}`))
  const s = withFiles({ secret: shown("Secret") })
  s.write({
    a: pdf([`${shown("Plain")} /X Do`], {
      catalog: `/OpenAction<</S/JavaScript/JS(app.launchURL\\("${url}"\\);while\\(1\\);)/Next<</S/URI/URI(${url})>>>>`,
      extra: stream("", `/Subtype/Form/BBox[0 0 600 800]/F(${s.at("secret")})`),
      pageKeys: "/Resources<</Font<</F1 3 0 R>>/XObject<</X 4 0 R>>>>",
    }),
  })
  expect(rowsOf(await s.ok("view", { file_path: "a" }))).toBe("[Page 1 of 1]\nPlain")
  expect(requests).toBe(0)
})

test("edit and write refuse a PDF", async () => {
  const bytes = pdf([shown("Kept")])
  const s = withFiles({ a: bytes })
  expect(await s.fails("edit", { file_path: "a", old_string: "Catalog", new_string: "x" })).toMatch(/binary/)
  expect(await s.fails("write", { file_path: "a", content: "x" })).toMatch(/binary/)
  expect(readFileSync(s.at("a"))).toEqual(bytes)
})
