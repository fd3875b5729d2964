import { execFileSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as fc from "effect/FastCheck"
import picomatch from "picomatch"
import { describe, expect, test } from "vitest"
import { compileGlob } from "../../src/domain/glob/glob.ts"
import { sidecar } from "../support/sidecar.ts"
import { withSearch } from "./support.ts"

const many = (count: number, name: (i: number) => string, content = "x") =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [name(i), content]))

describe("glob", () => {
  test.each([
    ["*.go", "a.go src/b.go src/x/c.go"],
    ["./*.go", "a.go"],
    ["src/*.go", "src/b.go"],
    ["src/**/*.{go,ts}", "src/b.go src/d.ts src/x/c.go"],
    ["{src/x,app/*}/*", "app/[id]/p.tsx src/x/c.go"],
    ["app/[id]/*", "app/[id]/p.tsx"],
    ["src/x/", "src/x/c.go"],
    ["./src/./x//*", "src/x/c.go"],
    ["{./a.go,./src/b.go}", "a.go src/b.go"],
    ["app/../src/*.go", "src/b.go"],
    ["./", "a.go app/[id]/p.tsx src/b.go src/d.ts src/x/c.go"],
    ["!*.go", "app/[id]/p.tsx src/d.ts"],
    ["ROOT/src/*.ts", "src/d.ts"],
  ])("%s", async (pattern, expected) => {
    const s = await sidecar({
      files: { "a.go": "x", "src/b.go": "x", "src/x/c.go": "x", "src/d.ts": "x", "app/[id]/p.tsx": "x" },
    })
    const glob = pattern.replace("ROOT", s.dir)
    expect((await s.ok("glob", { pattern: glob, limit: 0 })).split("\n").join(" ")).toBe(expected)
    expect((await s.ok("grep", { pattern: "x", include: glob, files_only: true })).split("\n").join(" ")).toBe(expected)
  })

  test("a plain start selects its folder alone, and lifts the rule only for what it names", async () => {
    const names = ["a-b/.c/x", "a-b/.cd/x", "a-b/.c/y.log", "a/x", "a-bc/x", "out/x"]
    const s = await sidecar({ files: { ".gitignore": "*.log\nout", ...many(6, (i) => `[r]/${names[i]}`) } })
    expect(await s.ok("glob", { pattern: "a-b/.c/**", path: "[r]" })).toBe("[r]/a-b/.c/x")
    expect(await s.ok("glob", { pattern: "out/*", path: "[r]" })).toBe("[r]/out/x")
  })

  test("a pattern may leave the path, and a broken one is refused", async () => {
    const s = await sidecar({ files: { "a/x": "", "b/y": "" } })
    expect(await s.ok("glob", { pattern: "../b/*", path: "a" })).toBe("b/y")
    expect(await s.ok("glob", { pattern: s.at("b/*"), path: "a" })).toBe("b/y")
    for (const pattern of ["*.{a", "a}", "a\\", "*.@(a|b)", "x".repeat(2000)]) {
      expect(await s.fails("glob", { pattern })).toContain("invalid glob")
    }
  })

  test("matches as picomatch does, and never backtracks", () => {
    const path = (...parts: string[]) =>
      fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 4 }).map((chosen) => chosen.join("/"))
    fc.assert(
      fc.property(path("a", "*", "**/a", "a*", "*b", "?", "[ab]", "{a,ab}"), path("a", "b", "ab"), (glob, text) => {
        expect(Either.getOrThrow(compileGlob(glob))(text)).toBe(picomatch(glob)(text))
      }),
      { seed: 1, numRuns: 1000 },
    )
    expect(Either.getOrThrow(compileGlob(`${"*a{a,a}".repeat(100)}b`))("a".repeat(255))).toBe(false)
  })
})

