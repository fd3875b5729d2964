import { readdirSync, writeFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { settingsFor, sharedProject } from "../support/language-servers.ts"
import { has } from "../support/programs.ts"
import { sidecar } from "../support/sidecar.ts"

const start = sharedProject()

const languages = [
  {
    command: "pyright-langserver",
    files: {
      "lib.py": 'def area(w):\n    """Doubles."""\n    return w * 2\ndef other(): ...\n',
      "use.py": '\uFEFFfrom lib import area\r\ndef total():\r\n    "😀"; return area(1)\r\n',
    },
    library: ["import os\nos.getcwd()\n", "getcwd"],
    keyword: "class",
  },
  {
    command: "tsc",
    files: {
      "tsconfig.json": "{}",
      "lib.ts": "/** Doubles. */\nexport function area(w: number) { return w * 2 }\nexport function other() {}\n",
      "use.ts": '\uFEFFimport { area } from "./lib"\r\nexport function total() { "😀"; return area(1) }\r\n',
    },
    library: ['parseFloat("1")\n', "parseFloat"],
    keyword: "class",
  },
  {
    command: "gopls",
    files: {
      "go.mod": "module m\ngo 1.21\n",
      "lib.go": "package m\n\n// Doubles.\nfunc area(w int) int { return w * 2 }\nfunc other() {}\n",
      "use.go": '\uFEFFpackage m\r\nfunc total() int { _ = "😀"; return area(1) }\r\n',
    },
    library: ['package m\nimport "os"\nvar _ = os.Getpid()\n', "Getpid"],
    keyword: "func",
  },
  {
    command: "clangd",
    files: {
      "compile_flags.txt": "-xc\n",
      "lib.h": "// Doubles.\nstatic int area(int w) { return w * 2; }\nvoid other(void);\n",
      "use.c": '#include "lib.h"\r\nint total(void) { (void)"😀"; return area(1); }\r\n',
    },
    library: ["#include <stdlib.h>\nint f(void) { return rand(); }\n", "rand"],
    keyword: "while",
  },
] as const

for (const { command, files, library, keyword } of languages) {
  describe.skipIf(!has(command))(command, { timeout: 120_000 }, () => {
    const [lib = "", use = ""] = Object.keys(files).slice(-2)
    const ending = use.slice(3)

    it("describes a symbol and renames it, keeping every other byte", async () => {
      const s = await start({ ...files, [`ext${ending}`]: library[0] })
      const symbol = "area"
      expect(await s.ok("lsp_definition", { symbol, path: use })).toMatch(/^lib\.\w+:\d area\n\d\|.*area[\s\S]*Doubles/)
      expect(await s.ok("lsp_symbols", { file_path: lib })).toMatch(/function area \(line[\s\S]*other/)
      expect(await s.ok("lsp_symbols", { query: "tota" })).toMatch(/^use\.\w+:2 function .*total/)
      expect(await s.ok("lsp_call_hierarchy", { symbol, direction: "incoming" })).toMatch(/use\.\w+:\d:\d+ in total/)
      expect(await s.ok("lsp_definition", { symbol: library[1] })).toMatch(/^\/.*:\d+ /)
      expect(await s.fails("lsp_rename", { symbol: library[1], new_name: "x" })).toMatch(/outside the workspace/)
      if (command !== "clangd") {
        const callees = await s.ok("lsp_call_hierarchy", { symbol: "total", direction: "outgoing" })
        expect(callees).toMatch(/use\.\w+:\d:\d+ area \(lib/)
      }
      for (const new_name of ["a b", "1a", keyword, "other", "area"]) {
        expect(await s.fails("lsp_rename", { symbol, new_name })).toMatch(/nothing was renamed/)
      }
      await s.ok("lsp_rename", { symbol, new_name: "square" })
      for (const [name, text] of Object.entries(files)) expect(s.read(name)).toBe(text.replaceAll("area", "square"))
    })
  })
}

it("lists the candidates of an ambiguous rename, and keeps bytes that are not UTF-8", {
  timeout: 120_000,
}, async () => {
  const s = await start({ "b.py": "def f(): ...\n" })
  writeFileSync(s.at("a.py"), 'def f(): ...\n"\xe9"; f()\n', "latin1")
  expect(await s.fails("lsp_rename", { symbol: "f", new_name: "g" })).toMatch(/ambiguous[\s\S]*a\.py:1[\s\S]*b\.py:1/)
  await s.ok("lsp_rename", { symbol: "f", new_name: "g", path: "a.py" })
  expect(s.read("a.py", "latin1") + s.read("b.py")).toBe('def g(): ...\n"\xe9"; g()\ndef f(): ...\n')
})

it.skipIf(!has("gopls"))("renames across modules", { timeout: 120_000 }, async () => {
  const files = {
    "a/go.mod": "module a\ngo 1.21\n",
    "a/a.go": "package a\n\nfunc Area() {}\n",
    "b/go.mod": "module b\ngo 1.21\nrequire a v0.0.0\nreplace a => ../a\n",
    "b/b.go": 'package b\n\nimport "a"\n\nfunc B() { a.Area() }\n',
  }
  const s = await sidecar({ files, settings: settingsFor("gopls") })
  await s.ok("lsp_rename", { symbol: "Area", new_name: "Size" })
  for (const [name, text] of Object.entries(files)) expect(s.read(name)).toBe(text.replaceAll("Area", "Size"))
})

it.skipIf(!has("gopls"))("moves a renamed package's folder", { timeout: 120_000 }, async () => {
  const user = 'package m\n\nimport "m/shapes"\n\nvar _ = shapes.F\n'
  const files = { "go.mod": "module m\ngo 1.21\n", "shapes/a.go": "package shapes\n\nvar F int\n", "m.go": user }
  const s = await sidecar({ files, settings: settingsFor("gopls") })
  await s.ok("lsp_rename", { symbol: "shapes", new_name: "forms", path: "shapes/a.go", line: 1 })
  expect(readdirSync(s.dir, { recursive: true }).sort()).toEqual(["forms", "forms/a.go", "go.mod", "m.go"])
  expect(s.read("m.go")).toBe(user.replaceAll("shapes", "forms"))
})

it.skipIf(!has("rust-analyzer"))("describes a Rust function beside a type of a like name", async () => {
  const files = {
    "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub struct Area;\n/// Doubles.\npub fn area() {}\npub fn total() { area() }\n",
  }
  const s = await sidecar({ files, settings: settingsFor("rust-analyzer") })
  const calls = (symbol: string, direction: string) => s.ok("lsp_call_hierarchy", { symbol, direction })
  expect(await s.ok("lsp_definition", { symbol: "area" })).toMatch(/^src\/lib\.rs:3 area\n.*pub fn area.*Doubles/s)
  expect(await s.ok("lsp_symbols", { query: "area" })).toMatch(/^src\/lib\.rs:3 function area\n/)
  expect(await calls("area", "incoming")).toContain("src/lib.rs:4:18 in total")
  expect(await calls("total", "outgoing")).toContain("src/lib.rs:4:18 area")
})

describe("with a name in many files", () => {
  const many = (text: string) => Object.fromEntries(Array.from({ length: 26 }, (_, i) => [`u${i}.ts`, text]))

  it("finds a definition through the file that declares it, and samples for a library's", async () => {
    const users = many('import { area } from "./lib"\narea(parseFloat("1"))\n')
    const s = await start({ "tsconfig.json": "{}", "lib.ts": "export function area(w: number) {}\n", ...users })
    const own = await s.ok("lsp_definition", { symbol: "area" })
    expect(own).toMatch(/^lib\.ts:1 area\n/)
    expect(own).not.toContain("Partial")
    expect(await s.ok("lsp_definition", { symbol: "parseFloat" })).toMatch(
      /function parseFloat.*only some of the files/s,
    )
  })

  it("says that it stopped at 25 symbols", async () => {
    const s = await start({ "tsconfig.json": "{}", ...many("export const area = 1\n") })
    expect(await s.ok("lsp_references", { symbol: "area" })).toContain("only the first 25 symbols were resolved")
  })
})
