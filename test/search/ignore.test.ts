import { mkdirSync, rmSync, symlinkSync } from "node:fs"
import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { sidecar } from "../support/sidecar.ts"
import { cases, git, seen, tree } from "./support.ts"

test("every kind of ignore file counts, with BOM and CRLF", async () => {
  const s = await sidecar({
    files: {
      ...tree("a.log", "keep.log", "b", "c", "d", "out/e", "node_modules/f", "sub/b", "sub/g", "sub/z.log"),
      ".gitignore": "\uFEFF*.log\r\n!keep.log\r\nout/\r\n/b\r\n",
      ".ignore": "c",
      ".git/info/exclude": "d",
      "sub/.gitignore": "g\n!z.log",
    },
  })
  expect(await seen(s)).toEqual(["keep.log", "sub/b", "sub/z.log"])
  expect(await seen(s, { include_ignored: true })).toHaveLength(10)
  expect(await s.ok("ls")).toContain("\n  node_modules/ (ignored)\n  out/ (ignored)\n")
})

test.each([
  ["out", { ".gitignore": "out/\ndist" }],
  ["out", { ".gitignore": "out/*\n!out/.gitkeep", "out/.gitkeep": "x" }],
  ["out", { ".gitignore": "out/**" }],
  ["out", { "out/.gitignore": "*" }],
  ["out/deep", { ".gitignore": "out\ndist" }],
  ["node_modules/p", { ".gitignore": "dist" }],
])("the ignored folder %s is searched when named: %j", async (path, files) => {
  const s = await sidecar({ files: { ...files, ...tree(`${path}/a`, `${path}/dist/b`) } })
  expect(await seen(s)).toEqual([])
  expect(await seen(s, { path })).toEqual([`${path}/a`, `${path}/dist/b`])
})

test.each([
  ["node_modules/w", {}],
  ["w", { ".gitignore": "*" }],
  ["w", { ".gitignore": "*", ".git/HEAD": "x" }],
  ["w", { ".gitignore": "*", "w/.git/HEAD": "x" }],
  ["tmp/w", { ".gitignore": "tmp\na", ".git/HEAD": "x" }],
])("a workspace at %s under %j keeps its own rules only", async (folder, files) => {
  const outer = await sidecar({ files })
  const s = await sidecar({
    settings: { workdir: outer.at(folder) },
    files: { ".gitignore": "*.log\n/s/t/b", ...tree("a", "s/a", "s/a.log", "s/t/b", "s/t/c") },
  })
  expect(await seen(s)).toEqual(["a", "s/a", "s/t/c"])
  expect(await seen(s, { path: "s" })).toEqual(["s/a", "s/t/c"])
})

test("a linked work tree uses its repository's exclude file", async () => {
  const s = await sidecar()
  git(s.dir, "init")
  git(s.dir, "commit", "--allow-empty", "-m", "start")
  git(s.dir, "worktree", "add", "w")
  s.write({ ".git/info/exclude": "a", ...tree("w/a", "w/b") })
  expect(await seen(s, { path: "w" })).toEqual(["w/b"])
})

test("a link is followed only as the path", async () => {
  const s = await sidecar({ files: { ".gitignore": "*.log", ...tree("real/a", "real/b.log") } })
  symlinkSync("real", s.at("link"))
  expect(await s.ok("glob", { pattern: "a" })).toBe("real/a")
  expect(await s.ok("ls")).toContain("link@")
  expect(await seen(s, { path: "link" })).toEqual(["link/a"])
})

test("the three tools agree on any tree", { timeout: 120_000 }, async () => {
  const s = await sidecar()
  const folder = fc.array(fc.constantFrom("a", "b", "a-b", "node_modules"), { maxLength: 3 })
  const within = (...names: string[]) =>
    fc.tuple(folder, fc.constantFrom(...names)).map(([parts, name]) => [...parts, name].join("/"))
  const segment = fc.constantFrom("a", "b", "*", "**", "*.log", "x*", "?", "[ab]", "[!a]", "{a,y}", "y", "é")
  const line = fc
    .tuple(
      fc.constantFrom("", "", "!", "/", "!/"),
      fc.array(segment, { minLength: 1, maxLength: 3 }),
      fc.constantFrom("", "", "/", " ", "\r"),
    )
    .map(([start, parts, end]) => start + parts.join("/") + end)
  const ignoreFile = fc.tuple(
    fc.constantFrom("", "", "a/", "b/", "a/b/"),
    fc.constantFrom(".gitignore", ".gitignore", ".ignore", ".git/info/exclude"),
    fc.array(line, { minLength: 1, maxLength: 4 }),
  )
  await fc.assert(
    fc.asyncProperty(
      fc.array(within("x.log", "x", "y", "é.txt"), { minLength: 15, maxLength: 30 }),
      fc.array(ignoreFile, { minLength: 1, maxLength: 4 }),
      fc.constantFrom(".", ".", "a", "a/b"),
      async (names, ignoreFiles, path) => {
        rmSync(s.dir, { recursive: true })
        mkdirSync(s.at(path), { recursive: true })
        s.write(tree(...names))
        for (const [where, name, lines] of ignoreFiles) s.write({ [where + name]: `${lines.join("\n")}\n` })
        await seen(s, { path })
      },
    ),
    cases(50),
  )
})

test("a wildcard for one character in an ignore file takes one byte, in all three tools", async () => {
  const s = await sidecar({ files: { ".gitignore": "?\n[!a]x\n", a: "x", é: "x", éx: "x" } })
  expect(await seen(s)).toEqual(["é", "éx"])
})
