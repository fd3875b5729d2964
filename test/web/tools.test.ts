import { readdirSync, readFileSync } from "node:fs"
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib"
import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import { type MockAnswer, mockHttp } from "../../src/testing/web.ts"
import { origin } from "../support/origin.ts"
import { sharedSidecar, sidecar } from "../support/sidecar.ts"

const url = "http://site.test/"
const live = (files = {}) => sidecar({ files, settings: { env: {} } })
const mocked = (answers, settings = {}) => sidecar({ settings, layers: { http: mockHttp(answers) } })
/** Each sidecar starts a worker thread of its own, so the tests that leave no file share these. */
const shared = await sharedSidecar({ settings: { env: {} } })
let nextAnswer: MockAnswer
const sharedMock = await sharedSidecar({ layers: { http: mockHttp(() => nextAnswer) } })
const answering = (answer: MockAnswer) => {
  nextAnswer = answer
  return sharedMock
}
const serve = (body, headers = {}, status = 200) =>
  origin((_, response) => response.writeHead(status, headers).end(body))
const latin1 = (text: string) => Buffer.from(text, "latin1")

test.each([
  ["header", 'text/html; charset="Shift_JIS"', latin1("<meta charset=utf-8>\x93\xfa"), "日"],
  ["meta", "text/html", latin1("<meta charset=koi8-r>\xc4\xc1"), "да"],
  ["late meta", "text/html", latin1(`<!--${"x".repeat(2000)}--><meta charset=koi8-r>\xc4\xc1`), "да"],
  ["BOM", "text/html; charset=latin1", Buffer.from("\ufeff<p>é", "utf16le"), "é"],
  ["no charset", "text/html", "<p>é", "é"],
  ["no charset, not UTF-8", "text/plain", latin1("caf\xe9"), "café"],
  ["JSON", "application/json", '{"a": "<html>_b_"}', '{"a": "<html>_b_"}'],
  ["JSON labelled as HTML", "text/html", '{"a":  "<b>"}', '{"a":  "<b>"}'],
  ["HTML source as plain text", "text/plain", "<html><b>a</b>", "<html><b>a</b>"],
  ["unlabelled HTML", "", "<!DOCTYPE html><h1>a</h1>", "# a"],
  ["unlabelled text", "application/octet-stream", "a  <b>\n", "a  <b>\n"],
])("decoding: %s", async (_, contentType, body, expected) => {
  expect(await answering({ contentType, body }).ok("fetch", { url })).toBe(expected)
})

test.each([
  ["image/png", "x"],
  ["text/html", gzipSync("hello")],
  ["", "PK\x03\x04\0\0\0\0"],
])("binary content labelled '%s' points to download", async (contentType, body) => {
  expect(await answering({ contentType, body }).fails("fetch", { url })).toMatch(/binary.*download/)
})

test("formats", async () => {
  const s = answering("<h1>a</h1>")
  expect(await s.ok("fetch", { url, format: "html" })).toBe("<h1>a</h1>")
  expect(await s.ok("web_fetch", { url, format: "txt", timeout: 0 })).toBe("a")
  expect(await s.fails("fetch", { url, format: "pdf" })).toContain("one of markdown, text, html")
})

test("paging loses nothing, even while the page changes", async () => {
  let version = 0
  const body = (n: number) => `${n}😀é\n`.repeat(700)
  const s = await mocked(() => ({ contentType: "text/plain", body: body(version++) }), { maxOutput: 501 })
  let whole = ""
  for (let offset: string | undefined = "0"; offset; ) {
    const text = await s.ok("fetch", { url, offset })
    const [notice = "", next] = /\n\n\[Content truncated.*offset=(\d+)\]$/.exec(text) ?? []
    whole += text.slice(0, text.length - notice.length)
    offset = next
  }
  expect(whole).toBe(body(0))
  expect(await s.ok("fetch", { url })).toMatch(/^1/)
  expect(await s.fails("fetch", { url, offset: 9999 })).toContain("past the end")
})

test("web_fetch saves a long page outside the workspace", async () => {
  const s = answering("<p>para</p>".repeat(9000))
  const [, path] = /Saved to (\S+\.md)$/.exec(await s.ok("web_fetch", { url }))!
  expect(readFileSync(path!, "utf8")).toBe(Array(9000).fill("para").join("\n\n"))
  expect(readdirSync(s.dir)).toEqual([])
})

