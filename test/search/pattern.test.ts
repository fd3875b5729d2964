import { expect, test } from "vitest"
import { sidecar } from "../support/sidecar.ts"
import { NOTHING } from "./support.ts"

const grep = async (f: string, args: Record<string, unknown>) => (await sidecar({ files: { f } })).ok("grep", args)

test.each([
  ["foo[^[:alpha:]\\n]", "foo(\nfoo:\nfoox", "f:1:foo(\nf:2:foo:"],
  ["foo[[:digit:])]", "foo1\nfoo)\nfoo(", "f:1:foo1\nf:2:foo)"],
  ["a(?!\\.js)", "a.js\na.ts", "f:2:a.ts"],
  ["(?<=é)b$", "éb\r\nab", "f:1:éb"],
  ["(\\w)\\1", "ab\nxaa", "f:2:xaa"],
  ["(?<q>['\"]).*\\k<q>", "'a\"\n'a'", "f:2:'a'"],
  ["(?P<q>a)(?P=q)", "ab\naa", "f:2:aa"],
  ["(?<=a)\\r", "a\r\na\n", "f:1:a"],
  ["a\\x{D}$", "a\r\na\n", "f:1:a"],
  ["C:\\\\root$", "C:\\root\r\n", "f:1:C:\\root"],
  ["a\nb$", "a\nb\r\nc", "f:1:a\nf:2:b"],
])("%j means what it means to ripgrep", async (pattern, f, expected) => {
  expect(await grep(f, { pattern })).toBe(expected)
})

test.each([
  ["main() {", /repetition quantifier.*literal_text/],
  ["(?<=a+)b", /lookbehind assertion is not limited/],
  ["(?=a)(", /missing closing parenthesis/],
  ["a\nb\0", /real line break.*NUL/],
  [`a\n${"é".repeat(70_000)}`, /real line break.*130000 bytes/],
])("a pattern that cannot run is refused with the cause: %#", async (pattern, cause) => {
  expect(await (await sidecar({ files: { f: "x" } })).fails("grep", { pattern })).toMatch(cause)
})

test("a file that PCRE2 gives up on is named, with or without other hits", async () => {
  const s = await sidecar({ files: { "hard: 1": `${"a".repeat(5000)}!` } })
  const note = /\n\[Skipped 1 file \(hard: 1\): PCRE2 gave up \(.*limit.*\), so simplify the pattern\]$/
  const alone = await s.ok("grep", { pattern: "^(a+)+\\1$" })
  expect(alone).toMatch(note)
  expect(alone).not.toContain(NOTHING)
  s.write({ easy: "aa" })
  expect(await s.ok("grep", { pattern: "^(a+)+\\1$" })).toMatch(new RegExp(`^easy:1:aa${note.source}`))
})

test.each([
  ["a\r\nb", { pattern: "a\\nb", multiline: true }, "write \\r?\\n"],
  ["a\r\nb", { pattern: "a\nb" }, "write \\r?\\n"],
  ["a\nb", { pattern: "(?<=a)\\nb" }, "only with multiline"],
  ["func (f *File) Close()", { pattern: "File) Close(" }, "set literal_text"],
])("a miss in %j for %j is explained", async (f, args, advice) => {
  expect((await grep(f, args)).split("\n")).toEqual([NOTHING, expect.stringContaining(advice)])
})

test("a true miss gets no advice", async () => {
  expect(await grep("a\nb", { pattern: "a\\nc", multiline: true })).toBe(NOTHING)
  expect(await grep("a\nb", { pattern: "a[[:digit:])]" })).toBe(NOTHING)
})
