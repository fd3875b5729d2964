/** Seeded comparisons of grep with two outside judges, over random trees, ignore rules, tracked files and patterns. */
import { spawnSync } from "node:child_process"
import { mkdirSync, rmSync } from "node:fs"
import { rgPath } from "@vscode/ripgrep"
import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { sidecar } from "../support/sidecar.ts"
import { cases, git, results, seen } from "./support.ts"

const joined = (parts: string[], maxLength: number, separator = "") =>
  fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength }).map((chosen) => chosen.join(separator))

const filesOf = (folders: string[], words: string[]) => {
  const folder = fc.array(fc.constantFrom(...folders), { maxLength: 3 })
  const path = fc.tuple(folder, fc.constantFrom("x.log", "x", "y.ts", ".z")).map((parts) => parts.flat().join("/"))
  // The first line keeps the share of NULs small.
  const text = fc
    .array(joined(words, 4), { minLength: 1, maxLength: 3 })
    .map((lines) => `${"-".repeat(60)}\n${lines.join("\n")}\n`)
  return fc
    .array(fc.tuple(path, text), { minLength: 10, maxLength: 25, size: "max" })
    .map((pairs) => Object.fromEntries(pairs))
}

const ruleLine = fc
  .tuple(
    fc.constantFrom("", "", "", "!", "/"),
    joined(["a", "b", "lib", "*", "*.log", "x*", "[ab]"], 2, "/"),
    fc.constantFrom("", "", "/"),
  )
  .map((parts) => parts.join(""))

const ignoreFiles = fc
  .array(fc.tuple(fc.constantFrom("", "", "a/", "lib/", "a/b/"), fc.array(ruleLine, { minLength: 1, maxLength: 3 })), {
    minLength: 1,
    maxLength: 3,
  })
  .map((files) => Object.fromEntries(files.map(([folder, lines]) => [`${folder}.gitignore`, `${lines.join("\n")}\n`])))

const WORDS = ["foo", "Foo", "bar", "(", ")", "1", " ", "]", "aa", "\\n"]
const COMMON = [
  "foo",
  "a",
  "b.r",
  "\\(",
  "[[:digit:])]",
  "[^[:alpha:]]",
  "[]a]",
  "(foo|1)",
  "o+",
  "\\\\n",
  "\\w",
  "\\b",
  "^",
  "$",
]
const PCRE2 = ["(?=b)", "(?!o)", "(?<=o)", "(?<!a)", "(a)\\1"]

const emptied = (folder: string) => {
  rmSync(folder, { recursive: true })
  mkdirSync(folder)
}

const lines = (text: string) => text.split("\n").filter(Boolean).sort()

test("grep agrees with bare ripgrep", { timeout: 300_000 }, async () => {
  const s = await sidecar({ settings: { maxOutput: 1e6 } })
  const query = fc.record({
    pattern: joined([...COMMON, ...PCRE2, "[^[:alpha:]\\n]", "é", "\\x00", "[\\w&&[^o]]"], 3),
    ignore_case: fc.boolean(),
    multiline: fc.boolean(),
    literal_text: fc.constantFrom(false, false, false, true),
  })
  const property = fc.asyncProperty(
    filesOf(["a", "b", "lib"], [...WORDS, "é", "a\0"]),
    ignoreFiles,
    fc.array(query, { minLength: 3, maxLength: 3 }),
    async (files, rules, queries) => {
      emptied(s.dir)
      s.write({ ...files, ...rules })
      for (const args of queries) {
        const flags = [
          "--no-config",
          "--hidden",
          "--text",
          "--no-require-git",
          "--no-ignore-parent",
          "--no-ignore-global",
        ]
        flags.push("--engine=auto", "--line-number")
        if (args.ignore_case) flags.push("--ignore-case")
        if (args.multiline) flags.push("--multiline", "--multiline-dotall")
        if (args.literal_text) flags.push("--fixed-strings")
        const judge = spawnSync(rgPath, [...flags, "--regexp", args.pattern, "."], { cwd: s.dir, encoding: "utf8" })
        expect(judge.stderr).toBe("")
        const ours = await s.ok("grep", { ...args, limit: 10_000 })
        expect(results(ours).sort()).toEqual(lines(judge.stdout.replace(/^\.\//gm, "")))
      }
    },
  )
  await fc.assert(property, cases(15))
})

test("the tools agree with git ls-files and git grep", { timeout: 300_000 }, async () => {
  const s = await sidecar({ settings: { maxOutput: 1e6 } })
  const property = fc.asyncProperty(
    filesOf(["a", "b", "lib", "a-b", "node_modules"], WORDS),
    ignoreFiles,
    fc.infiniteStream(fc.boolean()),
    fc.constantFrom("sha1", "sha256"),
    fc.constantFrom("--index-version=2", "--index-version=4", "--split-index"),
    joined([...COMMON, ...PCRE2], 2),
    async (files, rules, coin, hash, format, pattern) => {
      emptied(s.dir)
      s.write({ ...files, ...rules })
      git(s.dir, "init", "--template=", `--object-format=${hash}`)
      git(s.dir, "update-index", "--add", ...Object.keys(files).filter(() => coin.next().value))
      git(s.dir, "update-index", format)

      const visible = lines(
        git(s.dir, "ls-files", "--cached", "--others", "--exclude-standard", "--exclude=node_modules"),
      )
      expect((await seen(s)).sort()).toEqual(visible.filter((path) => !/(^|\/)\./.test(path)))

      // Once they are in the index, git grep searches exactly these files.
      const ours = await s.ok("grep", { pattern, limit: 10_000 })
      git(s.dir, "update-index", "--add", ...visible)
      const judge = spawnSync("git", ["grep", "--no-color", "-n", "-P", "-e", pattern], {
        cwd: s.dir,
        encoding: "utf8",
      })
      expect(judge.stderr).toBe("")
      // Git also tries the empty text after the last line.
      const isRealLine = (hit: string) => !/^[^:]+:\d+:$/.test(hit)
      expect(results(ours).sort()).toEqual(lines(judge.stdout).filter(isRealLine))
    },
  )
  await fc.assert(property, cases(15))
})
