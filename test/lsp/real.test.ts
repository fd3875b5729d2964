import { renameSync, rmSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { settingsFor, sharedProject, steps } from "../support/language-servers.ts"
import { has } from "../support/programs.ts"
import { sidecar } from "../support/sidecar.ts"

const start = (files: Record<string, string>) => sidecar({ files, settings: settingsFor("") })

/** basedpyright warns of much in these files. */
const CLEAN = /^No problems|^(?!.*( error: |Partial)).* warning: .*\(basedpyright\)/s

/** `good` and `bad` have the same size. `shapes` declares a member named like the function. */
const languages = [
  {
    command: "pyright-langserver",
    base: {},
    lib: "pkg/lib.py",
    good: "def area(w: int) -> int: ...\n",
    bad: "def area(w: str) -> int: ...\n",
    user: (i: number) => [`u${i}.py`, '# area\nfrom pkg.lib import area\nx = "😀 area"; y = area(1)\n'],
    shapes: ["shapes.py", "class Box:\n    def area(self): ...\nBox().area()\n"],
    marked: ["bom.py", "\uFEFFfrom pkg.lib import area\r\narea(2)\r\n", "1:21"],
    setting: ["pyrightconfig.json", '{"reportArgumentType":false}', "{}"],
  },
  {
    command: "tsc",
    base: { "tsconfig.json": "{}" },
    lib: "pkg/lib.ts",
    good: "export function area(w: number) {}\n",
    bad: "export function area(w: string) {}\n",
    user: (i: number) => [`u${i}.ts`, '// area\nimport { area } from "./pkg/lib"\nconst x = "😀 area"; area(1)\n'],
    shapes: ["shapes.ts", "export class Box {\n  area() {} }\nnew Box().area()\n"],
    marked: ["bom.ts", '\uFEFFimport { area } from "./pkg/lib"\r\narea(2)\r\n', "1:10"],
    setting: ["tsconfig.json", '{"compilerOptions":{"noCheck":true}}', "{}"],
  },
  {
    command: "gopls",
    base: { "go.mod": "module m\ngo 1.21\n" },
    lib: "pkg/lib.go",
    name: "Area",
    good: "package pkg\nfunc Area(w uint) {}\n",
    bad: "package pkg\nfunc Area(w bool) {}\n",
    user: (i: number) => [
      `u${i}.go`,
      `package m // Area\nimport "m/pkg"\nfunc U${i}() { _ = "😀 Area"; pkg.Area(1) }\n`,
    ],
    shapes: ["shapes.go", "package m; type Box struct{}\nfunc (b *Box) Area() {}\nfunc B(b *Box) { b.Area() }\n"],
    marked: ["bom.go", '\uFEFFpackage m; import "m/pkg"; func M() { pkg.Area(2) }\r\n', "1:43"],
  },
  {
    command: "clangd",
    base: { "compile_flags.txt": "-xc++\n" },
    lib: "pkg/lib.h",
    good: "int area(int w);\n",
    bad: "int area(     );\n",
    user: (i: number) => [
      `u${i}.cc`,
      `// area\n#include "pkg/lib.h"\nint u${i}() { (void)"😀 area"; return area(1); }\n`,
    ],
    shapes: ["shapes.cc", "struct Box {\n  void area() {} };\nvoid b() { Box().area(); }\n"],
    marked: ["bom.cc", "\uFEFFint area(int w);\r\n", "1:5"],
    setting: ["compile_flags.txt", "-xc++\n-Darea(x)=f()\n", "-xc++\n"],
  },
]

/** The catalog's later choices are hidden by its first, so they are configured. */
const alternative = (first: string, command: string, args: string[], extension: string) => ({
  ...languages.find((language) => language.command === first)!,
  command,
  lsp: [{ name: "alternative", command, args, extensions: [extension] }],
})
const servers = [
  ...languages.map((language) => ({ ...language, lsp: undefined })),
  alternative("pyright-langserver", "basedpyright-langserver", ["--stdio"], ".py"),
  alternative("tsc", "tsgo", ["--lsp", "--stdio"], ".ts"),
  alternative("tsc", "typescript-language-server", ["--stdio"], ".ts"),
]

for (const { command, lsp, base, lib, good, bad, user, shapes, marked, setting, name = "area" } of servers) {
  const settings = { ...settingsFor(command), ...(lsp && { lsp }) }
  const [app, source] = user(0) as [string, string]
  const project = { ...base, [lib]: good, [app]: source } as Record<string, string>
  const file = { file_path: app }

  describe.skipIf(!has(command))(command, () => {
    const start = sharedProject(settings)

    it("follows changes to an import, a folder and the file itself", async () => {
      const s = await start(project)
      const check = async (broken: boolean) =>
        expect(await s.ok("lsp_diagnostics", file)).toMatch(broken ? /\d error: / : CLEAN)
      await check(false)
      const changes = steps(6, 30)
      for (let i = 0; i < changes; i++) {
        s.write({ [lib]: i % 2 ? good : bad })
        await check(i % 2 === 0)
        // From here on, the import is open too.
        if (i === changes / 2) await s.ok("lsp_diagnostics", { file_path: lib })
      }
      for (const [from, to] of [
        [lib, `${lib}.old`],
        ["pkg", "moved"],
      ] as const) {
        renameSync(s.at(from), s.at(to))
        await check(true)
        renameSync(s.at(to), s.at(from))
        await check(false)
      }
      for (const text of [bad, good]) {
        rmSync(s.at("pkg"), { recursive: true })
        s.write({ [lib]: text })
        await check(text === bad)
      }
      s.write({ [app]: source.replace("(1)", "(1, 2)") })
      await check(true)
      expect(await s.ok("lsp_diagnostics")).toMatch(/ error: .*2 file\(s\) checked/s)
      s.write({ [app]: source })
      expect(await s.ok("lsp_diagnostics")).not.toContain(" error: ")
    })

    it("reports the error that an edit made, or that it is pending", async () => {
      const s = await start(project)
      await s.ok("lsp_diagnostics", file)
      expect(await s.ok("edit", { ...file, old_string: "(1)", new_string: "(1, 2)" })).toMatch(/ error: |pending/)
      expect(await s.ok("lsp_diagnostics", file)).toContain(" error: ")
      expect(await s.ok("write", { ...file, content: source })).toMatch(/\[(No errors in|Diagnostics pending)/)
    })

    it("never calls a change clean that broke an importer", async () => {
      const s = await start(project)
      await s.ok("lsp_diagnostics")
      const named = new RegExp(`Errors in ${app} \\(new\\)|importers were not checked`)
      expect(await s.ok("write", { file_path: lib, content: bad })).toMatch(named)
      expect(await s.ok("lsp_diagnostics", file)).toContain(" error: ")
      s.write({ [lib]: good })
      expect(await s.ok("lsp_diagnostics", file)).toMatch(CLEAN)
      expect(await s.ok("delete", { file_path: lib })).toMatch(named)
    })

    it.skipIf(!setting)("follows its configuration file", async () => {
      const [path, lax, strict] = setting as [string, string, string]
      const s = await start({ ...project, [lib]: bad, ...(command === "clangd" && { [lib]: "int f();\n" }) })
      for (const text of [strict, lax, strict]) {
        s.write({ [path]: text })
        expect(await s.ok("lsp_diagnostics", file)).toMatch(text === lax ? CLEAN : / error: /)
      }
    })

    it("gives complete references when cold and after changes, with symbols of one name apart", async () => {
      const users = Object.fromEntries(Array.from({ length: 30 }, (_, i) => user(i)))
      const files = { ...project, ...users, [shapes[0]!]: shapes[1]!, [marked[0]!]: marked[1]! }
      const s = await sidecar({ files, settings })
      const callers = (text: string) => text.match(/^u\d+\.\w+:3:/gm) ?? []
      const text = await s.ok("lsp_references", { symbol: name })
      expect(callers(text)).toHaveLength(30)
      expect(text).toContain(`${app}:3:${source.split("\n")[2]!.lastIndexOf(name) + 1} `)
      expect(text).toContain(`${marked[0]}:${marked[2]} `)
      expect(text.match(/^bom\.\w+:1:/gm)).toHaveLength(1)
      expect(text).toContain("[2 symbols have this name")
      expect(text).not.toMatch(/Partial|u\d+\.\w+:1:/)

      for (const query of [{ symbol: `Box.${name}` }, { symbol: name, path: shapes[0], line: 3 }]) {
        expect(await s.ok("lsp_references", query)).toMatch(/^References to Box\.\w+ .*\[2 reference\(s\)\]$/s)
      }
      expect(await s.ok("lsp_references", { symbol: name, path: app, line: 1 })).toContain("not found")

      rmSync(s.at(user(1)[0]!))
      s.write({ ...Object.fromEntries([user(30), user(31)]), [user(2)[0]!]: `\n\n\n${user(2)[1]}` })
      const later = await s.ok("lsp_references", { symbol: name, path: lib })
      expect(callers(later)).toHaveLength(30)
      expect(later).toContain(`${user(2)[0]}:6:`)
      expect(later).not.toMatch(/Partial|shapes/)
    })
  })
}

it("finds uses in another root of a monorepo", async () => {
  const s = await start({
    "a/pyproject.toml": "",
    "a/lib.py": "def area(): ...\n",
    "b/pyrightconfig.json": '{"extraPaths":["../a"]}',
    "b/app.py": "import lib\nlib.area()\n",
  })
  const text = await s.ok("lsp_references", { symbol: "area", path: "a" })
  expect(text).toMatch(/a\/lib\.py:1:5.*b\/app\.py:2:5.*\[2 reference/s)
  s.write({ "a/lib.py": "def area(w): ...\n" })
  expect(await s.ok("lsp_diagnostics", { file_path: "b/app.py" })).toContain("2:1 error")
})

it("sees a package that is installed or changed later", async () => {
  const s = await start({ "tsconfig.json": "{}", "a.ts": 'import { n } from "dep"\nexport const m: number = n\n' })
  const check = () => s.ok("lsp_diagnostics", { file_path: "a.ts" })
  expect(await check()).toContain("Cannot find module")
  s.write({ "node_modules/dep/index.d.ts": "export const n: number\n" })
  expect(await check()).toContain("No problems")
  s.write({ "node_modules/dep/index.d.ts": "export const n: string\n" })
  expect(await check()).toContain("not assignable")
})

it("follows an import that lies outside the folders that pyright checks", async () => {
  const s = await start({ "pyrightconfig.json": '{"include":["src"]}', "src/app.py": "import lib\nlib.area()\n" })
  const check = () => s.ok("lsp_diagnostics", { file_path: "src/app.py" })
  expect(await check()).toContain("could not be resolved")
  s.write({ "lib.py": "def area(): ...\n" })
  expect(await check()).toContain("No problems")
  for (let i = 0; i < steps(2, 5); i++) {
    s.write({ "lib.py": "def area(w): ...\n" })
    expect(await check()).toContain("2:1 error")
    rmSync(s.at("lib.py"))
    expect(await check()).toContain("could not be resolved")
    s.write({ "lib.py": "def area(): ...\n" })
    expect(await check()).toContain("No problems")
  }
})
