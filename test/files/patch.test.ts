import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { patchedFileSystem } from "../../src/testing/file-system.ts"
import { writeFiles } from "../../src/testing/harness.ts"
import { sidecar } from "../support/sidecar.ts"
import { empty, errno, reusedSidecar } from "./support.ts"

const withFiles = await reusedSidecar()

/** Content by name, with a star on executables. */
const tree = (dir: string, folders = false) =>
  Object.fromEntries(
    fs.readdirSync(dir, { recursive: true, encoding: "utf8" }).flatMap((name) => {
      const stat = fs.lstatSync(`${dir}/${name}`)
      if (!stat.isFile()) return folders ? [[name, "/"]] : []
      return [[name + (stat.mode & 0o100 ? "*" : ""), fs.readFileSync(`${dir}/${name}`, "latin1")]]
    }),
  )
const envelope = (body: string) => `*** Begin Patch\n${body}\n*** End Patch\n`
const update = (body: string) => envelope(`*** Update File: f\n${body}`)
const diff = (body: string, name = "f") => `--- a/${name}\n+++ b/${name}\n${body}\n`
const rename = (from: string, to: string) => `diff --git a/${from} b/${to}\nrename from ${from}\nrename to ${to}\n`
const one = diff("@@ -1 +1 @@\n-a\n+b")
const twins = "def f():\n  x\ndef g():\n  x\n"

test.each<[string, string, string, string, RegExp?]>([
  ["wrong counts", "a\n\nb\n", diff("@@ -1,9 +1,2 @@\n a\n\n-b\n+c\n"), "a\n\nc\n", /counts/],
  ["counts that are too low", "a\nb\n", diff("@@ -1 +1 @@\n-a\n+1\n-b\n+2"), "1\n2\n"],
  ["a fence", "a\n", `Here:\n\`\`\`diff\n${one}\`\`\`\n- done`, "b\n"],
  ["a heredoc", "a\n", `apply_patch <<'EOF'\n${update("-a\n+b")}EOF`, "b\n"],
  ["mail", "a\n", `From ${"a".repeat(40)}\n\n- why\n---\n f | 2 +-\n\n${one}-- \n2.39.5\n`, "b\n"],
  ["CRLF throughout", "a\n", one.replaceAll("\n", "\r\n"), "b\n"],
  ["a CRLF file", "a\r\nz", update("-a\n+b\n z\n+y"), "b\r\nz\r\ny"],
  ["a mark", "\xef\xbb\xbfa\n", one, "\xef\xbb\xbfb\n"],
  ["UTF-16", "\xff\xfea\0\n\0", one, "\xff\xfeb\0\n\0"],
  ["Latin-1", "a\n\xe9\n", one, "b\n\xe9\n", /not UTF-8/],
  [
    "plain names",
    "a\n",
    "--- f.orig\t2020-01-01 10:00:00 +0100\n+++ f\t2020-01-01 10:00:01 +0100\n@@ -1 +1 @@\n-a\n+b",
    "b\n",
  ],
  ["an offset", "x\ny\na\n", one, "x\ny\nb\n", /line 3, not 1/],
  [
    "a much nearer place",
    `z\nc\na\n${"z\n".repeat(9)}c\na\n`,
    diff("@@ -1,2 +1,2 @@\n c\n-a\n+b"),
    `z\nc\nb\n${"z\n".repeat(9)}c\na\n`,
    /the nearest of several/,
  ],
  ["only the old of two plain names", "a\n", "--- f\n+++ f.new\n@@ -1 +1 @@\n-a\n+b", "b\n"],
  ["two sections", "a\n", one + diff("@@ -1 +1 @@\n-b\n+c"), "c\n"],
  ["rows like headers", "-- a\nz\n", diff("@@ -1 +1 @@\n--- a\n+++ b\n@@ -2 +2 @@\n-z\n+y"), "++ b\ny\n"],
  ["an anchor", twins, update("@@ def g():\n-  x\n+  y"), "def f():\n  x\ndef g():\n  y\n"],
  ["order that settles it", twins, update("@@\n-  x\n+  1\n\n@@\n-  x\n+  2"), "def f():\n  1\ndef g():\n  2\n"],
  ["End of File", "x\nx\n", update("@@\n-x\n+y\n*** End of File"), "x\ny\n"],
  ["hunks out of order", "a\nb\n", update("@@\n-b\n+2\n@@\n-a\n+1"), "1\n2\n"],
  ["other indentation", "if a:\n\tb\n", update(" if a:\n-    b\n+    c"), "if a:\n\tc\n", /no exact match/],
])("applies with %s", async (_, before, patch, after, note = /Updated f \| Version: \w{16}/) => {
  const s = withFiles({ f: Buffer.from(before, "latin1") })
  expect(await s.ok("apply_patch", { patch })).toMatch(note)
  expect(tree(s.dir)).toEqual({ f: after })
})

