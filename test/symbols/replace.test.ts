import * as fc from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { settingsFor, sharedProject } from "../support/language-servers.ts"
import { has } from "../support/programs.ts"
import { replacements } from "./replacements.ts"

const DELETE = { action: "delete" }
const SHARED = /shares its statement/
const UNCLEAR = /no start and end/
const before = (replacement: string) => ({ action: "add_before", replacement })
const after = (replacement: string) => ({ action: "add_after", replacement })

/** A change that is a string is a replacement. A result that is a pattern is an error, which leaves the text as it was. */
type Case = readonly [text: string, symbol: string, change: string | object, result: string | RegExp]

const property = "class A:\n    @property\n    def p(s): ...\n    @p.setter\n    def p(s, v): ...\n"
const method = "class A:\n    def f(s): ...\n"

const python: Case[] = [
  ["# doc\n@d\ndef f():\n    pass\n\n\nx = 1\n", "f", DELETE, "x = 1\n"],
  ["#!/bin/python\ndef f(): ...\n", "f", DELETE, "#!/bin/python\n"],
  ['x = """\n# text"""\ndef f(): ...\n', "f", DELETE, 'x = """\n# text"""\n'],
  [
    "class A:\r\n    def f(s):\r\n        pass\r\n",
    "A.f",
    "def f(s):\n    return '''a\nb'''",
    "class A:\r\n    def f(s):\r\n        return '''a\r\nb'''\r\n",
  ],
  [
    method,
    "f",
    'def f(s):\n    """Doc.\n\n    More.\n    """\n    yield',
    'class A:\n    def f(s):\n        """Doc.\n\n    More.\n    """\n        yield\n',
  ],
  [method, "f", "@d\n    def f(s):\n        pass", "class A:\n    @d\n    def f(s):\n        pass\n"],
  [method, "f", "def f(s):\n        pass", "class A:\n    def f(s):\n        pass\n"],
  [method, "f", "  def f(s):\n    pass", "class A:\n    def f(s):\n      pass\n"],
  [method, "f", 'def f(s):\n    return """a\nb', /cannot be indented.*4 spaces/],
  [method, "f", after("def g(s):\n    pass"), `${method}\n    def g(s):\n        pass\n`],
  [method, "f", DELETE, "class A:\n    pass\n"],
  ["X = [\n  1,\n]; Y = 2\n", "X", "X = 3", "X = 3; Y = 2\n"],
  ["X = 1; Y = 2\n", "X", "X = 3 # three", /needs ";"/],
  ["X = f'{d[\"(\"]}' \\\n  'b'\nY = 2\n", "X", DELETE, "Y = 2\n"],
  ["class A:\n    def f(s):\n        s.q = 1\n", "q", "s.q = 2", "class A:\n    def f(s):\n        s.q = 2\n"],
  ["a, b = 1, 2\n", "b", DELETE, SHARED],
  ["a = b = 1\n", "a", DELETE, SHARED],
  ["for i in []: pass\n", "i", DELETE, SHARED],
  [
    "from typing import overload\n@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\ndef f(a): ...\n",
    "f",
    "def f(): ...",
    "from typing import overload\ndef f(): ...\n",
  ],
  [property, "p", DELETE, /ambiguous[\s\S]*line 2[\s\S]*line 4/],
  [property, "p", { ...DELETE, line: 3 }, "class A:\n    @p.setter\n    def p(s, v): ...\n"],
  ["if x:\n    def f(): ...\nelse:\n    def f(): ...\n", "f", DELETE, /ambiguous/],
]

const regexLiteral = String.raw`const f = (u) => u.replace(/^https?:\/\//, "")`
// biome-ignore lint/suspicious/noTemplateCurlyInString: this is the code under test
const nested = "`a\n${[].map((x) => `b\nc`)}\nd`"

