import { execFileSync } from "node:child_process"
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import { sidecar } from "../support/sidecar.ts"
import { commitAll, git, NOTHING, seen, trackAll, tree, withSearch } from "./support.ts"

const RULES = { ".gitignore": "lib/\n*.log\n" }
const TRACKED = ["a.log", "node_modules/p/é.js", "src/lib/b.ts", "src/lib/deep/c.ts", "src/main.ts"]
const UNTRACKED = tree("b.log", "lib/x", "node_modules/q/i.js", "src/lib/b.js", "src/lib/deeper/d.ts")

const project = async (...initArgs: string[]) => {
  const s = await sidecar({ files: { ...RULES, ...tree(...TRACKED) } })
  trackAll(s.dir, ...initArgs)
  s.write(UNTRACKED)
  return s
}

const FORMATS = [
  [],
  ["--index-version=4"],
  ["--skip-worktree", "a.log"],
  ["--split-index"],
  ["--index-version=4", "--split-index"],
]

test.each(["sha1", "sha256"].flatMap((hash) => FORMATS.map((format) => [hash, format] as const)))(
  "tracked files are not ignored, and their neighbours are: %s %j",
  async (hash, format) => {
    const s = await project(`--object-format=${hash}`)
    git(s.dir, "update-index", ...format)
    expect(await seen(s)).toEqual(TRACKED)
  },
)

test("the service sees tracked files, with and without extensions", async () => {
  const s = await project()
  const [all, sources, lines] = await withSearch(s.dir, (search) =>
    Effect.all([
      search.files({ path: s.at("src") }),
      search.files({ path: s.dir, extensions: [".ts"] }),
      search.occurrences("x", { path: s.dir }),
    ]),
  )
  expect(all.found).toEqual(TRACKED.slice(2).map(s.at))
  expect(sources).toEqual(all)
  expect(lines.found.map(({ path }) => path)).toEqual(TRACKED.map(s.at))
})

test("a split index counts what was added, changed and removed since the split", async () => {
  const names = Array.from({ length: 300 }, (_, i) => `${String(i).padStart(3, "0")}.log`)
  const s = await sidecar({ files: { ...RULES, ...tree(...names) } })
  commitAll(s.dir)
  git(s.dir, "config", "splitIndex.maxPercentChange", "100")
  git(s.dir, "update-index", "--split-index")
  s.write({ "new.log": "x", "299.log": "changed" })
  git(s.dir, "add", "--force", "new.log", "299.log")
  git(s.dir, "rm", "--cached", "003.log", ...names.slice(60, 200), "298.log")
  expect(await seen(s)).toEqual(git(s.dir, "ls-files", "*.log").trim().split("\n"))
})

test("a sparse index", async () => {
  const s = await sidecar({ files: { ...RULES, ...tree("in/a.log", "out/b.log", "out/c.log") } })
  commitAll(s.dir)
  git(s.dir, "sparse-checkout", "set", "--cone", "--sparse-index", "in")
  expect(readFileSync(s.at(".git/index"), "latin1")).toContain("sdir")
  s.write(tree("in/new.log", "out/b.log"))
  expect(await seen(s)).toEqual(["in/a.log", "out/b.log"])
})

test("submodules and nested repositories", async () => {
  const library = await sidecar({ files: { ...RULES, ...tree("m.log") } })
  commitAll(library.dir)
  const s = await sidecar({ files: { ...RULES, "inner/.gitignore": "*.log", ...tree("inner/outer.log") } })
  commitAll(s.dir)
  git(s.dir, "submodule", "add", library.dir, "sub")
  git(s.dir, "submodule", "add", "--force", library.dir, "lib/sub")
  s.write(tree("inner/n.log", "inner/no.log", "sub/no.log", "lib/sub/no.log", "lib/sub/new", "lib/no"))
  git(s.at("inner"), "init")
  git(s.at("inner"), "add", "--force", "n.log")
  expect(await seen(s)).toEqual(["inner/n.log", "inner/outer.log", "lib/sub/m.log", "lib/sub/new", "sub/m.log"])
})

test("a workspace that holds a repository, lies in one, or is a linked work tree", async () => {
  const s = await sidecar({ files: { ".gitignore": "*.ts", "r/.gitignore": "lib/", ...tree("r/src/lib/b.ts") } })
  commitAll(s.at("r"))
  git(s.at("r"), "worktree", "add", "../w")
  const from = async (folder: string) => seen(await sidecar({ settings: { workdir: s.at(folder) } }))
  expect(await from(".")).toEqual(["r/src/lib/b.ts"])
  expect(await from("r/src")).toEqual(["lib/b.ts"])
  expect(await from("w")).toEqual(["src/lib/b.ts"])
})

test("a linked work tree inside the workspace is ignored, until it is named", async () => {
  const s = await sidecar({ files: tree("a") })
  commitAll(s.dir)
  expect(await seen(s)).toEqual(["a"])
  git(s.dir, "worktree", "add", "-b", "w", "trees/[w]")
  s.write({ "trees/[w]/b": "needle" })
  expect(await seen(s)).toEqual(["a"])
  expect(await s.ok("ls")).toContain("[w]/ (ignored)")
  expect(await s.ok("grep", { pattern: "needle" })).toBe(
    `${NOTHING}\n[Skipped 1 ignored path (trees/[w]/): set include_ignored]`,
  )
  for (const args of [{ path: "trees/[w]" }, { include: "trees/[w]/*" }, { include_ignored: true }]) {
    expect(await s.ok("grep", { pattern: "needle", ...args })).toBe("trees/[w]/b:1:needle")
  }
})