test.each<[string, RegExp]>([
  [update("-  x\n+  y"), /f, hunk 1: it fits several places, at lines 2, 4/],
  [diff("@@ -3 +3 @@\n-  x\n+  y"), /several places/],
  [update("-def gg():\n+z"), /nearest lines are:\n3\|def g/],
  ["some prose", /names no file/],
  [update("@@ def h():\n-  x"), /not a whole line/],
  [diff("@@ -1,3 +1,3 @@\n-def f():\n+z\nlost\n-def g():"), /line 6 \(lost\)/],
  ["*** Begin Patch\n*** Delete File: f\n", /End Patch/],
  [envelope("*** Add File: f\n+x"), /already exists/],
  [envelope("*** Add File: f/g\n+x"), /not a directory/],
  [envelope("*** Delete File: ."), /directory/],
  ["--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-def f():\n", /does not remove/],
  ["diff --git a/f b/f\nindex 1..2 100644\nBinary files a/f and b/f differ\n", /binary/],
  ["diff --git a/l b/l\nnew file mode 120000\n", /symbolic link/],
  ["diff --git a/m b/m\nindex 1..2 160000\n", /submodule/],
])("refuses %j", async (patch, reason) => {
  const s = withFiles({ f: twins })
  expect(await s.fails("apply_patch", { patch })).toMatch(reason)
  expect(tree(s.dir, true)).toEqual({ f: twins })
})

test("takes the diff that edit returns, through a link", async () => {
  const s = withFiles({ f: "a\r\nb" })
  const patch = await s.ok("edit", { file_path: "f", old_string: "b", new_string: "c\nd" })
  s.write({ g: "a\r\nb" })
  fs.rmSync(s.at("f"))
  fs.symlinkSync("g", s.at("f"))
  expect(await s.ok("apply_patch", { patch })).toContain(patch.match(/Version: \w+/)![0])
  expect(s.read("g")).toBe("a\r\nc\r\nd")
})

test("a failure at any step leaves every file as it was", { timeout: 60_000 }, async () => {
  let countdown = -1
  const faulty = (real, name) => [
    name,
    (...args) => Effect.suspend(() => (countdown-- === 0 ? errno("EIO") : real[name](...args))),
  ]
  const steps = ["open", "readFile", "writeFile", "rename", "chmod", "chown", "makeDirectory", "stat", "readDirectory"]
  const fileSystem = patchedFileSystem((real) => Object.fromEntries(steps.map((name) => faulty(real, name))))
  const files = { f: "a\n", p: "a\n", q: "q", file: "1", "dir/x": "2", "dir/y": "", m: "m", h: "a\n" }
  const s = await sidecar({ layers: { fileSystem } })
  const patch = [
    one,
    diff("@@ -1 +1 @@\n-a\n+b", "h"),
    `${rename("p", "q")}@@ -1 +1 @@\n-a\n+p\n`,
    rename("q", "p"),
    rename("file", "file/in/side"),
    rename("dir/x", "dir"),
    "diff --git a/dir/y b/dir/y\ndeleted file mode 100644\n",
    "diff --git a/m b/m\nold mode 100644\nnew mode 100755\n",
    "diff --git a/n/n b/n/n\nnew file mode 100755\n",
  ].join("")
  const after = {
    f: "b\n",
    h: "b\n",
    h2: "b\n",
    q: "p\n",
    p: "q",
    "file/in/side": "1",
    dir: "2",
    "m*": "m",
    "n/n*": "",
  }
  let failures = 0
  for (let step = 0; countdown < 0; step++) {
    empty(s.dir)
    s.write(files)
    fs.linkSync(s.at("h"), s.at("h2"))
    const before = tree(s.dir, true)
    countdown = step
    const { isError } = await s.call("apply_patch", { patch })
    if (isError) failures++
    expect(tree(s.dir, isError)).toEqual(isError ? before : after)
  }
  expect(failures).toBeGreaterThan(45)
  expect(tree(s.dir)).toEqual(after)
})

