import { execFileSync } from "node:child_process"
import { symlinkSync, truncateSync } from "node:fs"
import * as Effect from "effect/Effect"
import { describe, expect, test } from "vitest"
import { sidecar } from "../support/sidecar.ts"
import { commitAll, NOTHING, results, tree, withSearch } from "./support.ts"

const binary = (text: string) => Buffer.concat([Buffer.alloc(200), Buffer.from(`\n${text}\n`)])
const latin1 = (text: string) => Buffer.from(text, "latin1")
const TOKYO_SHIFT_JIS = latin1("name=\x93\x8c\x8b\x9e;\n")

describe("a glob finds what it spells out", () => {
  test.each([
    ["dist/app.js", "dist/app.js"],
    ["./dist/*.js", "dist/app.js"],
    ["dist/", "dist/app.js dist/sub/b.js"],
    ["**/dist/*.js", "dist/app.js p/dist/c.js"],
    ["*/dist/c.js", "p/dist/c.js"],
    ["{dist,src}/*.js", "dist/app.js src/a.js"],
    [".env", ".env p/.env"],
    ["./.env", ".env"],
    ["out/*.js", "out/o.js"],
    [".venv/**/*.py", ".venv/lib/v.py"],
    ["node_modules/linked/*.js", "node_modules/linked/a.js"],
    ["RULES.md", "RULES.md"],
    ["current/*.js", "current/a.js"],
    ["**/self/src/a.js", "self/src/a.js"],
    ["*.js", "src/a.js"],
    ["*.md", "AGENTS.md"],
    ["d*/app.js", ""],
    [".en?", ""],
  ])("%s", async (glob, expected) => {
    const s = await sidecar({
      files: {
        ".gitignore": "dist/\n.env\nout/*",
        ".venv/.gitignore": "*",
        ...tree("dist/app.js", "dist/sub/b.js", "dist/node_modules/n.js", "p/dist/c.js", "src/a.js", "out/o.js"),
        ...tree(".env", "p/.env", ".venv/lib/v.py", "AGENTS.md", "node_modules/other/i.js"),
      },
    })
    const links = { "RULES.md": "AGENTS.md", current: "src", self: ".", "node_modules/linked": "../src" }
    for (const [name, target] of Object.entries(links)) symlinkSync(target, s.at(name))
    expect(results(await s.ok("glob", { pattern: glob })).join(" ")).toBe(expected)
    expect(results(await s.ok("grep", { pattern: "x", include: glob, files_only: true })).join(" ")).toBe(expected)
  })

  test("a link with no text is listed, but not read", async () => {
    const s = await sidecar()
    execFileSync("mkfifo", [s.at("pipe")])
    symlinkSync("pipe", s.at("a"))
    symlinkSync("gone", s.at("b"))
    expect(await s.ok("glob", { pattern: "{a,b}" })).toBe("a\nb")
    expect(await s.ok("grep", { pattern: "x", include: "{a,b}" })).toBe(NOTHING)
  })
})

describe("binary files", () => {
  test("text with a stray NUL is searched to its end", async () => {
    const s = await sidecar({ files: { early: 'key = a + "\0" + b\nkey', late: `key\n${"y\n".repeat(100_000)}\0key` } })
    expect(await s.ok("grep", { pattern: "key" })).toBe(
      'early:1:key = a + "\0" + b\nearly:2:key\nlate:1:key\nlate:100002:\0key',
    )
    expect(await s.ok("grep", { pattern: '"\\x00"', files_only: true })).toBe("early")
  })

  test("one gives lines only as the path", async () => {
    const s = await sidecar({ files: { "a.bin": binary("needle x"), "b.bin": binary("other"), c: "x" } })
    expect(await s.ok("grep", { pattern: "x" })).toBe("c:1:x")
    expect(await s.ok("grep", { pattern: "needle" })).toBe(
      `${NOTHING}\n[Skipped 1 binary file (a.bin): give one as path]`,
    )
    expect(await s.ok("grep", { pattern: "needle", path: "a.bin" })).toBe("a.bin:2:needle x")
  })

  test("a huge one is not read, whatever the glob", async () => {
    const s = await sidecar({ files: { "d/a.txt": "x" }, settings: { searchTimeout: 20 } })
    expect(await s.ok("grep", { pattern: "needle" })).toBe(NOTHING)
    s.write({ "disk/[image]": binary("needle") })
    truncateSync(s.at("disk/[image]"), 100e6)
    expect(await s.ok("grep", { pattern: "absent" })).toContain("1 binary file (disk/[image])")
    for (const include of ["{d,e}/*", "!*image*"])
      expect(await s.ok("grep", { pattern: "needle", include })).toBe(NOTHING)
    expect(await s.ok("grep", { pattern: "needle", path: "disk/[image]" })).toContain("it matches, but is too large")
  })
})