test("finding out writes nothing, runs nothing, and needs no trust in the owner", async () => {
  const s = await project()
  git(s.dir, "update-index", "--split-index")
  git(s.dir, "config", "core.fsmonitor", `touch ${s.at("ran")}`)
  if (process.getuid?.() === 0) execFileSync("chown", ["-R", "1234", s.dir])
  const state = () => execFileSync("find", [".", "-printf", "%p %T@ %C@\n"], { cwd: s.dir, encoding: "utf8" })
  const before = state()
  expect(await seen(s)).toEqual(TRACKED)
  expect(state()).toBe(before)
  expect(existsSync(s.at("ran"))).toBe(false)
})

test.each([
  ["cut short", (index: Buffer) => index.subarray(0, 100)],
  ["of a later version", (index: Buffer) => Buffer.concat([Buffer.from("DIRC\0\0\0\x09"), index.subarray(8)])],
  ["empty", () => Buffer.alloc(0)],
])("an index that is %s is named, also beside hits", async (_, change) => {
  const s = await project()
  writeFileSync(s.at(".git/index"), change(readFileSync(s.at(".git/index"))))
  const note = /\n\[Skipped 1 unreadable path \(\.git\/index\): tracked files may be missed, so set include_ignored/
  for (const text of [
    await s.ok("grep", { pattern: "x" }),
    await s.ok("glob", { pattern: "*.ts" }),
    await s.ok("ls"),
  ]) {
    expect(text).toContain("main.ts")
    expect(text).toMatch(note)
  }
})

test("a work tree whose repository is out of reach says so", async () => {
  const s = await sidecar({ files: { ...RULES, ".git": "gitdir: ../gone/.git/worktrees/w\n", ...tree("a", "a.log") } })
  expect(await s.ok("glob", { pattern: "a*" })).toMatch(/^a\n\[Skipped 1 unreadable path .*tracked files may be missed/)
})

test("what is remembered between searches never outlasts a change", async () => {
  const s = await sidecar({
    files: { ...RULES, "d/.gitignore": "z.md", ...tree("d/a.md", "d/lib/b.md", "d/lib/c.md") },
  })
  git(s.dir, "init")
  git(s.dir, "add", ".")
  const steps: Array<[() => unknown, string[]]> = [
    [() => git(s.dir, "add", "--force", "d/lib/b.md"), ["d/a.md", "d/lib/b.md"]],
    [() => s.write({ "d/.gitignore": "a.md" }), ["d/a.md", "d/lib/b.md"]],
    [() => git(s.dir, "rm", "--cached", "d/a.md"), ["d/lib/b.md"]],
    [() => rmSync(s.at("d/lib/b.md")), []],
    [() => s.write(tree("d/lib/b.md")), ["d/lib/b.md"]],
    [() => rmSync(s.at(".git"), { recursive: true }), []],
  ]
  for (const [change, expected] of steps) {
    // Only what is older than a tick of the clock is remembered.
    await sleep(120)
    await seen(s)
    change()
    expect(await seen(s)).toEqual(expected)
  }
})

test("a page that fills early still sees what was tracked or deleted since the last search", async () => {
  const s = await sidecar({ files: { ...RULES, ...tree("a/b/1.log", "a/c/2", "a/c/3", "a/c/4", "z/5.log") } })
  git(s.dir, "init")
  const page = async () => (await s.ok("grep", { pattern: "x", limit: 2, files_only: true })).replace(/\n\n.*2\]/, "")
  expect(await page()).toBe("a/c/2\na/c/3")
  git(s.dir, "add", "--force", ".")
  expect(await page()).toBe("a/b/1.log\na/c/2")
  rmSync(s.at("z/5.log"))
  expect(await page()).toBe("a/b/1.log\na/c/2")
})

test("pages keep tracked and other files in one order", { timeout: 60_000 }, async () => {
  const names = Array.from({ length: 2200 }, (_, i) => `${"d".repeat(60)}/${1000 + i}.${i % 2 ? "log" : "ts"}`)
  const files = Object.fromEntries(names.map((name) => [name, "x\nx\n"]))
  const s = await sidecar({ files: { ...RULES, ...files }, settings: { maxOutput: 100_000 } })
  trackAll(s.dir)
  for (const [tool, args, perFile] of [
    ["glob", { pattern: "*.{log,ts}", limit: 700 }, 1],
    ["grep", { pattern: "x", limit: 700 }, 2],
  ] as const) {
    const found: string[] = []
    for (let offset: string | undefined = "0"; offset; ) {
      const text = await s.ok(tool, { ...args, offset })
      found.push(...text.split("\n\n")[0]!.split("\n"))
      offset = /Next offset: (\d+)/.exec(text)?.[1]
    }
    expect(found.map((line) => line.split(":")[0])).toEqual(names.flatMap((name) => Array(perFile).fill(name)))
  }
})
