import { describe, expect, it } from "vitest"
import { sharedProject } from "../support/language-servers.ts"
import { has } from "../support/programs.ts"

const start = sharedProject()
const rename = { symbol: "area", new_name: "size" }

/** The places in the note on where else the name is. */
const named = (text: string) => /\[The name is also in \d+ files? \((.*?)\): /.exec(text)?.[1]?.split(", ") ?? []

const library = { "tsconfig.json": "{}", "lib.ts": "export function area() {}\n" }
const component = '<script>\nimport { area } from "./lib"\n</script>\n'

describe("a name that is also written where no server follows it", () => {
  const files = {
    ...library,
    ".gitignore": "dist/\n",
    "README.md": "Call `area`.\n",
    "dist/out.vue": component,
    "longer.svelte": "areas and subarea\n",
    "other.ts": "export class Box { area() {} }\nnew Box().area()\n",
    "tool.py": "call('area')\n",
    "use.ts": 'import { area } from "./lib"\narea()\narea(); console.log("area")\n',
    "web/Cart.vue": component,
    "web/Row.svelte": component,
  }
  const query = { symbol: "area", path: "lib.ts" }
  const left = ["web/Cart.vue:2", "web/Row.svelte:2", "tool.py:1", "use.ts:3", "README.md:1"]

  it("is named by references, callers and a rename, with unhandled code first and no namesake", async () => {
    const s = await start(files)
    expect(named(await s.ok("lsp_references", query))).toEqual(left)
    expect(named(await s.ok("lsp_call_hierarchy", { ...query, direction: "incoming" }))).toEqual(left)
    const result = await s.ok("lsp_rename", { ...query, new_name: "size" })
    expect(named(result)).toEqual(left)
    expect(result).toContain("Uses may remain")
    expect(result).not.toContain("No errors")
    expect(s.read("web/Cart.vue")).toBe(component)
  })

  it("is named when no server finds the symbol at all", async () => {
    const s = await start({ ...library, "Cart.vue": "<script>\nfunction total() {}\n</script>\n" })
    const symbol = "total"
    expect(named(await s.ok("lsp_references", { symbol }))).toEqual(["Cart.vue:2"])
    expect(named(await s.ok("lsp_definition", { symbol }))).toEqual(["Cart.vue:2"])
    expect(named(await s.ok("lsp_symbols", { query: symbol }))).toEqual(["Cart.vue:2"])
    expect(named(await s.fails("lsp_rename", { symbol, new_name: "sum" }))).toEqual(["Cart.vue:2"])
  })

  it("is named once a file when there are many places", async () => {
    const paths = Array.from({ length: 150 }, (_, i) => `c${100 + i}.vue`)
    const s = await start({ ...library, ...Object.fromEntries(paths.map((path) => [path, "area\n".repeat(50)])) })
    expect(named(await s.ok("lsp_rename", rename))).toEqual(paths)
  })
})

it("has no note when a rename leaves nothing", async () => {
  const s = await start({ ...library, "use.ts": 'import { area } from "./lib"\narea()\n' })
  expect(await s.ok("lsp_references", { symbol: "area" })).not.toContain("also in")
  expect(await s.ok("lsp_rename", rename)).toMatch(/Version: \w+\nRenamed area to size: 3 places in 2 files\.\n\[/)
})

it("still reports errors in the changed files when a rename leaves uses", async () => {
  const s = await start({ ...library, "lib.ts": 'export const area: number = "x"\n', "Cart.vue": component })
  await s.ok("lsp_diagnostics", { file_path: "lib.ts" })
  expect(await s.ok("lsp_rename", rename)).toMatch(/Cart\.vue.*(not assignable|pending)/s)
})

it("names an import that the server could not resolve", async () => {
  const s = await start({ ...library, "use.ts": 'import { area } from "@/lib"\narea()\n' })
  expect(named(await s.ok("lsp_rename", { ...rename, path: "lib.ts" }))).toEqual(["use.ts:1", "use.ts:2"])
})

it("names an importer that reaches the symbol through build output", async () => {
  const s = await start({
    ...library,
    ".gitignore": "dist/\nnode_modules/\n",
    "dist/lib.d.ts": "export function area(): void\n",
    "node_modules/dep/index.d.ts": "export function area(): void\n",
    "use.ts": 'import { area } from "./dist/lib"\n',
    "other.ts": 'import { area } from "dep"\n',
  })
  expect(named(await s.ok("lsp_rename", { ...rename, path: "lib.ts" }))).toEqual(["use.ts:1"])
})

it("names a member that may override or implement the renamed one", async () => {
  const s = await start({
    "base.py": "class Base:\n    def area(self): ...\n",
    "box.py": "from base import Base\nclass Box(Base):\n    def area(self): ...\nBox().area()\n",
    "unrelated.py": "class Field:\n    def area(self): ...\ndef area(): ...\n",
  })
  expect(named(await s.ok("lsp_rename", { ...rename, symbol: "Base.area" }))).toEqual(["box.py:3", "box.py:4"])
})

it("names a use on a value whose type is not known", async () => {
  const s = await start({ "a.py": "class Box:\n    def area(self): ...\ndef f(box):\n    box.area()\n" })
  expect(named(await s.ok("lsp_rename", rename))).toEqual(["a.py:4"])
})

describe.skipIf(!has("clangd"))("in C", () => {
  const flags = { "compile_flags.txt": "-xc\n" }

  it("lists macros and inactive code, and does not change them", async () => {
    const rest = "\n#define A area()\n#if 0\nint x = area();\n#endif\nint f(void) { return A; }\n"
    const s = await start({ ...flags, "a.c": `int area(void);${rest}` })
    const result = await s.ok("lsp_rename", rename)
    expect(named(result)).toEqual(["a.c:2", "a.c:4"])
    expect(result).toMatch(/through a macro.* a\.c:6/)
    expect(s.read("a.c")).toBe(`int size(void);${rest}`)
  })

  it("lists inactive code that the server would guess to mean a namesake", async () => {
    const b = "struct s { int area; };\n#if 0\nint x = area();\n#endif\n"
    const s = await start({ ...flags, "a.c": "int area(void);\n", "b.c": b })
    expect(named(await s.ok("lsp_rename", { ...rename, path: "a.c" }))).toEqual(["b.c:3"])
  })

  it("renames nothing when a macro pastes the name together", async () => {
    const a = "int area(void);\n#define CALL(x) ar##x()\nint f(void) { return CALL(ea); }\n"
    const s = await start({ ...flags, "a.c": a })
    expect(await s.fails("lsp_rename", rename)).toMatch(/through a macro/)
    expect(s.read("a.c")).toBe(a)
  })
})