describe("an empty result", () => {
  test("names every kind of file that it passed over, in one line", async () => {
    const s = await sidecar({
      files: { ".gitignore": "out", "out/a": "café", bin: binary("café"), old: latin1("café\n") },
    })
    symlinkSync("out/a", s.at("link"))
    expect(await s.ok("grep", { pattern: "café" })).toBe(
      `${NOTHING}\n[Skipped 1 ignored path (out/): set include_ignored; 1 binary file (bin): give one as path; ` +
        "1 link (link): name one as path or in the glob; 1 non-UTF-8 file (old): set encoding]",
    )
  })

  test("names nothing that could not have matched", async () => {
    const s = await sidecar({
      files: { ".gitignore": "lib\n*.log", "src/lib/a.ts": "x", old: latin1("café\n"), bin: binary("") },
    })
    commitAll(s.dir)
    for (const pattern of ["absent", "abs.*nt"]) expect(await s.ok("grep", { pattern })).toBe(NOTHING)
    s.write(tree("src/a.log", "node_modules/b.ts"))
    symlinkSync("a.log", s.at("src/link"))
    expect(await s.ok("grep", { pattern: "é", include: "src/**/*.ts" })).toBe(NOTHING)
    expect(await s.ok("glob", { pattern: "*.md" })).toBe(
      `${NOTHING}\n[Skipped 1 ignored path (node_modules/): set include_ignored]`,
    )
    expect(await s.ok("glob", { pattern: "src/*.log" })).toContain("1 ignored path (src/a.log)")
    expect(await s.ok("grep", { pattern: "absent", include: "!node_modules/" })).not.toContain("node_modules")
  })

  test("of ls names the ignored files", async () => {
    const s = await sidecar({ files: { ".gitignore": "*.log", "d/a.log": "" } })
    expect(await s.ok("ls", { path: "d" })).toBe("d/\n[Skipped 1 ignored path (d/a.log): set include_ignored]")
  })

  test("of a large tree names the first files that are not UTF-8", async () => {
    const files = Object.fromEntries(Array.from({ length: 600 }, (_, i) => [`${i}.ini`, TOKYO_SHIFT_JIS]))
    const text = await (await sidecar({ files })).ok("grep", { pattern: "東京" })
    expect(text).toMatch(/at least \d non-UTF-8 file|not all were checked/)
  })
})

describe("encoding", () => {
  test.each([
    ["Shift_JIS", TOKYO_SHIFT_JIS, "東京", "name=東京;"],
    ["sjis", TOKYO_SHIFT_JIS, "name=.*;", "name=東京;"],
    ["latin1", latin1("un café"), "café", "un café"],
    ["iso-2022-jp", latin1("\x1b$BEl5~\x1b(B\n"), "東京", "東京"],
    ["utf-16le", Buffer.from("some plain text\r\n", "utf16le"), "text$", "some plain text"],
  ])("%s is advised, and then finds the text", async (encoding, f, pattern, line) => {
    const s = await sidecar({ files: { f, utf8: "été 😀" } })
    for (const path of [".", "f"]) {
      expect(await s.ok("grep", { pattern, path })).toBe(`${NOTHING}\n[Skipped 1 non-UTF-8 file (f): set encoding]`)
      expect(await s.ok("grep", { pattern, path, encoding })).toBe(`f:1:${line}`)
    }
  })

  test("the byte order mark of UTF-16 wins", async () => {
    const s = await sidecar({ files: { b: Buffer.from("\uFEFF東京", "utf16le") } })
    expect(await s.ok("grep", { pattern: "東京", encoding: "shift_jis" })).toBe("b:1:東京")
  })

  test.each(["klingon", "none", "auto", "iso-2022-kr"])("%s is refused", async (encoding) => {
    const text = await (await sidecar()).fails("grep", { pattern: "x", encoding })
    expect(text).toContain(`encoding "${encoding}" is not known`)
  })
})

describe("the service", () => {
  test("finds a word in every text file, and names those where it cannot", async () => {
    const s = await sidecar({ files: { nul: "'\0' total", old: latin1("«total» été\n"), bin: binary("total") } })
    const [ascii, accented] = await withSearch(s.dir, (search) =>
      Effect.forEach(["total", "été"], (word) => search.occurrences(word, { path: s.dir })),
    )
    expect(ascii!.found.map(({ path }) => path)).toEqual([s.at("nul"), s.at("old")])
    expect(ascii!.coverage.gaps).toEqual([])
    expect(accented!.coverage.gaps).toMatchObject([{ cause: "not UTF-8", places: [{ path: s.at("old") }] }])
  })

  test("names a folder that it cannot read", async () => {
    const s = await sidecar({ files: { "a.go": "x" } })
    // Permissions do not stop root, but a path longer than the system allows does.
    const name = `a: ${"d".repeat(240)}`
    execFileSync("bash", ["-c", `for i in {1..18}; do mkdir "${name}"; cd "${name}"; done`], { cwd: s.dir })
    const sources = { path: s.dir, extensions: [".go"] }
    const answers = await withSearch(s.dir, (search) =>
      Effect.all([search.files(sources), search.occurrences("x", sources)]),
    )
    execFileSync("rm", ["-r", s.at(name)])
    for (const { found, coverage } of answers) {
      expect(found).toHaveLength(1)
      expect(coverage.gaps).toMatchObject([{ cause: "unreadable", count: 1 }])
      expect(coverage.gaps[0]!.places[0]!.path.endsWith(`/${name}`)).toBe(true)
    }
  })
})