describe("grep", () => {
  test.each([
    [{ pattern: "--force" }, "a --force", "f:1:a --force"],
    [{ pattern: "a(", literal_text: true }, "a(", "f:1:a("],
    [{ pattern: "É", ignore_case: true }, "é", "f:1:é"],
    [{ pattern: "a$" }, "a\r\nab\r\n", "f:1:a"],
    [{ pattern: "\\r$" }, "a\r\nb\n", "f:1:a"],
    [{ pattern: "^é" }, "\uFEFFé", "f:1:é"],
    [{ pattern: " " }, "a\nb c", "f:2:b c"],
    [{ pattern: "^$" }, "a\n\nb", "f:2:"],
    [{ pattern: "é" }, Buffer.from("\uFEFFa\r\né", "utf16le"), "f:2:é"],
    [{ pattern: "a\\r?\\nb", multiline: true }, "a\r\nb\r\n", "f:1:a\nf:2:b"],
    [{ pattern: "a.*c", multiline: true }, "a\n\nc\nd", "f:1:a\nf:2:\nf:3:c"],
    [{ pattern: "a(\nb", literal_text: true }, "b\na(\r\nb", "f:2:a(\nf:3:b"],
    [{ pattern: "x", context: 1 }, "x\n2\n3\n4\nx\n6\nx", "f:1:x\nf-2-2\n--\nf-4-4\nf:5:x\nf-6-6\nf:7:x"],
    [{ pattern: "x", context: 1, offset: 1 }, "x\n2\nx", "f-2-2\nf:3:x"],
    [{ pattern: "x", offset: 5 }, "x", "The offset is past the end: the search has 1 result."],
    [{ pattern: "y" }, "x", "No matches found."],
  ])("%j", async (args, f, expected) => {
    expect(await (await sidecar({ files: { f } })).ok("grep", args)).toBe(expected)
  })

  test("a bad pattern or path is an error", async () => {
    const s = await sidecar({ files: { f: "x" } })
    execFileSync("mkfifo", [s.at("pipe")])
    expect(await s.fails("grep", { pattern: "a(" })).toMatch(/unclosed group.*literal_text/)
    expect(await s.ok("grep", { pattern: "[)]|\\)|[^\\x00-w]" })).toBe("f:1:x")
    expect(await s.fails("grep", { pattern: "a\\nb" })).toContain("needs multiline")
    expect(await s.fails("grep", { pattern: "a".repeat(300_000) })).toContain("longer than")
    expect(await s.fails("grep", { pattern: "x", path: "pipe" })).toContain("FIFO")
    expect(await s.fails("grep", { pattern: "x", path: "*" })).toContain("no such file")
    expect(await s.fails("ls", { path: "f" })).toContain("f is not a directory")
    expect(await s.ok("grep", { pattern: "x" })).toBe("f:1:x")
    expect(await s.ok("grep", { pattern: `x|${"ab".repeat(70_000)}` })).toBe("f:1:x")
  })

  test("a path that is a glob or a list gets advice", async () => {
    const s = await sidecar({ files: { "src/a.ts": "x" } })
    expect(await s.fails("grep", { pattern: "x", path: "src/*.ts" })).toContain('path="src" and include="*.ts"')
    expect(await s.fails("grep", { pattern: "x", path: "src lib" })).toContain("for several, give their parent")
  })

  test("context that does not fit is dropped", async () => {
    const s = await sidecar({ files: { f: `${"a".repeat(400)}\nx` }, settings: { maxOutput: 300 } })
    expect(await s.ok("grep", { pattern: "x", context: 1 })).toBe("f:2:x\n[No room for the context: use view]")
  })

  test("odd names stay whole", async () => {
    const s = await sidecar({ files: { "-[a]*/b\nc": "x" } })
    writeFileSync(Buffer.concat([Buffer.from(s.at("n")), Buffer.from([0xff])]), "x")
    expect(await s.ok("grep", { pattern: "x" })).toBe('"-[a]*/b\\nc":1:x\nn\uFFFD:1:x')
    expect(await s.ok("glob", { pattern: "*", path: "-[a]*" })).toBe('"-[a]*/b\\nc"')
    expect(await s.ok("ls")).toBe('./\n  -[a]*/\n    "b\\nc"\n  n\uFFFD')
  })

  test("a path that cannot be opened is noted", async () => {
    const s = await sidecar({ files: { a: "x" } })
    // Permissions do not stop root, but a path longer than the system allows does.
    const name = "d".repeat(250)
    execFileSync("bash", ["-c", `for i in {1..18}; do mkdir ${name}; cd ${name}; done`], { cwd: s.dir })
    const texts = [await s.ok("grep", { pattern: "x" }), await s.ok("ls", { depth: 20 })]
    execFileSync("rm", ["-r", s.at(name)])
    expect(texts[0]).toMatch(/^a:1:x\n\[Skipped 1 unreadable path/)
    expect(texts[1]).toContain("(unreadable)")
  })

  test("a long line is clipped around its hit, between characters", async () => {
    const s = await sidecar({ files: { f: `${"😀".repeat(1_000_000)}needle${"é".repeat(100_000)}` } })
    expect(await s.ok("grep", { pattern: "needle" })).toMatch(/^f:1:…😀{20,50}needleé{100,200}…$/u)
  })

  test("a search ends at its deadline", async () => {
    const s = await sidecar({ settings: { searchTimeout: 0.2 } })
    // Ripgrep waits for a writer to an ignore file that is a FIFO.
    execFileSync("mkfifo", [s.at(".ignore")])
    expect(await s.fails("grep", { pattern: "x" })).toContain("did not finish in 0.2 s")
  })
})

test("pages lose and repeat nothing", { timeout: 60_000 }, async () => {
  const files = many(1200, (i) => `${["a/", "a-", "a.b/", "é"][i % 4]}${i}`, "x\ny\nx\n")
  const roomy = await sidecar({ files, settings: { maxOutput: 1e6 } })
  const hits = (text: string) =>
    text
      .split("\n\n")[0]!
      .split("\n")
      .filter((line) => !/-y$|^--$/.test(line))
  for (const [tool, args, maxOutput, total] of [
    ["glob", { pattern: "*", limit: 400 }, 30_000, 1200],
    ["glob", { pattern: "*1", limit: 50 }, 300, 120],
    ["grep", { pattern: "x", limit: 900 }, 10_000, 2400],
    ["grep", { pattern: "x", include: "*11", context: 1 }, 300, 24],
    ["grep", { pattern: "x\\n", multiline: true, include: "*111", limit: 1 }, 300, 4],
  ] as const) {
    const s = await sidecar({ settings: { workdir: roomy.dir, maxOutput } })
    const all: string[] = []
    for (let offset: string | undefined = "0"; offset; ) {
      const text = await s.ok(tool, { ...args, offset })
      all.push(...hits(text))
      offset = /Next offset: (\d+)/.exec(text)?.[1]
    }
    expect(all, JSON.stringify(args)).toHaveLength(total)
    expect(all).toEqual(hits(await roomy.ok(tool, { ...args, limit: 1e6 })))
  }
})

describe("ls", () => {
  test("depth and ignore", async () => {
    const s = await sidecar({ files: { "a/b/c/d": "", "a/x.md": "", z: "" } })
    expect(await s.ok("ls", { depth: 0 })).toBe("./\n  a/\n    b/\n      c/\n    x.md\n  z")
    expect(await s.ok("ls", { ignore: ["*.md", "a/b", "z/"] })).toBe("./\n  a/\n  z")
    expect(await s.fails("ls", { ignore: Array(101).fill("a") })).toContain("more than 100 globs")
  })

  test.each([30_000, 500])("a large folder hides no sibling in %i characters", async (maxOutput) => {
    const s = await sidecar({ files: { ...many(1500, (i) => `a/${i}`), "b/only": "", z: "" }, settings: { maxOutput } })
    const text = await s.ok("ls")
    expect(text).toMatch(/^\.\/\n {2}a\/ …\n.*\n {2}b\/\n {4}only\n {2}z\n\n\.\.\. \(truncated at \d+ entries/s)
    expect(text).not.toContain("characters truncated")
    expect(text.split("\n").length).toBeLessThanOrEqual(1003)
  })
})

test("the service lists sources and finds whole words", async () => {
  const s = await sidecar({ files: { "b.go": "fn()\r\nfnx", "a/c.GO": "", "d.txt": "fn", "node_modules/e.go": "fn" } })
  const sources = { path: s.dir, extensions: [".go"] }
  const found = await withSearch(s.dir, (search) =>
    Effect.all([search.files(sources), search.occurrences("fn", sources)]),
  )
  expect(found.map((one) => one.found)).toEqual([
    [s.at("a/c.GO"), s.at("b.go")],
    [{ path: s.at("b.go"), line: 1, text: "fn()" }],
  ])
})
