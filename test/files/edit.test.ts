import { execFileSync } from "node:child_process"
import { readFileSync, symlinkSync } from "node:fs"
import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { sidecar } from "../support/sidecar.ts"
import { reusedSidecar } from "./support.ts"

const withFiles = await reusedSidecar()

const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, "utf16le")
const latin1 = (text: string) => Buffer.from(text, "latin1")

test.each<[string, string | Buffer, string, string, string | Buffer]>([
  ["the replacement is literal", "a X b", "X", "$$ $& $'", "a $$ $& $' b"],
  ["LF matches CRLF", "a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"],
  ["a line split in two keeps CRLF", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
  ["a leading newline takes its CR along", "a\r\nb\r\n", "\nb", "", "a\r\n"],
  ["mixed endings stay with their lines", "a\nb\r\nc\nd", "a\nb\nc\nd", "a\nx\nb\nc\nd", "a\nx\nb\r\nc\nd"],
  ["CRLF in the request matches LF", "a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"],
  ["endings alone can be changed", "a\r\nb", "a\r\n", "a\n", "a\nb"],
  ["a BOM stays", "\ufeff\ta\n", "  a", "  b", "\ufeff\tb\n"],
  ["UTF-16 stays", utf16("é\r\nb"), "é\nb", "😀\nc", utf16("😀\r\nc")],
  ["big-endian UTF-16 stays", utf16("ab").swap16(), "b", "é", utf16("aé").swap16()],
  ["other bytes stay", latin1("\xfc \xc3\xa9\n"), "é", "e", latin1("\xfc e\n")],
  [
    "spaces match tabs",
    "\tif {\n\t\ta\n\t}\n",
    "    if {\n        a",
    "    if {\n        b {\n            c",
    "\tif {\n\t\tb {\n\t\t\tc\n\t}\n",
  ],
  ["tabs match spaces", "f\n  a\n", "f\n\ta\n", "f\n\ta\n\t\tb\n", "f\n  a\n    b\n"],
  [
    "a dedented quote is shifted",
    "    a:\n        b\n",
    "a:\n    b",
    "a:\n    b:\n        c\nd",
    "    a:\n        b:\n            c\n    d\n",
  ],
  ["four spaces match two", "a:\n  b\n", "a:\n    b", "a:\n    b:\n        c", "a:\n  b:\n    c\n"],
  ["a first line may lack its indent", "\ta\n\t\tb\n", "a\n        b", "x\n        y\n    z", "\tx\n\t\ty\n\tz\n"],
  ["untouched lines keep trailing space", "a  \r\nb\r\n", "a\nb\n", "a\nc\n", "a  \r\nc\r\n"],
  ["the longest line need not be the first", "\ta\n\tlonger\n", "  a\n  longer", "  b\n  longer", "\tb\n\tlonger\n"],
  ["a loose removal takes whole lines", "a\n\tb\nc\n", "  b\n", "", "a\nc\n"],
  ["a loose match adds no final newline", "a\n\tb", "  b\n", "  c\n", "a\n\tc"],
])("%s", async (_, before, old_string, new_string, after) => {
  const s = withFiles({ a: before })
  const text = await s.ok("edit", { file_path: "a", old_string, new_string })
  expect(readFileSync(s.at("a"))).toEqual(Buffer.from(after))
  const [version] = (await s.ok("view", { file_path: "a" })).match(/Version: \w+/)!
  expect(text.endsWith(`(1 replacement(s) made)\n${version}`)).toBe(true)
})

test.each<[string | Buffer, string, string, RegExp]>([
  ["x\ny\nx\n", "x", "z", /old_string has 2 matches.*lines 1, 3/],
  ["aaa", "aa", "b", /has 2 matches/],
  ["a\nb\na\r\nb", "a\nb", "c", /has 2 matches/],
  ["\ta\n\t\ta\n", "  a", "b", /2 matches.*white space/],
  ["x\nfunc f() {\n\tone()\n}\n", "func f() {\n\tother()\n}", "", /not found[\s\S]*2\|func f\(\) \{\n3\|\tone/],
  ["const receive = 1\n", "const recieve = 1", "", /nearest[\s\S]*1\|const receive/],
  ["a", "a", "a", /identical/],
  ["a\nb\n", "1|a\n2|b", "c", /start with line numbers/],
  ["a\nb\n", "a\\nb", "c", /escaped twice/],
  ["x\nconst answer = 42\n", "const answer = 0", "const answer = 42", /already at line 2/],
  ["a", "", "b", /already exists/],
  ["a", " \n", "b", /not found/],
  ["a", "a", "\ud83d", /surrogate/],
  [latin1("gr\xfcn"), "gr\ufffdn", "x", /not UTF-8/],
  [utf16("a\ud83d"), "a", "b", /not valid UTF-16/],
])("%j is left alone by %j", async (before, old_string, new_string, message) => {
  const s = withFiles({ a: before })
  expect(await s.fails("edit", { file_path: "a", old_string, new_string })).toMatch(message)
  expect(readFileSync(s.at("a"))).toEqual(Buffer.from(before))
})

test("multiedit creates, builds on earlier edits, and is all or nothing", async () => {
  const s = withFiles()
  const edits = [
    { old_string: "", new_string: "\tone one\n" },
    { old_string: "one", new_string: "two", replace_all: true },
    { old_string: "  two two", new_string: "  six" },
  ]
  expect(await s.fails("multiedit", { file_path: "d/a", edits: [...edits, edits[1]] })).toMatch(
    /edit 4: old_string not found/,
  )
  expect(await s.ok("multiedit", { file_path: "d/a", edits })).toMatch(
    /\+\tsix\n[\s\S]*in edit 3.*re-indented[\s\S]*3 edit\(s\) applied, 4 repl/,
  )
  expect(await s.fails("multiedit", { file_path: "d/a", edits: [] })).toMatch(/edits is required/)
})

test("a cut diff says so, shows the change and keeps the closing lines", async () => {
  const files = { many: "x = 1\n".repeat(100_000), wide: `${"a".repeat(2e6)}needle${"é".repeat(1e6)}` }
  const s = await sidecar({ files, settings: { maxOutput: 2000 } })
  const many = await s.ok("edit", { file_path: "many", old_string: "1", new_string: "22", replace_all: true })
  expect(many).toMatch(/\+x = 22\n[\s\S]*Diff truncated.*\n\(100000 replacement\(s\) made\)\nVersion: \w+$/)
  expect(many).not.toMatch(/characters truncated/)
  expect(s.read("many") === "x = 22\n".repeat(100_000)).toBe(true)
  expect(await s.ok("edit", { file_path: "wide", old_string: "needle", new_string: "pin" })).toMatch(
    /\+…a+piné+…\n\[Diff truncated/,
  )
})

test("an edit that is too large is refused", async () => {
  const s = withFiles({ a: "x".repeat(500_001), b: "x".repeat(100) })
  const all = { old_string: "x", replace_all: true }
  expect(await s.fails("edit", { ...all, file_path: "a", new_string: "y" })).toMatch(/more than 500000 matches/)
  expect(await s.fails("edit", { ...all, file_path: "b", new_string: "y".repeat(2 ** 20) })).toMatch(/over 64 MiB/)
})

const gitApply = (cwd: string, input: string) =>
  execFileSync("git", ["-c", "core.autocrlf=false", "apply", "--whitespace=nowarn"], { cwd, input })

test.each(["a b", "trailing ", 'q"\\x', "tab\tnew\nline", "é/日本", "-x"])(
  "git applies the diff of %j",
  async (name) => {
    const s = withFiles({ [name]: "a\n" })
    symlinkSync(name, s.at("link"))
    const diff = await s.ok("edit", { file_path: "link", old_string: "a", new_string: "b" })
    s.write({ [name]: "a\n" })
    gitApply(s.dir, diff)
    expect(s.read(name)).toBe("b\n")
  },
)

test("edits agree with replaceAll, and git applies their diffs", { timeout: 120_000 }, async () => {
  const s = withFiles()
  const text = (maxLength: number) =>
    fc
      .array(fc.constantFrom("a", "b", "é", "cd", "\n", "\n", "x\ny\nz\nw\n"), { maxLength, size: "max" })
      .map((parts) => parts.join(""))
  const steps = fc.array(fc.tuple(fc.nat(), fc.integer({ min: 1, max: 9 }), text(4)), { minLength: 1, maxLength: 4 })
  const cases = fc.sample(fc.tuple(text(40), steps, fc.constantFrom("\n", "\r\n")), { seed: 7, numRuns: 480 })
  const before: Record<string, string> = {}
  const after: Record<string, string> = {}
  let diffs = ""
  for (const [index, [body, picks, ending]] of cases.entries()) {
    let expected = body
    const edits = picks.flatMap(([at, size, new_string]) => {
      const old_string = expected.slice(at % expected.length).slice(0, size)
      if (!old_string || old_string === new_string || !expected.includes("\n")) return []
      expected = expected.replaceAll(old_string, () => new_string)
      return [{ old_string, new_string, replace_all: true }]
    })
    if (expected === body) continue
    const name = `f${index}`
    before[name] = body.replaceAll("\n", ending)
    after[name] = expected.replaceAll("\n", ending)
    s.write({ [name]: before[name] })
    diffs += `${await s.ok("multiedit", { file_path: name, edits })}\n`
  }
  const contents = () => Object.fromEntries(Object.keys(after).map((name) => [name, s.read(name)]))
  expect(Object.keys(after).length).toBeGreaterThan(400)
  expect(contents()).toEqual(after)
  s.write(before)
  gitApply(s.dir, diffs)
  expect(contents()).toEqual(after)
})
