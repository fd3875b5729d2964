/** Implementations, moves and code actions on real servers. Each language's compiler judges the result. */
import { spawnSync } from "node:child_process"
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { TypeScriptLanguageServerAdapter } from "../../src/layers/lsp/adapters/typescript-language-server.ts"
import { settingsFor, sharedProject } from "../support/language-servers.ts"
import { env, has } from "../support/programs.ts"
import { sandbox } from "../support/server.ts"
import { sidecar } from "../support/sidecar.ts"

const thorough = Boolean(process.env.TEST_THOROUGH)

const complaints = (cwd: string, command: string, ...args: string[]) => {
  const { status, stdout, stderr } = spawnSync(command, args, { cwd, env, encoding: "utf8" })
  return status === 0 ? "" : stdout + stderr
}

const tsconfig = { "tsconfig.json": '{"compilerOptions":{"strict":true,"noEmit":true,"types":[]}}' }
const wrapper = { ...settingsFor(""), lsp: TypeScriptLanguageServerAdapter.presets }

describe.each([
  { server: "tsc", settings: settingsFor(""), runs: true },
  { server: "typescript-language-server", settings: wrapper, runs: thorough },
])("$server", { timeout: 120_000 }, ({ server, settings, runs }) => {
  const start = sharedProject(settings)
  const test = it.skipIf(!runs || !has(server))

  test("lists what implements an interface or its method", async () => {
    const s = await start({
      ...tsconfig,
      "shape.ts": "export interface Shape {\n  area(): number\n}\nexport interface Unused {}\n",
      "box.ts": `import type { Shape } from "./shape"
export class Box implements Shape {
  area() { return 1 }
}
export const measure = (shape: Shape) => shape.area()
`,
    })
    const of = (symbol: string) => s.ok("lsp_references", { symbol, implementations: true })
    expect(await of("Shape")).toBe(
      "Implementations of Shape (defined in shape.ts, line 1):\nbox.ts:2:14 export class Box implements Shape {\n[1 implementation(s)]",
    )
    for (const name of ["Shape.area", "area"]) {
      expect(await of(name)).toMatch(/:\nbox\.ts:3:3 \(in Box\) area\(\) \{ return 1 \}\n\[1 implementation/)
    }
    expect(await of("Unused")).toContain("none found")
  })

  test("moves a file, keeps its importers' other bytes, and names what may still mean the old path", async () => {
    const use = (path: string) => `\uFEFFimport { util } from "${path}"\r\nexport const two = util + 1\r\n`
    const s = await start({
      ...tsconfig,
      "base.ts": "export const base = 1\n",
      "util.ts": 'import { base } from "./base"\nexport const util = base\n',
      "use.ts": use("./util"),
      "other/util.ts": "export const util = 2\n",
      "other/use.ts": 'export { util } from "./util"\n',
      "App.vue": '<script>import { util } from "./util"</script>\n',
      "README.md": "A util.\nSee util.ts.\n",
    })
    const result = await s.ok("lsp_move", { path: "util.ts", new_path: "lib/helper.ts" })
    expect(result).toContain("Moved util.ts to lib/helper.ts\n[The name is also in 2 files (App.vue:1, README.md:2)")
    expect(result).toContain("2 places in 2 files. Uses of the old path may remain")
    expect(result).not.toContain("No errors")
    expect(s.read("use.ts")).toBe(use("./lib/helper"))
    expect(complaints(s.dir, "tsc")).toBe("")
  })

  test("moves a folder whole, with importers in another project", async () => {
    const s = await start({
      "a/tsconfig.json": tsconfig["tsconfig.json"],
      "a/base.ts": "export const base = 1\n",
      "a/parts/index.ts": 'export { one } from "./one"\n',
      "a/parts/one.ts": 'export { base as one } from "../base"\n',
      "a/parts/node_modules/p/index.js": "",
      "b/tsconfig.json": tsconfig["tsconfig.json"],
      "b/use.ts": 'export { one } from "../a/parts"\n',
    })
    mkdirSync(s.at("a/parts/empty"))
    const result = await s.ok("lsp_move", { path: "a/parts", new_path: "a/deep/pieces" })
    expect(result).toContain("Moved a/parts/ to a/deep/pieces/\nThe server updated 2 places in 2 files.\n")
    expect(existsSync(s.at("a/parts"))).toBe(false)
    expect(readdirSync(s.at("a/deep/pieces")).sort()).toEqual(["empty", "index.ts", "node_modules", "one.ts"])
    expect(complaints(s.dir, "tsc", "-p", "a") + complaints(s.dir, "tsc", "-p", "b")).toBe("")
  })

  test("lists and applies fixes, and organises imports", async () => {
    const s = await start({
      ...tsconfig,
      "lib.ts": "export const a = 1, b = 2, z = 3\n",
      "use.ts": 'import { z, a } from "./lib"\nexport const sum = z + a + b\n',
    })
    const act = (args: object) => s.ok("lsp_code_action", { file_path: "use.ts", ...args })
    expect(await act({ action: "source.organizeImports" })).toContain('+import { a, z } from "./lib"')
    expect(await act({})).toContain('Update import from "./lib" [quickfix, line 2]')
    expect(await act({ line: 2, action: 'Update import from "./lib"' })).toMatch(
      /Applied "Update.*\n\[No errors in use/,
    )
    expect(complaints(s.dir, "tsc")).toBe("")
  })

  test("gives an outline with type aliases, no callbacks, and siblings side by side", async () => {
    const s = await start({
      ...tsconfig,
      "a.ts": `export type Alias<T> = { x: T }
export const rows = [1].map((row) => {
  const local = 1
  function helper() {}
  return row
})
export class Box {
  open() {}
}
console.log({ rows: rows.map(() => 1), Box: () => { function stray() {} } })
`,
    })
    const outline = await s.ok("lsp_symbols", { file_path: "a.ts" })
    expect(outline).toMatch(/^type Alias \(line 1\)\n\w+ rows \(lines 2-6\)\n {2}function helper \(line 4\)\n/)
    expect(outline).toMatch(/\nclass Box \(lines 7-9\)\n {2}method open \(line 8\)\n\w/)
    expect(outline).not.toMatch(/callback|local/)
    expect(await s.ok("lsp_symbols", { file_path: "a.ts", depth: 1 })).toMatch(/^(\w.*\n)+\[\d .*, and \d deeper\]$/)
    expect(await s.ok("lsp_symbols", { query: "Alias" })).toMatch(/^a\.ts:1 type Alias\n/)
  })

  if (server === "tsc") {
    test("lists an assignment to a function's member where it stands", async () => {
      const text = "function F() {}\nconst between = 1\nF.prototype.run = function () {\n  const local = 1\n}\n"
      const s = await start({ ...tsconfig, "a.ts": text })
      expect(await s.ok("lsp_symbols", { file_path: "a.ts" })).toBe(
        "function F (line 1)\nvariable between (line 2)\nfunction F.run (lines 3-5)\n[3 symbol(s) in a.ts]",
      )
    })

    test("refuses a move that would overwrite, leave the workspace or loop", async () => {
      const s = await start({ ...tsconfig, "x/a.ts": "export {}\n", "b.ts": 'import "./x/a"\n' })
      const outside = await sidecar({ files: {} })
      symlinkSync(outside.dir, s.at("out"))
      symlinkSync("b.ts", s.at("link.ts"))
      const refusal = (path: string, new_path: string) => s.fails("lsp_move", { path, new_path })
      expect(await refusal("x/a.ts", "b.ts")).toContain("b.ts exists")
      expect(await refusal("x", "x/y")).toContain("into itself")
      expect(await refusal("x/a.ts", "out/new/a.ts")).toContain("outside the workspace")
      expect(await refusal("x/a.ts", "node_modules/a.ts")).toContain("installed package")
      expect(await refusal("link.ts", "c.ts")).toContain("is a link")
      expect(await refusal("gone.ts", "c.ts")).toContain("not found")
      await s.fails("lsp_move", { path: "x/a.ts", new_path: "tsconfig.json/a.ts" })
      expect([s.read("x/a.ts"), s.read("b.ts")]).toEqual(["export {}\n", 'import "./x/a"\n'])
    })
  } else {
    test("moves a function to a new file", async () => {
      const s = await start({
        ...tsconfig,
        "lib.ts": "export const unit = 1\nexport function area() {\n  return unit\n}\n",
        "use.ts": 'import { area } from "./lib"\nexport const size = area()\n',
      })
      const move = { file_path: "lib.ts", text: "function area", action: "Move to a new file" }
      expect(await s.ok("lsp_code_action", move)).toMatch(/Created area\.ts.*(No errors|Diagnostics pending)/s)
      expect(s.read("use.ts")).toContain("./area")
      expect(complaints(s.dir, "tsc")).toBe("")
    })
  }
})

it.skipIf(!has("gopls"))(
  "fixes and splits a Go file, and says that gopls cannot move one",
  { timeout: 120_000 },
  async () => {
    const text = `package m

import "os"

type Shape interface{ Area() int }
type Box struct{}

var _ Shape = Box{}

func Twice(n int) int { return 2 * n }
`
    const s = await sidecar({
      files: { "go.mod": "module m\n\ngo 1.21\n", "m.go": text },
      settings: settingsFor("gopls"),
    })
    const act = (args: object) => s.ok("lsp_code_action", { file_path: "m.go", ...args })
    expect(await act({})).toMatch(/Declare missing methods of Shape \[quickfix, line 8\].*more would run a command/s)
    expect(await act({ action: "declare missing methods of Shape" })).toMatch(/Errors in m\.go\n.*"os" imported/)
    await act({ action: "source.organizeImports" })
    expect(await act({ text: "func Twice", action: "refactor.extract.toNewFile" })).toContain("Created twice.go")
    expect(complaints(s.dir, "go", "vet")).toBe("")
    expect(await s.ok("lsp_references", { symbol: "Shape", implementations: true })).toContain("type Box struct")
    expect(await s.fails("lsp_move", { path: "m.go", new_path: "sub/m.go" })).toContain("does not have that capability")
  },
)

it.skipIf(!has("clangd"))(
  "applies a clangd refactoring, which comes back from a command",
  { timeout: 120_000 },
  async () => {
    const files = {
      "compile_flags.txt": "-xc++\n",
      "a.c": "int f(int n) {\n  return (n * 2) + 1;\n}\n",
    }
    const s = await sidecar({ files, settings: settingsFor("clangd") })
    await s.ok("lsp_code_action", { file_path: "a.c", text: "n * 2", action: "Extract subexpression to variable" })
    expect(s.read("a.c")).toMatch(/placeholder = n \* 2;\s+return \(placeholder\)/)
  },
)

it.skipIf(!thorough || !has("rust-analyzer"))("refactors a Rust crate", { timeout: 240_000 }, async () => {
  const files = {
    "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs":
      "pub mod shapes;\npub struct Tile;\nimpl shapes::Shape for Tile {}\npub mod inner {\n    pub fn f() {}\n}\n",
    "src/shapes.rs": "pub trait Shape {\n    fn area(&self) -> u32;\n}\n",
  }
  const s = await sidecar({ files, settings: settingsFor("rust-analyzer") })
  const act = (text: string, action: string) => s.ok("lsp_code_action", { file_path: "src/lib.rs", text, action })
  await act("impl", "Implement missing members")
  expect(await act("mod inner", "Extract module to file")).toContain("Created src/inner.rs")
  expect(await s.ok("lsp_references", { symbol: "Shape::area", implementations: true })).toContain("(in Tile) fn area")
  await s.ok("lsp_move", { path: "src/shapes.rs", new_path: "src/forms.rs" })
  expect(complaints(s.dir, "cargo", "check", "--offline")).toBe("")
  // The server follows a file only within its folder.
  const result = await s.ok("lsp_move", { path: "src/forms.rs", new_path: "src/inner/forms.rs" })
  expect(result).toMatch(
    /src\/lib\.rs:1.*updated no imports\. Uses of the old path may remain.*file not found for module/s,
  )
})

it.skipIf(!thorough || !has("basedpyright-langserver"))("renames a Python module", { timeout: 120_000 }, async () => {
  const files = { "pyrightconfig.json": "{}", "lib.py": "a = 1\n", "use.py": 'from lib import a\nprint(a, "lib.a")\n' }
  const lsp = [{ name: "pyright", command: "basedpyright-langserver", args: ["--stdio"], extensions: [".py"] }]
  const s = await sidecar({ files, settings: { ...settingsFor(""), lsp } })
  expect(await s.ok("lsp_move", { path: "lib.py", new_path: "base.py" })).toContain("also in 1 file (use.py:2)")
  expect(complaints(s.dir, "python3", "-B", "use.py")).toBe("")
})

it.skipIf(!thorough || !has("jdtls", "javac"))(
  "moves a Java class to a new package",
  { timeout: 300_000 },
  async () => {
    const files = {
      "src/app/Shape.java": "package app;\n\npublic interface Shape {\n  int area();\n}\n",
      "src/app/Box.java": "package app;\n\npublic class Box implements Shape {\n}\n",
    }
    const s = await sidecar({ files, settings: { env: { ...env, HOME: sandbox().root }, lspTimeout: 200 } })
    await s.ok("lsp_code_action", { file_path: "src/app/Box.java", action: "Add unimplemented methods" })
    expect(await s.ok("lsp_references", { symbol: "Shape.area", implementations: true })).toContain("(in Box)")
    const result = await s.ok("lsp_move", { path: "src/app/Shape.java", new_path: "src/model/flat/Shape.java" })
    expect(result).not.toContain("may remain")
    expect(complaints(s.dir, "javac", "-d", sandbox().root, "-sourcepath", "src", "src/app/Box.java")).toBe("")
  },
)
