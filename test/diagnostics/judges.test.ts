/** After each of a seeded series of changes, the diagnostics must be those of the language's own checker. */

import { spawnSync } from "node:child_process"
import { realpathSync, rmSync } from "node:fs"
import { relative } from "node:path"
import { expect, it } from "vitest"
import { settingsFor, steps } from "../support/language-servers.ts"
import { env, has } from "../support/programs.ts"
import { sidecar } from "../support/sidecar.ts"

const SEED = Number(process.env.SEED ?? 1)

const seeded = (seed: number) => {
  let state = seed * 2654435761
  return (below: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor((state / 2 ** 32) * below)
  }
}

const output = (cwd: string, program: string, ...args: string[]) => {
  const { stdout, stderr } = spawnSync(program, args, { cwd, env, encoding: "utf8" })
  return stdout + stderr
}

const placesIn = (text: string, pattern: RegExp) =>
  [...text.matchAll(pattern)].map(([, file, line]) => `${file}:${line}`)

/**
 * Each file has a sound text, and then replacements that break it or its importers. `judge` gives `file:line` for each
 * error. One that `stopsEarly` leaves out what lies behind an earlier error, so ours may be more.
 */
const languages = [
  {
    programs: ["tsc"],
    length: steps(6, 16),
    base: { "tsconfig.json": '{"compilerOptions":{"strict":true,"noEmit":true}}' },
    files: {
      "lib.ts": [
        "export function area(w: number) { return w }\nexport type Id = number\n",
        ["w: number", "w: string"],
        ["area", "size"],
        ["Id = number", "Id = string"],
      ],
      "mid.ts": [
        'export * from "./lib"\nexport const one: number = 1\n',
        ["= 1", '= "1"'],
        ["export *", "import * as l"],
      ],
      "app.ts": [
        'import { area, type Id, one } from "./mid"\nexport const id: Id = one\narea(1)\n',
        ["area(1)", "area()"],
        ["area(1)", "area(null)"],
      ],
    },
    removable: "lib.ts",
    judge: (dir: string) => placesIn(output(dir, "tsc"), /^(\S+)\((\d+),\d+\): error/gm),
  },
  {
    programs: ["pyright"],
    length: steps(3, 6),
    base: { "pyproject.toml": "" },
    files: {
      "lib.py": [
        "def area(w: int) -> int:\n    return w\n",
        ["w: int", "w: str"],
        ["area", "size"],
        ["-> int", "-> str"],
      ],
      "mid.py": [
        "from lib import area\n\ndef total():\n    return area(1)\n",
        ["area(1)", "area()"],
        ["total", "sum2"],
      ],
      "app.py": ["import mid\n\nn: int = mid.total()\n", ["n: int", "n: bytes"], ["import mid", "import gone"]],
    },
    removable: "lib.py",
    judge: (dir: string) =>
      JSON.parse(output(dir, "pyright", "--outputjson"))
        .generalDiagnostics.filter(({ severity }) => severity === "error")
        .map(({ file, range }) => `${relative(realpathSync(dir), file)}:${range.start.line + 1}`),
  },
  {
    programs: ["gopls"],
    length: steps(6, 10),
    stopsEarly: true,
    countsWarnings: true,
    base: { "go.mod": "module m\ngo 1.21\n" },
    files: {
      "lib/lib.go": ["package lib\n\nfunc Area(w int) int {\n\treturn w\n}\n", ["w int", "w string"], ["Area", "Size"]],
      "app.go": [
        'package m\n\nimport "m/lib"\n\nfunc Total() int {\n\tn := lib.Area(1)\n\treturn n\n}\n',
        ["Area(1)", "Area()"],
        ["\treturn n", "\tn = n\n\treturn n"],
        ["Total", "Sum"],
      ],
      "other.go": ["package m\n\nvar N int = Total()\n", ["N int", "N bool"]],
    },
    judge: (dir: string) => placesIn(output(dir, "go", "vet", "./..."), /^(?:vet: )?(?:\.\/)?(\S+\.go):(\d+):/gm),
  },
  {
    programs: ["rust-analyzer"],
    length: steps(6, 10),
    stopsEarly: true,
    base: { "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n' },
    files: {
      "src/lib.rs": ["pub mod app;\npub mod value;\npub const N: u8 = 1;\n", ["= 1", "= true"]],
      "src/value.rs": [
        "#[derive(Clone, Copy, Debug)]\npub struct Value;\npub fn make() -> Value { Value }\n",
        [", Copy", ""],
        [", Debug", ""],
        ["make", "build"],
      ],
      "src/app.rs": [
        'pub fn run() {\n    let a = crate::value::make();\n    let _b = a;\n    println!("{a:?}");\n}\n',
        ["let _b = a", "a = a"],
        ["{a:?}", "{a}"],
      ],
    },
    judge: (dir: string) => {
      const text = output(dir, "cargo", "check", "--offline", "--message-format=short", "--target-dir=target/judge")
      return placesIn(text, /^(\S+\.rs):(\d+):\d+: error/gm)
    },
  },
  {
    programs: ["clangd", "clang"],
    length: steps(6, 16),
    base: { "compile_flags.txt": "-xc++\n" },
    files: {
      "lib.h": [
        "int area(int w);\ntypedef int Id;\n",
        ["int w", "const char *w"],
        ["area", "size"],
        ["int Id", "void *Id"],
      ],
      "a.cc": ['#include "lib.h"\nint a() {\n  return area(1);\n}\n', ["area(1)", "area()"], ["1);", "1)"]],
      "b.cc": ['#include "lib.h"\nId b = 1;\n', ["= 1", '= "1"']],
    },
    judge: (dir: string) =>
      placesIn(output(dir, "clang", "-fsyntax-only", "-xc++", "a.cc", "b.cc"), /^(\S+):(\d+):\d+: error/gm),
  },
]

const reportedPlaces = (text: string, countsWarnings = false) => {
  let file = ""
  return text.split("\n").flatMap((row) => {
    if (/^\w\S*$/.test(row)) file = row
    const [, line, severity] = /^ {2}(\d+):\d+ (\w+):/.exec(row) ?? []
    return severity === "error" || (countsWarnings && severity === "warning") ? [`${file}:${line}`] : []
  })
}

const distinct = (places: string[]) => [...new Set(places)].sort()

for (const { programs, length, base, files, removable, stopsEarly, countsWarnings, judge } of languages) {
  it.skipIf(!has(...programs))(`${programs[0]} agrees with its checker`, { timeout: 240_000 }, async () => {
    const random = seeded(SEED)
    const sources = Object.entries(files) as [string, [string, ...[string, string][]]][]
    const sound = Object.fromEntries(sources.map(([name, [text]]) => [name, text]))
    const s = await sidecar({ files: { ...base, ...sound }, settings: settingsFor(programs[0]!) })
    expect(await s.ok("lsp_diagnostics")).toContain("No problems")
    let brokenSteps = 0
    let changed: string[] = []

    for (let step = 0; step < length; step++) {
      // Every third step mends all that is broken, so that clean answers are compared too.
      const mends = step % 3 === 2
      const [name, [text, ...faults]] = sources[random(sources.length)]!
      const content = text.replace(...faults[random(faults.length)]!)
      let footer = ""
      if (mends) s.write(Object.fromEntries(changed.map((file) => [file, sound[file]!])))
      else if (name === removable && random(3) === 0) rmSync(s.at(name), { force: true })
      else if (random(2) === 0) s.write({ [name]: content })
      else footer = await s.ok("write", { file_path: name, content })
      changed = mends ? [] : [...changed, name]

      const answer = await s.ok("lsp_diagnostics")
      const ours = distinct(reportedPlaces(answer, countsWarnings))
      const expected = distinct(judge(s.dir))
      const context = `seed ${SEED}, step ${step}:\n${answer}`
      expect(ours, context).toEqual(stopsEarly && expected.length > 0 ? expect.arrayContaining(expected) : expected)
      if (expected.length === 0) expect(answer, context).not.toContain("Partial")
      else brokenSteps++
      if (answer.includes(" error: ")) expect(footer, context).not.toMatch(/\[No errors in [^;]*\]$/)
    }
    expect(brokenSteps).toBeGreaterThanOrEqual(length / 2)
  })
}
