import { readFileSync, writeFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { complete } from "../../src/domain/coverage/coverage.ts"
import { mockLsp } from "../../src/testing/lsp.ts"
import { sharedProject } from "../support/language-servers.ts"
import { sidecar } from "../support/sidecar.ts"

const start = sharedProject()
const rename = { symbol: "area", new_name: "size" }

/** Another writer puts a line before b.x just after each of the first `times` plans has been made. */
const racing = async (times: number) => {
  let plans = 0
  const planRename = () =>
    Effect.sync(() => {
      const files = ["a.x", "b.x"].map((name) => {
        const text = s.read(name)
        const start = text.indexOf("area")
        return { path: s.at(name), text, edits: [{ start, end: start + 4, text: "size" }] }
      })
      if (plans++ < times) writeFileSync(s.at("b.x"), `new\n${s.read("b.x")}`)
      return { files, moves: [], vacated: [], coverage: complete, possibleClashes: { renamed: [], others: [] } }
    })
  const found = () => Effect.succeed({ symbols: [{ name: "area" }], coverage: complete, unexplained: [], mentions: 2 })
  const lsp = mockLsp(undefined, { resolve: found, planRename } as never)
  const s = await sidecar({ files: { "a.x": "area\n", "b.x": "use area\n" }, layers: { lsp } })
  return s
}

it("starts over when a file changes mid-rename, and keeps that change", async () => {
  const s = await racing(1)
  expect(await s.ok("lsp_rename", rename)).toContain("2 places in 2 files")
  expect([s.read("a.x"), s.read("b.x")]).toEqual(["size\n", "new\nuse size\n"])
})

it("renames nothing when a file keeps changing", async () => {
  const s = await racing(Infinity)
  expect(await s.fails("lsp_rename", rename)).toContain("b.x kept changing")
  expect([s.read("a.x"), s.read("b.x")]).toEqual(["area\n", "new\nnew\nnew\nuse area\n"])
})

const utf16 = (text: string, order: string) => {
  const bytes = Buffer.from(`\uFEFF${text}`, "utf16le")
  return order === "LE" ? bytes : bytes.swap16()
}

it.each(["LE", "BE"])("renames in a UTF-16 %s file, which stays so", { timeout: 120_000 }, async (order) => {
  const lib = (name: string) => `export const ${name} = 1\n`
  const use = (name: string) => utf16(`import { ${name} } from "./lib"\r\nconsole.log("😀", ${name})\r\n`, order)
  const s = await start({ "tsconfig.json": "{}", "lib.ts": lib("area"), "use.ts": use("area") })
  await s.ok("lsp_rename", rename)
  expect([s.read("lib.ts"), readFileSync(s.at("use.ts"))]).toEqual([lib("size"), use("size")])
})

it("takes a name with its keyword, and says when only the line is wrong", { timeout: 120_000 }, async () => {
  const s = await start({ "tsconfig.json": "{}", "a.ts": "\nexport function area() {}\n" })
  expect(await s.fails("lsp_rename", { ...rename, path: "a.ts", line: 1 })).toContain("not written on that line")
  expect(await s.ok("lsp_rename", { ...rename, symbol: "export function area" })).toContain("Renamed area to size")
})

it.each([
  [
    "a local of its caller",
    "a.ts",
    "export const area = 1\nexport function f() { const size = 2; return area + size }\n",
  ],
  ["an import", "a.py", "from os import sep as size\ndef f():\n    area = 1\n    return area, size\n"],
  ["a built-in", "a.py", "def area(x): ...\nprint(len)\n"],
])("takes back a rename to the name of %s", async (_, path, text) => {
  const s = await start({ "tsconfig.json": "{}", [path]: text })
  const new_name = text.includes("size") ? "size" : "len"
  expect(await s.fails("lsp_rename", { ...rename, new_name })).toMatch(/nothing was renamed.*clash with the \w+ at a\./)
  expect(s.read(path)).toBe(text)
})

it("renames to a name that another scope uses, and says so", async () => {
  const text =
    "export const area = 1 // size\nexport const f = (size: number) => size\nexport const o = { size: area }\n"
  const s = await start({ "tsconfig.json": "{}", "a.ts": text })
  expect(await s.ok("lsp_rename", rename)).toContain("[size was already in use in a.ts]")
  expect(s.read("a.ts")).toBe(text.replaceAll("area", "size"))
})