const typescript: Case[] = [
  ["/** doc */\nexport const f = () => 1;\n", "f", "export const f = 2", "/** doc */\nexport const f = 2\n"],
  ["const f = 1;\n", "f", regexLiteral, `${regexLiteral}\n`],
  ["const f = 1; g()\n", "f", regexLiteral, `${regexLiteral}; g()\n`],
  ["const f = 1; g()\n", "f", "const f = 2; // two", "const f = 2; // two\n g()\n"],
  ["const f = 1;\n[1].map(g)\n", "f", "const f = h", "const f = h;\n[1].map(g)\n"],
  ["g()\nconst f = 1\n;[1].map(g)\n", "f", DELETE, "g()\n;[1].map(g)\n"],
  [
    "class A {\n  m() {}\n}\n",
    "m",
    `m() {\n  return ${nested}\n}`,
    `class A {\n  m() {\n    return ${nested}\n  }\n}\n`,
  ],
  ["class A {\n  m() {}\n}\n", "m", "m() {\n    n()\n  }", "class A {\n  m() {\n    n()\n  }\n}\n"],
  ["/** doc */\nexport const f = 1; let g = 2\n", "f", DELETE, "let g = 2\n"],
  ["g()\nfunction f() {}", "f", DELETE, "g()"],
  ["const s = `\n// text`\nfunction f() {}\n", "f", DELETE, "const s = `\n// text`\n"],
  ["let f = 1 /* a\nb */\n", "f", DELETE, "/* a\nb */\n"],
  ["const a = 1, b = 2\n", "a", DELETE, SHARED],
  ["const a = 1,\n  b = 2\n", "b", DELETE, SHARED],
  ["const { a } = o\n", "a", DELETE, SHARED],
  ["for (let i = 0; ; ) {}\n", "i", DELETE, UNCLEAR],
  ["export const\n  a = 1\n", "a", "export const a = 2", UNCLEAR],
  [
    "function f(a: string): { a: 1 }\n/** b */\nfunction f(a: number): void\nfunction f(a) {}\nf(1)\n",
    "f",
    DELETE,
    "f(1)\n",
  ],
  ["class A {\n  static m() {}\n  m() {}\n}\n", "m", DELETE, /ambiguous/],
  ["class A {\n  @d()\n  m() {}\n\n  n() {}\n}\n", "A.m", DELETE, "class A {\n  n() {}\n}\n"],
  ["class A {\n  p\n  q = 1\n}\n", "q", DELETE, "class A {\n  p\n}\n"],
  ["// old\n@d\nexport class A {}\n", "A", "/** new */\nclass A {}", "/** new */\nclass A {}\n"],
  ["// doc\nclass A {}\n", "A", before("class B {}"), "class B {}\n// doc\nclass A {}\n"],
  ["enum E {\n  A,\n  B,\n}\n", "E.A", "C = 2", "enum E {\n  C = 2,\n  B,\n}\n"],
  ["enum E {\n  A,\n  B,\n}\n", "E.A", "C, // c", "enum E {\n  C, // c\n  B,\n}\n"],
  ["enum E {\n  A,\n  B,\n}\n", "E.A", "C // c", /needs ","/],
  ["enum E {\n  A,\n  B,\n}\n", "E.A", after("C"), "enum E {\n  A,\n  C,\n  B,\n}\n"],
  ["enum E {\n  A,\n  B\n}\n", "E.B", after("C"), "enum E {\n  A,\n  B,\n  C\n}\n"],
  ["enum E {\n  A,\n  B\n}\n", "E.B", before("C"), "enum E {\n  A,\n  C,\n  B\n}\n"],
]

const go: Case[] = [
  ["package m\n\n// T is.\ntype T struct {\n\tA int\n}\n", "T", "type T int", "package m\n\n// T is.\ntype T int\n"],
  ["package m\n\ntype T int\n\n// M does.\nfunc (t *T) M() {}\n", "T.M", DELETE, "package m\n\ntype T int\n"],
  ["package m\nconst (\n\tA = 1\n\tB = 2\n)\n", "A", DELETE, "package m\nconst (\n\tB = 2\n)\n"],
  ["package m\nconst (\n\tA = 1\n)\n", "A", "A = `\\` +\n\t`a\nb`", "package m\nconst (\n\tA = `\\` +\n\t`a\nb`\n)\n"],
  ['package m\ntype T struct {\n\tA int `x:"a"`\n}\n', "T.A", "B int", "package m\ntype T struct {\n\tB int\n}\n"],
  ["package m\nvar a, b = 1, 2\n", "a", DELETE, SHARED],
  ["package m\ntype T struct {\n\tA, B int\n}\n", "B", DELETE, SHARED],
  ["package m\nvar v = []int{\n\t1,\n}\n", "v", DELETE, "package m\n"],
]

