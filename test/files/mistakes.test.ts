// Slips that look like success or like nothing: a patch sent twice, broken JSON, and characters that look the same.
import { spawnSync } from "node:child_process"
import { readdirSync } from "node:fs"
import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { canRun, reusedSidecar, unified, workspace } from "./support.ts"

const withFiles = await reusedSidecar()

test.each([
  ["at the end", "1\n2\n", unified("f", "@@ -1,2 +1,3 @@\n 1\n 2\n+3")],
  ["at the start", "1\n2\n", unified("f", "@@ -1,2 +1,3 @@\n+0\n 1\n 2")],
  ["after its context", "1\n2\n", unified("f", "@@ -1 +1,2 @@\n 1\n+x")],
  ["by repeating a line", "1\n", unified("f", "@@ -1 +1,2 @@\n-1\n+1\n+2")],
  ["to the first of two equal blocks", "a\nb\n-\na\nb\n", unified("f", "@@ -1,2 +1,3 @@\n a\n+x\n b")],
  ["to an empty file", "", unified("f", "@@ -0,0 +1,2 @@\n+1\n+2")],
  ["to a CRLF file without a last newline", "1\r\n2", "*** Begin Patch\n*** Update File: f\n@@\n 2\n+3\n*** End Patch"],
  ["with other indentation", "\ta\n", unified("f", "@@ -1 +1,2 @@\n   a\n+  b")],
])("a hunk that adds %s is applied once", async (_, before, patch) => {
  const s = withFiles({ f: before })
  await s.ok("apply_patch", { patch })
  const once = s.read("f")
  expect(await s.fails("apply_patch", { patch })).toMatch(/already applied/)
  expect(s.read("f")).toBe(once)
})

test.runIf(canRun("git", "--version"))("an addition that git refuses to repeat is refused", async () => {
  const s = withFiles()
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" }
  const git = (args: Array<string>, input = "") => spawnSync("git", args, { cwd: s.dir, env, input, encoding: "utf8" })
  const lines = fc.array(fc.constantFrom("a\n", "b\n", "c\n", "}\n", "\n"), { minLength: 1, maxLength: 6 })
  let refused = 0
  for (const [old, added, atEnd] of fc.sample(fc.tuple(lines, lines, fc.boolean()), { seed: 5, numRuns: 40 })) {
    const fresh = (atEnd ? [...old, ...added] : [...added, ...old]).join("")
    s.write({ "a/f": old.join(""), "b/f": fresh, f: old.join("") })
    const patch = git(["diff", "--no-index", "--no-prefix", "a/f", "b/f"]).stdout
    await s.ok("apply_patch", { patch })
    expect(s.read("f")).toBe(fresh)
    if (git(["apply", "--check"], patch).status === 0) continue
    refused++
    await s.fails("apply_patch", { patch })
  }
  expect(refused).toBeGreaterThan(25)
})

test("every tool says when it turns valid JSON invalid", async () => {
  const valid = '\ufeff{\n  "a": 1\n}\n'
  const s = withFiles()
  const edit = { old_string: "1", new_string: "1 2" }
  const calls = {
    edit: { file_path: "a.json", ...edit },
    multiedit: { file_path: "a.json", edits: [edit] },
    write: { file_path: "a.json", content: '{\n  "a": 1 2\n}\n' },
    apply_patch: { patch: unified("a.json", '@@ -2 +2 @@\n-  "a": 1\n+  "a": 1 2') },
  }
  for (const [tool, args] of Object.entries(calls)) {
    s.write({ "a.json": valid })
    expect(await s.ok(tool, args)).toMatch(/\[a\.json was valid JSON, and is now invalid: .* at line 2\]/)
  }
  s.write({ "good.json": valid, "log.jsonl": "[1]\n" })
  expect(await s.ok("edit", { file_path: "a.json", old_string: "2", new_string: "3" })).not.toMatch(/JSON/)
  expect(await s.ok("edit", { file_path: "good.json", old_string: "1", new_string: "2" })).not.toMatch(/JSON/)
  expect(await s.ok("edit", { file_path: "log.jsonl", old_string: "]", new_string: "]\n[2]" })).not.toMatch(/JSON/)
})