test("a failed conversion or a timeout leaves the next call unharmed", async () => {
  const wide = `<table>${"<tr><td colspan=1000>".repeat(20_000)}`
  const pages = { "/": "ok", "/deep": "<div>".repeat(600), "/wide": wide, "/never": Effect.never }
  const s = await mocked((asked: URL) => pages[asked.pathname])
  expect(await s.fails("fetch", { url: `${url}deep` })).toContain("cannot convert")
  expect(await s.fails("fetch", { url: `${url}wide`, timeout: 0.001 })).toContain("timed out")
  expect(await s.fails("fetch", { url: `${url}never`, timeout: 0.01 })).toContain("timed out")
  expect(await s.ok("fetch", { url })).toBe("ok")
})

test.each([
  ["gzip", gzipSync],
  ["br", brotliCompressSync],
  ["deflate", deflateSync],
  ["deflate", deflateRawSync],
  ["gzip, br", (text) => brotliCompressSync(gzipSync(text))],
])("%s is expanded, and refused when cut short", async (coding, compress) => {
  const [s, headers, body] = [shared, { "content-encoding": coding }, compress("hello world")]
  expect(await s.ok("fetch", { url: await serve(body, headers) })).toBe("hello world")
  expect(await s.fails("fetch", { url: await serve(body.subarray(0, -3), headers) })).toContain("did not arrive whole")
  expect(await s.ok("fetch", { url: await serve("", headers) })).toContain("no text")
})

test("an encoding that was not asked for is named", async () => {
  expect(await shared.fails("fetch", { url: await serve("x", { "content-encoding": "zstd" }) })).toContain("zstd")
})

test("a bomb is read only in part, and is not downloaded", async () => {
  const member = gzipSync("a".repeat(2 ** 20))
  const [s, bomb] = [shared, await serve(Buffer.concat(Array(100).fill(member)), { "content-encoding": "gzip" })]
  expect(await s.ok("fetch", { url: bomb })).toMatch(/first 10 MiB[\s\S]*of 10485760 characters/)
  expect(await s.fails("download", { url: bomb, file_path: "a" })).toContain("bomb")
  expect(readdirSync(s.dir)).toEqual([])
})

test("an HTTP error gives its status and the start of its body, even one that never ends", async () => {
  const s = shared
  const failing = await origin((_, response) => response.writeHead(404).write("<html><style>x</style><h1>No such page"))
  expect(await s.fails("fetch", { url: failing })).toBe(`Error: HTTP 404 Not Found from ${failing}/\nNo such page`)
})

test("download streams to a new folder, and reports progress", async () => {
  const [s, reports] = [await live(), []]
  const from = await serve(Buffer.alloc(300_000, 7), { "content-length": 300_000 })
  const args = { url: from.replace("//", "//me:secret@"), file_path: "d/a.bin" }
  expect(await s.ok("download", args, { onProgress: (report) => reports.push(report) })).toBe(
    `Downloaded ${from}/ to d/a.bin (300000 bytes)`,
  )
  expect(s.read("d/a.bin")).toBe("\x07".repeat(300_000))
  expect(reports[0]).toMatchObject({ total: 300_000 })
})

test("download keeps a gzip file as it is, and expands anything else", async () => {
  const [s, packed] = [await live(), gzipSync("hello")]
  const from = await serve(packed, { "content-encoding": "gzip" })
  await s.ok("download", { url: `${from}/a.tar.gz`, file_path: "a" })
  await s.ok("download", { url: `${from}/b.txt`, file_path: "b" })
  expect([s.read("a", "hex"), s.read("b")]).toEqual([packed.toString("hex"), "hello"])
})

test.each([
  [
    "is cut short",
    (r) => r.writeHead(200, { "content-length": 99 }).write("part", () => r.destroy()),
    60,
    /whole|failed/,
  ],
  ["never ends", (r) => r.write("part"), 0.3, /timed out/],
  ["is an error", (r) => r.writeHead(500).end("oops"), 60, /HTTP 500.*\noops/],
])("a body that %s fails, frees its socket and leaves the old file", async (_, answer, timeout, cause) => {
  const [s, closed] = [await live({ a: "old" }), []]
  const from = await origin((_, response) => {
    closed.push(new Promise((resolve) => response.on("close", resolve)))
    answer(response)
  })
  expect(await s.fails("download", { url: from, file_path: "a", timeout })).toMatch(cause)
  expect(await s.fails("fetch", { url: from, timeout })).toMatch(cause)
  await Promise.all(closed)
  expect([readdirSync(s.dir), s.read("a")]).toEqual([["a"], "old"])
})

test("millions of escapes in one text fit the worker's memory", async () => {
  expect(await answering("*".repeat(10_000_000)).ok("fetch", { url })).toContain("of 20000000 characters")
})