const cpp: Case[] = [
  ["struct s { int a; };\nint b;\n", "s", "struct s { long a; }", "struct s { long a; };\nint b;\n"],
  ["struct s { int a; };\nint b;\n", "s", "struct s { long a; };", "struct s { long a; };\nint b;\n"],
  ["int f();\nint b;\n", "f", "int f() { return 1; }", "int f() { return 1; }\nint b;\n"],
  ["/* doc */\ntypedef struct {\n  int a;\n} t;\nint b;\n", "t", DELETE, "int b;\n"],
  ["typedef struct s { int a; } t;\nint b;\n", "s", "typedef int t;", "typedef int t;\nint b;\n"],
  ["// doc\ntemplate <class T>\nT id(T t) { return t; }\nint b;\n", "id", DELETE, "int b;\n"],
  ['[[nodiscard]]\nint f();\nextern "C" int g();\n', "f", DELETE, 'extern "C" int g();\n'],
  ['int f();\nextern "C" int g();\n', "g", DELETE, "int f();\n"],
  ['extern "C" {\nint g();\n}\n', "g", DELETE, 'extern "C" {\n}\n'],
  [
    "struct s {\n  void m();\n};\n",
    "m",
    'void m() {\n  auto r = R"x(a\n")\nb)x";\n}',
    'struct s {\n  void m() {\n    auto r = R"x(a\n")\nb)x";\n  }\n};\n',
  ],
  ["int a; int b;\n", "b", DELETE, "int a;\n"],
  ["int a, b;\n", "a", DELETE, SHARED],
  ["struct s { int a; } v;\n", "v", DELETE, SHARED],
  ["#define API\nAPI int f();\n", "f", "API int f(int);", UNCLEAR],
  ["int f(void);\nint f(void) { return 1; }\n", "f", DELETE, /ambiguous/],
]

const rust: Case[] = [
  ["/// doc\n#[derive(Debug)]\nstruct S;\n", "S", "struct S(u8);", "/// doc\nstruct S(u8);\n"],
  ["//! crate\n/// doc\nfn f() {}\nfn g() {}\n", "f", DELETE, "//! crate\nfn g() {}\n"],
  [
    "struct S;\nimpl S {\n    fn go() {}\n}\n",
    "S.go",
    'fn go<\'a>() {\n    let _ = ("a\nb", \'"\', r#"c"\nd"#);\n}',
    'struct S;\nimpl S {\n    fn go<\'a>() {\n        let _ = ("a\nb", \'"\', r#"c"\nd"#);\n    }\n}\n',
  ],
  ["struct S {\n    a: u8,\n    b: u8,\n}\n", "a", "c: u8", "struct S {\n    c: u8,\n    b: u8,\n}\n"],
]

const cargo = {
  "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
  "src/lib.rs": "mod a;\n",
  "src/a.rs": "",
}

describe.each([
  ["pyright-langserver", "a.py", {}, python],
  ["tsc", "a.ts", { "tsconfig.json": "{}" }, typescript],
  ["gopls", "a.go", { "go.mod": "module m\ngo 1.21\n" }, go],
  ["clangd", "a.cc", { "compile_flags.txt": "-xc++\n" }, cpp],
  ["rust-analyzer", "src/a.rs", cargo, rust],
] as const)("%s", (command, file_path, files, cases) => {
  const start = sharedProject(settingsFor(command))

  it.skipIf(!has(command))("changes whole declarations, and nothing else", { timeout: 120_000 }, async () => {
    const s = await start(files)
    for (const [text, symbol, change, result] of cases) {
      s.write({ [file_path]: text })
      const args = { symbol, file_path, ...(typeof change === "string" ? { replacement: change } : change) }
      const answer = await s.call("lsp_replace_symbol", args)
      if (result instanceof RegExp) expect.soft(answer.text, text).toMatch(result)
      expect.soft(s.read(file_path), answer.text).toBe(result instanceof RegExp ? text : result)
    }
  })

  it.skipIf(!has(command))("writes a replacement as given, and indents only its code", async () => {
    const s = await start(files)
    const property = fc.asyncProperty(replacements(command), async ({ text, replacement, result }) => {
      s.write({ [file_path]: text })
      await s.ok("lsp_replace_symbol", { file_path, symbol: "m", replacement })
      expect(s.read(file_path)).toBe(result)
    })
    await fc.assert(property, { seed: 1, numRuns: 15 })
  })

  if (file_path !== "a.py") return
  it("needs a replacement, and shows a declaration whole", async () => {
    const s = await start({ "a.py": "X = [\n  1,\n]\nY = 2\n" })
    expect(await s.fails("lsp_replace_symbol", { symbol: "X", file_path })).toMatch(/replacement is required/)
    expect(await s.ok("lsp_definition", { symbol: "X" })).toMatch(/^a\.py:1 X\n1\|X = \[\n2\| {2}1,\n3\|\]\n\n/)
  })
})