test("a long list of files is cut, and those with notes come first", async () => {
  const names = Array.from({ length: 40 }, (_, i) => `f${i}`)
  const files = { ...Object.fromEntries(names.map((name) => [name, "a\n"])), f39: "x\na\n" }
  const s = await sidecar({ files, settings: { maxOutput: 1000 } })
  const text = await s.ok("apply_patch", { patch: names.map((name) => diff("@@ -1 +1 @@\n-a\n+b", name)).join("") })
  expect(text).toMatch(/^Updated f39 .*\n {2}\[Hunk 1 applied at line 2.*\nUpdated f0 /)
  const hidden = 40 - text.match(/^Updated/gm)!.length
  expect(text).toContain(`[${hidden} more not listed. view gives a file's version.]\n(patch applied to 40 files)`)
})

test("one file is not changed under two names", async () => {
  const s = withFiles({ f: "a\n" })
  fs.linkSync(s.at("f"), s.at("g"))
  expect(await s.fails("apply_patch", { patch: one + diff("@@ -1 +1 @@\n-a\n+c", "g") })).toMatch(/g is changed twice/)
  expect(tree(s.dir)).toEqual({ f: "a\n", g: "a\n" })
})

test("a plain diff after a bare rename is for its own file", async () => {
  const s = withFiles({ f: "a\n", g: "a\n" })
  await s.ok("apply_patch", { patch: rename("g", "h") + one })
  expect(tree(s.dir)).toEqual({ f: "b\n", h: "a\n" })
})

test("patches from git diff give what git apply gives", { timeout: 120_000 }, async () => {
  const s = withFiles()
  const line = fc.constantFrom("a", "b", "", "  c", "-- x", "++ y", "é", "@@", "\\ z", "a longer line of text", "- ")
  const file = fc.record({
    names: fc.tuple(fc.nat(7), fc.option(fc.nat(7), { freq: 2 })),
    rows: fc.array(fc.tuple(fc.constantFrom(..."      -+"), line), { maxLength: 30, size: "max" }),
    ending: fc.constantFrom("\n", "\n", "\r\n"),
    mark: fc.constantFrom("", "", "\ufeff"),
    bare: fc.tuple(fc.boolean(), fc.boolean()),
    executable: fc.tuple(fc.boolean(), fc.boolean()),
  })
  const names = ["a", "b c", 'q"\té', "d/e", "d/f g", "b/a", "x b/y", "~/z"]
  const lay = (dir: string, files, side: number) => {
    for (const { rows, ending, mark, bare, executable, ...rest } of files) {
      const name = names[rest.names[side] ?? rest.names[0]]
      const text = rows.flatMap(([sign, row]) => (sign === "+-"[side] ? [] : [row])).join(ending)
      writeFiles(dir, { [name]: text && mark + text + (bare[side] ? "" : ending) })
      fs.chmodSync(`${dir}/${name}`, executable[side] ? 0o755 : 0o644)
    }
  }
  const options = fc.constantFrom("-U3 -M", "-U1 -C -C", "-U0 --no-renames")
  const cases = fc
    .sample(fc.tuple(fc.array(file, { minLength: 1, maxLength: 4 }), options), { seed: 7, numRuns: 80 })
    .map(([files, flags]) => {
      // Without context, a patch cannot say that it means to mix endings, or to put lines before a mark.
      const uniform = files.map((one) => ({ ...one, mark: "", ending: files[0].ending }))
      return { flags, files: flags.startsWith("-U0") ? uniform : files }
    })
  // One shell runs git for all cases, since each spawn from this process is costly.
  const script = ["cd repo", "git init -q", "git add -A", "tree=$(git write-tree)"]
  for (const [i, { files, flags }] of cases.entries()) {
    lay(s.at(`repo/${i}/old`), files, 0)
    lay(s.at(`repo/${i}/new`), files, 1)
    lay(s.at(`theirs/${i}`), files, 0)
    script.push(
      `git diff ${flags} $tree:${i}/old $tree:${i}/new > ../${i}.patch`,
      `[ ! -s ../${i}.patch ] || git -C ../theirs/${i} apply --unidiff-zero ../../${i}.patch`,
    )
  }
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_CEILING_DIRECTORIES: s.dir }
  execFileSync("sh", ["-ec", script.join("\n")], { cwd: s.dir, env, stdio: "pipe" })
  const ours = await sidecar()
  for (const [i, { files }] of cases.entries()) {
    const patch = s.read(`${i}.patch`)
    if (patch === "") continue
    empty(ours.dir)
    lay(ours.dir, files, 0)
    const { text } = await ours.call("apply_patch", { patch })
    expect(tree(ours.dir), patch + text).toEqual(tree(s.at(`theirs/${i}`)))
  }
})

test("damaged patches give a result or a refusal, and never half a change", { timeout: 60_000 }, async () => {
  const seeds = [
    `${rename("g", "d/h")}${diff("@@ -1,2 +1,2 @@\n-a\n+b\n c\n\\ No newline at end of file")}--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+n`,
    envelope(
      "*** Update File: f\n*** Move to: d/h\n@@ a\n-c\n+b\n*** End of File\n*** Add File: n\n+n\n*** Delete File: g",
    ),
  ].map((patch) => patch.split("\n"))
  const spare = fc.constantFrom(
    ...seeds.flat(),
    "",
    "@@",
    "\r",
    '--- "',
    "+++ ",
    "diff --git ",
    "@@ -99,0 +1 @@",
    "-",
    "+",
  )
  const damage = fc.array(fc.tuple(fc.nat(12), fc.nat(2), fc.array(spare, { maxLength: 2 })), { maxLength: 3 })
  const files = { f: "a\nc", g: "g\n" }
  const s = withFiles(files)
  const patches = fc
    .sample(fc.tuple(fc.constantFrom(...seeds), damage), { seed: 3, numRuns: 600 })
    .map(([seed, cuts]) => cuts.reduce((lines, [at, count, added]) => lines.toSpliced(at, count, ...added), seed))
  for (const patch of new Set(patches.map((lines) => lines.join("\n")))) {
    const { isError, text } = await s.call("apply_patch", { patch })
    expect(text, patch).toMatch(/patch applied|(Nothing|No file) was changed|file not found|not a directory/)
    if (isError) expect(tree(s.dir, true), patch).toEqual(files)
    else withFiles(files)
  }
})
