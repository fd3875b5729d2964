import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { gzipSync } from "node:zlib"
import * as fc from "effect/FastCheck"
import { describe, expect, test } from "vitest"
import { BINARY_SAMPLE_BYTES, isBinary } from "../../src/domain/text/binary.ts"
import { env, has } from "../support/programs.ts"
import { sidecar } from "../support/sidecar.ts"
import { canRun, reusedSidecar, unified } from "./support.ts"

const withFiles = await reusedSidecar()

const bytes = (text: string) => Buffer.from(text, "latin1")
/** Converts texts that each end in a newline, with one process. The first line of its input gives the separator. */
const iconv = (texts: Array<string>, to: string) => {
  const input = `##\n${texts.map((text) => `${text}##\n`).join("")}`
  const output = execFileSync("iconv", ["-f", "UTF-8", "-t", to], { input }).toString("latin1")
  const separator = output.slice(0, to.startsWith("UTF-16") ? 6 : 3)
  return output.split(separator).slice(1, -1).map(bytes)
}
/** ア in Shift_JIS. Its second byte is an ASCII A. */
const KATAKANA_A = "\x83A"
const PDF = "%PDF-1.4\n1 0 obj\n(Budget)\nendobj\n%%EOF\n"

describe.runIf(canRun("iconv", "-f", "UTF-8", "-t", "BIG5"))("against iconv", () => {
  const encodings = [
    ["shift_jis", "SHIFT_JIS", "アソ表東京"],
    ["euc-jp", "EUC-JP", "アソ表東京"],
    ["iso-2022-jp", "ISO-2022-JP", "アソ表東京"],
    ["gbk", "GBK", "中文丂联通"],
    ["gb18030", "GB18030", "中丂😀ßก"],
    ["big5", "BIG5", "許功蓋中文"],
    ["euc-kr", "EUC-KR", "한국어문자"],
    ["latin1", "CP1252", "éüß€ÿ"],
    ["koi8-r", "KOI8-R", "яжЩёд"],
    ["utf-16le", "UTF-16LE", "é東😀"],
    ["UTF-16BE", "UTF-16BE", "é東😀"],
  ]
  const texts = (letters: string, maxLength: number) =>
    fc.array(fc.constantFrom(...letters, "A", "0", "\\", "\n"), { maxLength, size: "max" }).map((all) => all.join(""))
  const cases = (letters: string) =>
    fc.sample(fc.tuple(texts(letters, 30), fc.constantFrom(...letters, "A", "0"), texts(letters, 3)), {
      seed: 11,
      numRuns: 12,
    })

  test.each(encodings)("%s is written, viewed and edited", async (encoding, iconvName, letters) => {
    const s = withFiles()
    const edits = cases(letters).map(([body, old_string, new_string]) => {
      const content = `first ${old_string}\n${body}\n`
      return { content, edited: content.replaceAll(old_string, new_string), old_string, new_string }
    })
    const stored: Array<Buffer> = []
    for (const { content, old_string, new_string } of edits) {
      await s.ok("write", { file_path: "a", content, encoding })
      stored.push(readFileSync(s.at("a")))
      const shown = await s.ok("view", { file_path: "a", encoding })
      expect(shown.replace(/^\d+\||\[Total.*/gm, "")).toBe(content)
      if (old_string !== new_string)
        await s.ok("multiedit", { file_path: "a", encoding, edits: [{ old_string, new_string, replace_all: true }] })
      stored.push(readFileSync(s.at("a")))
    }
    const expected = edits.flatMap(({ content, edited }) => [content, edited])
    expect(stored).toEqual(iconv(expected, iconvName))
  })

  test.each(encodings)("with %s not named, an edit is right or is refused", async (_, iconvName, letters) => {
    const s = withFiles()
    const contents = cases(letters).map(([body]) => `A 0 ${letters}\n${body}\n`)
    const stored = iconv(contents, iconvName)
    for (const [index, [, , other]] of cases(letters).entries()) {
      const [old_string, new_string] = ["A0\\"[index % 3], index % 2 ? other : "x"]
      s.write({ a: stored[index] })
      const { isError } = await s.call("edit", { file_path: "a", old_string, new_string, replace_all: true })
      if (!isError) contents[index] = contents[index].replaceAll(old_string, new_string)
      stored[index] = readFileSync(s.at("a"))
    }
    expect(stored).toEqual(iconv(contents, iconvName))
  })

  test("characters that straddle the pieces of a large file", async () => {
    const content = `x${"東京アソ\n".repeat(150_000)}終\n`
    const s = withFiles({
      a: execFileSync("iconv", ["-f", "UTF-8", "-t", "SHIFT_JIS"], { input: content, maxBuffer: 1e7 }),
    })
    const args = { file_path: "a", encoding: "sjis" }
    await s.ok("edit", { ...args, old_string: "終", new_string: "完了" })
    expect(await s.ok("view", { ...args, offset: 149_999 })).toMatch(/^150000\|東京アソ\n150001\|完了\n\[Total/)
    expect(await s.ok("view", { ...args, offset: 116_500, limit: 20 })).not.toContain("\ufffd")
  })
})

test.each<[string, string, Record<string, unknown>]>([
  ["new text that is not ASCII", "edit", { old_string: "port", new_string: "ポート" }],
  ["half a character", "edit", { old_string: "A", new_string: "B", replace_all: true }],
  [
    "a later edit of several",
    "multiedit",
    {
      edits: [
        { old_string: "port", new_string: "p" },
        { old_string: "80", new_string: "é" },
      ],
    },
  ],
  ["what view showed", "write", { content: "\ufffdA\nport=81\n" }],
  ["any whole content", "write", { content: "port=81\n" }],
  ["a hunk", "apply_patch", { patch: unified("a", "@@ -2 +2 @@\n-port=80\n+ポート=80") }],
  [
    "a deletion and an addition",
    "apply_patch",
    { patch: "*** Begin Patch\n*** Delete File: a\n*** Add File: a\n+\ufffdA\n*** End Patch" },
  ],
])("without an encoding, %s is refused", async (_, tool, args) => {
  const old = `${KATAKANA_A}\nport=80\n`
  const s = withFiles({ a: bytes(old) })
  expect(await s.fails(tool, tool === "apply_patch" ? args : { file_path: "a", ...args })).toMatch(
    /not UTF-8.*encoding=/,
  )
  expect(s.read("a", "latin1")).toBe(old)
})

test.each([
  // 0x8790 and 0x81E0 are both ≒, and an encoder gives the second.
  ["a character's other code", "\x87\x90 x \x87\x90\n", "≒ x ≒", "≒ ア ≒", `\x87\x90 ${KATAKANA_A} \x87\x90\n`],
  ["bytes that are not valid", "\xff a \x85\x40 b\n\x83", "b", "ア", `\xff a \x85\x40 ${KATAKANA_A}\n\x83`],
  ["a broken character beside the change", "\x83 a\n", " a", "\tb", "\x83\tb\n"],
  ["CRLF", `${KATAKANA_A}\r\nb\r\n`, "ア\nb", "ア\nc\nd", `${KATAKANA_A}\r\nc\r\nd\r\n`],
])("an edit in a named encoding keeps %s", async (_, before, old_string, new_string, after) => {
  const s = withFiles({ a: bytes(before) })
  const result = await s.ok("edit", { file_path: "a", old_string, new_string, encoding: "shift_jis" })
  expect(s.read("a", "latin1")).toBe(after)
  expect(await s.ok("view", { file_path: "a" })).toContain(result.match(/Version: \w+/)![0])
})

test.each([
  ["a character that it lacks", "a\n", "a", "😀", /cannot hold 😀 \(U\+1F600\)/],
  ["a character that it would store as another", "a\n", "a", "¥", /U\+00A5/],
  ["new bytes that would join a broken character", "\x83 a\n", " a", "A", /would not be stored the same/],
  ["a kept character that would change its code", "a\x87\x90b\n", "a≒b", "c≒d", /would not be stored the same/],
])("Shift_JIS refuses %s", async (_, before, old_string, new_string, message) => {
  const s = withFiles({ a: bytes(before) })
  expect(await s.fails("edit", { file_path: "a", old_string, new_string, encoding: "shift_jis" })).toMatch(message)
  expect(s.read("a", "latin1")).toBe(before)
})

test("write converts only when told to, and never stores what view could not decode", async () => {
  const s = withFiles({ a: bytes("gr\xfcn\n"), wide: Buffer.from("\ufeffa\n", "utf16le") })
  expect(await s.fails("write", { file_path: "a", content: "gr\ufffdn\n", encoding: "utf-8" })).toMatch(/U\+FFFD/)
  expect(await s.fails("write", { file_path: "a", content: "東", encoding: "latin1" })).toMatch(/U\+6771/)
  expect(await s.fails("write", { file_path: "a", content: "", encoding: "klingon" })).toMatch(/"klingon" is not known/)
  expect(s.read("a", "latin1")).toBe("gr\xfcn\n")
  await s.ok("write", { file_path: "a", content: "grün\n", encoding: "utf-8" })
  expect(s.read("a")).toBe("grün\n")
  expect(await s.ok("write", { file_path: "wide", content: "b\nc\n" })).toMatch(/was 1 lines, now 2.*\n.*utf-16le/)
  expect(s.read("wide", "utf16le")).toBe("\ufeffb\nc\n")
})

test("a byte order mark wins over the name", async () => {
  const s = withFiles({ a: "\ufeffé\n" })
  await s.ok("edit", { file_path: "a", old_string: "é", new_string: "ü", encoding: "latin1" })
  expect(s.read("a")).toBe("\ufeffü\n")
  expect(await s.ok("view", { file_path: "a", encoding: "latin1" })).toMatch(/^1\|ü\n\[The file has a byte order mark/)
})

test.each<[string, string | Buffer, boolean]>([
  ["an empty file", "", false],
  ["a source file with NULs", 'const key = a + "\0" + b + "\0"\n', false],
  ["Latin-1 with a NUL", bytes('const gr\xfcn = a + "\0" + b // a separator\n'), false],
  ["UTF-16 with a mark", Buffer.from("\ufeffabc", "utf16le"), false],
  ["UTF-8 with control codes that is cut inside a character", `a${"\x01é".repeat(BINARY_SAMPLE_BYTES)}`, false],
  ["UTF-16 without a mark", Buffer.from("abc\n", "utf16le"), true],
  ["a PDF in ASCII", PDF, true],
  ["a JPEG that starts with metadata", bytes(`\xff\xd8\xff\xe1${"<xmp/>".repeat(2000)}`), true],
  ["gzip", gzipSync("a"), true],
  ["tar", Buffer.concat([Buffer.from("name")], 10_240), true],
  ["WebAssembly", "\0asm\x01\0\0\0", true],
])("%s: binary is %s", (_, content, expected) => expect(isBinary(Buffer.from(content))).toBe(expected))

test("text with a stray NUL is viewed, edited, patched and written", async () => {
  const s = withFiles({ a: 'one\nsep = "\0"\n' })
  expect(await s.ok("view", { file_path: "a" })).toMatch(/^1\|one\n2\|sep = "\0"\n/)
  await s.ok("edit", { file_path: "a", old_string: "one", new_string: "twö" })
  await s.ok("apply_patch", { patch: unified("a", "@@ -1 +1 @@\n-twö\n+three") })
  expect(s.read("a")).toBe('three\nsep = "\0"\n')
  await s.ok("write", { file_path: "a", content: "" })
})

test("no tool puts text into a binary file, of any size", async () => {
  const huge = Buffer.alloc(65 * 2 ** 20)
  const s = withFiles({ a: PDF, huge })
  for (const encoding of [undefined, "latin1", "utf-8", "utf-16le"]) {
    expect(await s.fails("write", { file_path: "a", content: "x", encoding })).toMatch(/binary/)
    expect(await s.fails("edit", { file_path: "a", old_string: "Budget", new_string: "x", encoding })).toMatch(/binary/)
    expect(await s.fails("write", { file_path: "huge", content: "x", encoding })).toMatch(/binary/)
  }
  expect(await s.fails("apply_patch", { patch: unified("a", "@@ -3 +3 @@\n-(Budget)\n+()") })).toMatch(/binary/)
  await s.ok("apply_patch", { patch: "diff --git a/a b/b\nrename from a\nrename to b\n" })
  expect(s.read("b")).toBe(PDF)
})

test.runIf(has("pyright-langserver"))(
  "a language server's edit is held to the same rule",
  { timeout: 120_000 },
  async () => {
    const old = "# gr\xfcn\ndef f():\n    return 1\n"
    const s = await sidecar({ files: { "a.py": bytes(old) }, settings: { env } })
    const replacement = 'def f():\n    return "grün"'
    expect(await s.fails("lsp_replace_symbol", { file_path: "a.py", symbol: "f", replacement })).toMatch(/not UTF-8/)
    expect(await s.fails("lsp_rename", { symbol: "f", new_name: "grün" })).toMatch(/not UTF-8/)
    await s.ok("lsp_rename", { symbol: "f", new_name: "g" })
    expect(s.read("a.py", "latin1")).toBe(old.replace("f()", "g()"))
  },
)
