import { readdirSync, writeFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { which } from "../../src/layers/which.ts"
import { sidecar } from "../support/sidecar.ts"
import { env } from "./environment.ts"

/** Each edit is [text, symbol, action or replacement, result], where a result that is a pattern is an error. */
const languages = [
  {
    command: "pyright-langserver",
    files: {
      "lib.py": 'def area(w):\n    """Doubles."""\n    return w * 2\ndef other(): ...\n',
      "use.py": '\uFEFFfrom lib import area\r\ndef total():\r\n    "😀"; return area(1)\r\n',
    },
    library: ["import os\nos.getcwd()\n", "getcwd"],
    keyword: "class",
    edits: [
      ["# doc\n@d\ndef f():\n    pass\n\n\nx = 1\n", "f", "delete", "x = 1\n"],
      [
        "class A:\r\n    def f(s):\r\n        pass\r\n",
        "A.f",
        "def f(s):\n    return '''a\nb'''",
        "class A:\r\n    def f(s):\r\n        return '''a\r\nb'''\r\n",
      ],
      ["class A:\n    def f(s): ...\n", "f", "delete", "class A:\n    pass\n"],
      ["X = [\n  1,\n]; Y = 2\n", "X", "X = 3", "X = 3; Y = 2\n"],
      ["a, b = 1, 2\n", "b", "delete", /shares its statement/],
      [
        "from typing import overload\n@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\ndef f(a): ...\n",
        "f",
        "def f(): ...",
        "from typing import overload\ndef f(): ...\n",
      ],
      [
        "class A:\n    @property\n    def p(s): ...\n    @p.setter\n    def p(s, v): ...\n",
        "p",
        "delete",
        /ambiguous[\s\S]*line 2[\s\S]*line 4/,
      ],
    ],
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
    edits: [
      ["/** doc */\nexport const f = () => 1;\n", "f", "export const f = 2", "/** doc */\nexport const f = 2;\n"],
      ["/** doc */\nexport const f = 1; let g = 2\n", "f", "delete", "let g = 2\n"],
      ["const a = 1, b = 2\n", "a", "delete", /shares its statement/],
      [
        "function f(a: string): void\n/** b */\nfunction f(a: number): void\nfunction f(a) {}\nf(1)\n",
        "f",
        "delete",
        "f(1)\n",
      ],
      ["class A {\n  @d()\n  m() {}\n\n  n() {}\n}\n", "A.m", "delete", "class A {\n  n() {}\n}\n"],
      ["@d\nexport class A {}\n", "A", "/** new */\nclass A {}", "/** new */\nclass A {}\n"],
      ["enum E {\n  A,\n  B,\n}\n", "E.A", "C = 2", "enum E {\n  C = 2,\n  B,\n}\n"],
    ],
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
    edits: [
      [
        "package m\n\n// T is.\ntype T struct {\n\tA int\n}\n",
        "T",
        "type T int",
        "package m\n\n// T is.\ntype T int\n",
      ],
      ["package m\n\ntype T int\n\n// M does.\nfunc (t *T) M() {}\n", "T.M", "delete", "package m\n\ntype T int\n"],
      ["package m\nconst (\n\tA = 1\n\tB = 2\n)\n", "A", "delete", "package m\nconst (\n\tB = 2\n)\n"],
      ['package m\ntype T struct {\n\tA int `x:"a"`\n}\n', "T.A", "B int", "package m\ntype T struct {\n\tB int\n}\n"],
      ["package m\nvar a, b = 1, 2\n", "a", "delete", /shares its statement/],
      ["package m\nvar v = []int{\n\t1,\n}\n", "v", "delete", "package m\n"],
    ],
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
    edits: [
      ["struct s { int a; };\nint b;\n", "s", "struct s { long a; }", "struct s { long a; };\nint b;\n"],
      ["/* doc */\ntypedef struct {\n  int a;\n} t;\nint b;\n", "t", "delete", "int b;\n"],
      ["typedef struct s { int a; } t;\nint b;\n", "s", "typedef int t;", "typedef int t;\nint b;\n"],
      ["int a; int b;\n", "b", "delete", "int a;\n"],
      ["int a, b;\n", "a", "delete", /shares its statement/],
      ["int f(void);\nint f(void) { return 1; }\n", "f", "delete", /ambiguous/],
    ],
  },
] as const

for (const { command, files, library, keyword, edits } of languages) {
  describe.skipIf(!which(command, env))(command, { timeout: 120_000 }, () => {
    const [lib = "", use = ""] = Object.keys(files).slice(-2)
    const ending = use.slice(3)

    it("describes a symbol and renames it, keeping every other byte", async () => {
      const s = await sidecar({ files: { ...files, [`ext${ending}`]: library[0] }, settings: { env } })
      const symbol = "area"
      expect(await s.ok("lsp_definition", { symbol, path: use })).toMatch(/^lib\.\w+:\d area\n\d\|.*area[\s\S]*Doubles/)
      expect(await s.ok("lsp_symbols", { file_path: lib })).toMatch(/function area \(line[\s\S]*other/)
      expect(await s.ok("lsp_symbols", { query: "tota" })).toMatch(/^use\.\w+:2 function .*total/)
      expect(await s.ok("lsp_call_hierarchy", { symbol, direction: "incoming" })).toMatch(/use\.\w+:\d:\d+ in total/)
      expect(await s.ok("lsp_definition", { symbol: library[1] })).toMatch(/^\/.*:\d+ /)
      expect(await s.fails("lsp_rename", { symbol: library[1], new_name: "x" })).toMatch(/outside the workspace/)
      for (const new_name of ["a b", "1a", keyword, "other", "area"]) {
        expect(await s.fails("lsp_rename", { symbol, new_name })).toMatch(/nothing was renamed/)
      }
      await s.ok("lsp_rename", { symbol, new_name: "square" })
      for (const [name, text] of Object.entries(files)) expect(s.read(name)).toBe(text.replaceAll("area", "square"))
    })

    it("changes whole declarations", async () => {
      const s = await sidecar({ files, settings: { env } })
      const file_path = `edit${ending}`
      for (const [text, symbol, change, result] of edits) {
        s.write({ [file_path]: text })
        const args = { symbol, file_path, ...(change === "delete" ? { action: change } : { replacement: change }) }
        if (result instanceof RegExp) expect.soft(await s.fails("lsp_replace_symbol", args)).toMatch(result)
        else await s.call("lsp_replace_symbol", args)
        expect.soft(s.read(file_path)).toBe(result instanceof RegExp ? text : result)
      }
      expect(await s.fails("lsp_replace_symbol", { symbol: "area", file_path: lib })).toMatch(/replacement is required/)
    })
  })
}

it("lists the candidates of an ambiguous rename, and keeps bytes that are not UTF-8", {
  timeout: 120_000,
}, async () => {
  const s = await sidecar({ files: { "b.py": "def f(): ...\n" }, settings: { env } })
  writeFileSync(s.at("a.py"), 'def f(): ...\n"\xe9"; f()\n', "latin1")
  expect(await s.fails("lsp_rename", { symbol: "f", new_name: "g" })).toMatch(/ambiguous[\s\S]*a\.py:1[\s\S]*b\.py:1/)
  await s.ok("lsp_rename", { symbol: "f", new_name: "g", path: "a.py" })
  expect(s.read("a.py", "latin1") + s.read("b.py")).toBe('def g(): ...\n"\xe9"; g()\ndef f(): ...\n')
})

it.skipIf(!which("gopls", env))("renames across modules", { timeout: 120_000 }, async () => {
  const files = {
    "a/go.mod": "module a\ngo 1.21\n",
    "a/a.go": "package a\n\nfunc Area() {}\n",
    "b/go.mod": "module b\ngo 1.21\nrequire a v0.0.0\nreplace a => ../a\n",
    "b/b.go": 'package b\n\nimport "a"\n\nfunc B() { a.Area() }\n',
  }
  const s = await sidecar({ files, settings: { env } })
  await s.ok("lsp_rename", { symbol: "Area", new_name: "Size" })
  for (const [name, text] of Object.entries(files)) expect(s.read(name)).toBe(text.replaceAll("Area", "Size"))
})

it.skipIf(!which("clangd", env))("renames a C global in macros and inactive code", { timeout: 120_000 }, async () => {
  const text = "int area(void);\n#define A area()\n#if 0\nint x = area();\n#endif\nint f(void) { return A; }\n"
  const s = await sidecar({ files: { "compile_flags.txt": "-xc\n", "a.c": `${text}// area\n` }, settings: { env } })
  expect(await s.ok("lsp_rename", { symbol: "area", new_name: "size" })).toContain("Renamed by text")
  expect(s.read("a.c")).toBe(`${text.replaceAll("area", "size")}// area\n`)
})

describe.skipIf(!which("clangd", env))("a C name that the server cannot see", { timeout: 120_000 }, () => {
  const inactive = (code: string) => `#if 0\n${code}\n#endif\n`
  const rename = { symbol: "area", new_name: "size", path: "a.c", line: 1 }
  const start = (a: string, b: string) =>
    sidecar({ files: { "compile_flags.txt": "-xc\n", "a.c": a, "b.c": b }, settings: { env } })

  it.each([
    ["a member", "int area(void);\n", "struct s { int area; };\nint g(struct s v) { return v.area; }"],
    ["a local", "int area;\n", "int g(void) { int area = 1; return area; }"],
    ["a pointer that hides it", "int area(void);\n", "int g(int (*area)(void)) { return area(); }"],
    ["a method", "int area(void);\n", "class S {\n  int area();\n};"],
    ["another file's static", "int area(void);\n", "static int area(void) { return 1; }"],
    ["no static's user", "static int area(void) { return 1; }\n", "int g(void) { return area(); }"],
    ["part of a pasted name", "int area(void);\n", "#define P(x) x##area()"],
  ])("stays when it is %s", async (_, a, b) => {
    const s = await start(a, inactive(b))
    expect(await s.ok("lsp_rename", rename)).toMatch(/old name remains.*b\.c:\d/)
    expect([s.read("a.c"), s.read("b.c")]).toEqual([a.replace("area", "size"), inactive(b)])
  })

  it("changes when it is the function for another platform", async () => {
    const b = inactive("int area(void) { return 1; }\nint g(void) {\n  return area();\n}")
    const s = await start("int area(void);\n", b)
    await s.ok("lsp_rename", rename)
    expect(s.read("b.c")).toBe(b.replaceAll("area", "size"))
  })

  it("stops the rename when a macro pastes it together", async () => {
    const a = "int area(void);\n#define CALL(x) ar##x()\nint f(void) { return CALL(ea); }\n"
    const s = await start(a, "")
    expect(await s.fails("lsp_rename", rename)).toMatch(/through a macro/)
    expect(s.read("a.c")).toBe(a)
  })
})

it.skipIf(!which("gopls", env))("moves a renamed package's folder", { timeout: 120_000 }, async () => {
  const user = 'package m\n\nimport "m/shapes"\n\nvar _ = shapes.F\n'
  const files = { "go.mod": "module m\ngo 1.21\n", "shapes/a.go": "package shapes\n\nvar F int\n", "m.go": user }
  const s = await sidecar({ files, settings: { env } })
  await s.ok("lsp_rename", { symbol: "shapes", new_name: "forms", path: "shapes/a.go", line: 1 })
  expect(readdirSync(s.dir, { recursive: true }).sort()).toEqual(["forms", "forms/a.go", "go.mod", "m.go"])
  expect(s.read("m.go")).toBe(user.replaceAll("shapes", "forms"))
})