test.each([
  ["x\nin 30\u00a0days\n", "in 30 days", /line 2 has U\+00A0 \(no-break space\)/],
  ["at 9\u202fAM\n", "at 9 AM", /line 1 has U\+202F/],
  ["“a”\r\nit’s\r\n", "“a”\nit's", /line 2 has U\+2019 \(typographic apostrophe\)\./],
  ["it's\n", "it’s", /your text has U\+2019/],
  ["a — b…\n", "a -- b...", /U\+2014.*U\+2026/],
  ["\ufeffze\u200bro\n", "zero", /line 1 has U\+200B \(invisible mark\)\./],
  ["re\u0301sume\u0301\n", "r\u00e9sum\u00e9", /U\+0301 \(combining mark\)/],
  ["\tif a:\n\t\tb\u00a0c\n", "  if a:\n    b c", /line 2 has U\+00A0/],
])("what keeps %j from matching %j is named", async (content, old_string, message) => {
  const s = withFiles({ f: content })
  expect(await s.fails("edit", { file_path: "f", old_string, new_string: "" })).toMatch(message)
  const patch = `*** Begin Patch\n*** Update File: f\n${old_string.replace(/^/gm, "-")}\n*** End Patch`
  expect(await s.fails("apply_patch", { patch })).toMatch(message)
  expect(await s.fails("edit", { file_path: "f", old_string: "other", new_string: "" })).not.toMatch(/U\+/)
})

test("a look-alike in the name of a file or a folder is named", async () => {
  const s = withFiles({ "Shot at 9\u202fAM.txt": "", "Ann’s/a": "" })
  expect(await s.fails("view", { file_path: "Shot at 9 AM.txt" })).toMatch(/Did you mean.*U\+202F/)
  expect(await s.fails("delete", { file_path: "Ann's/a" })).toMatch(/Ann’s\/a has U\+2019/)
  expect(await s.ok("write", { file_path: "Shot at 9 AM.txt", content: "" })).toMatch(/looks the same.*U\+202F/)
})

test.each([
  ["NFD", "NFC"],
  ["NFC", "NFD"],
])("a name stored as %s is found as %s", async (stored, given) => {
  const s = await workspace({ files: { ["café/한글 é".normalize(stored)]: "1\n" } })
  const file_path = "café/한글 é".normalize(given)
  expect(await s.run((ws) => ws.find(file_path))).toBe(s.at(file_path.normalize(stored)))
  await s.ok("write", { file_path, content: "2\n" })
  await s.ok("edit", { file_path, old_string: "2", new_string: "3" })
  await s.ok("apply_patch", { patch: `*** Begin Patch\n*** Update File: ${file_path}\n-3\n+4\n*** End Patch` })
  expect(await s.ok("view", { file_path })).toMatch(/^1\|4/)
  const folder = "café".normalize(given)
  expect(await s.ok("grep", { pattern: "4", path: folder })).toContain(":1:4")
  expect(await s.ok("ls", { path: folder })).toContain("한글".normalize(stored))
  expect(await s.ok("bash", { command: "cat *", working_dir: folder })).toMatch(/^4/)
  await s.ok("write", { file_path: "café/new".normalize(given), content: "" })
  await s.ok("delete", { file_path })
  expect(readdirSync(s.dir, { recursive: true })).toEqual(["café", "café/new"].map((name) => name.normalize(stored)))
})

test.runIf(process.platform === "linux")("where both spellings exist, each names its own file", async () => {
  const s = withFiles({ "\u00e9\u00e9": "composed", "e\u0301e\u0301": "decomposed" })
  expect(await s.ok("view", { file_path: "\u00e9\u00e9" })).toMatch(/^1\|composed/)
  expect(await s.ok("view", { file_path: "e\u0301e\u0301" })).toMatch(/^1\|decomposed/)
  expect(await s.fails("write", { file_path: "\u00e9e\u0301", content: "" })).toMatch(/2 entries have this name/)
})
