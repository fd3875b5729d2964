import { expect, test } from "vitest"
import { sharedSidecar } from "../support/sidecar.ts"
import { code, display, failure, markdown, notebook, rows, stream } from "./support.ts"

const s = await sharedSidecar({ settings: { undo: false } })
const file_path = "n.ipynb"
const view = (content: string | Buffer, args = {}) => {
  s.write({ [file_path]: content })
  return s.ok("view", { file_path, ...args })
}
const outputs = async (...given: unknown[]) => rows(await view(notebook([code("x", given)]))).slice(2)
const numbered = (count: number) => Array.from({ length: count }, (_, i) => `line ${i}\n`)

test("a notebook shows as its cells, with the version of its bytes", async () => {
  const cells = [markdown(["# Title\r\n", "é"]), code([]), code("a\nb\n", [stream("1\n")])]
  const page = await view(notebook(cells, 4, { kernelspec: { language: "R" } }))
  expect(rows(page).join("|")).toBe("[cell 1: markdown]|# Title|é|[cell 2: code]|[cell 3: code]|a|b||out> 1")
  expect(page).toContain("[Notebook of 3 cells, R. Edit this text")
  const raw = await s.ok("view", { file_path, raw: true })
  expect(`${rows(raw).join("\n")}\n`).toBe(s.read(file_path))
  expect(page.match(/Version: \w+/)![0]).toBe(raw.match(/Version: \w+/)![0])
})

test("images and other rich outputs are named", async () => {
  const shown = await outputs(
    display({ "image/png": "AAAA".repeat(9999), "text/plain": "<Figure size 640x480 with 1 Axes>" }),
    display({ "text/html": "<table/>", "text/plain": ["   a\n", "0  1"] }),
    display({ "text/markdown": "**hi**", "text/plain": "<IPython.core.display.Markdown object>" }),
    display({ "text/plain": "<function f>" }),
    display({ "text/html": "<b>", "text/plain": "<IPython.core.display.HTML object>" }),
  )
  expect(shown.slice(0, -1)).toEqual(["out> [image/png]", "out>    a", "out> 0  1", "out> **hi**", "out> <function f>"])
  expect(shown.at(-1)).toMatch(/^out> \[text\/html: raw offset=\d+\]$/)
})

test("an error is plain text, and always names its cause", async () => {
  const traceback = ["\x1b[0;31m-------\x1b[0m", "\x1b[0;32m----> 1\x1b[0m x\n", "\x1b[0;31mNameError\x1b[0m: no x"]
  expect(await outputs(failure("NameError", "no x", traceback))).toEqual(["err> ----> 1 x", "err> NameError: no x"])
  expect((await outputs(failure("Oops", "why", numbered(500)))).at(-1)).toBe("err> Oops: why")
})

test("a stream's pieces are joined, and a progress bar keeps its last frame", async () => {
  const shown = await outputs(stream("10%"), stream("\r100%\n"), stream("careful\n", "stderr"), stream("x".repeat(999)))
  expect(shown).toEqual(["out> 100%", "err> careful", `out> ${"x".repeat(200)}…`])
})

test("a long output keeps its ends, and gives the offset of the rest", async () => {
  const shown = await outputs(stream(numbered(100)))
  expect([shown.length, shown[0], shown.at(-1)]).toEqual([11, "out> line 0", "out> line 99"])
  const offset = Number(/90 more lines: raw offset=(\d+)/.exec(shown[6]!)![1])
  expect(rows(await s.ok("view", { file_path, raw: true, offset }))[4]).toContain("line 0")
  expect(await outputs(...numbered(500).map((text) => display({ "text/plain": text })))).toHaveLength(41)
})

test("pages fit the limits of clients, and together give every line", async () => {
  const source = Array.from({ length: 4000 }, (_, i) => `日本語 ${i}`)
  let page = await view(notebook([code(source.join("\n"))]))
  const seen = []
  for (;;) {
    expect(Buffer.byteLength(page)).toBeLessThanOrEqual(40_000)
    expect(page.split("\n").length).toBeLessThan(2000)
    seen.push(...rows(page))
    const next = /Next offset: (\d+)/.exec(page)
    if (!next) break
    page = await s.ok("view", { file_path, offset: Number(next[1]) })
  }
  expect(seen).toEqual(["[cell 1: code]", ...source])
})

test.each<[string | Buffer, string]>([
  ['<<<<<<< HEAD\n{"cells": []}', "it is not JSON"],
  ["", "it is not JSON"],
  ["[]", "it is not a JSON object"],
  ['{"nbformat": 3, "worksheets": []}', "its nbformat is 3, not 4"],
  ['{"nbformat": 4}', "it has no list of cells"],
  [notebook([{ cell_type: "code" }]), "cell 1 has no source"],
  [notebook([code("a"), null]), "cell 2 is not an object"],
  [Buffer.from(notebook([code("é")]), "latin1"), "it is not UTF-8"],
  [
    `{"nbformat":4,"cells":[],"x":${"[".repeat(200_000)}${"]".repeat(200_000)}}`,
    "it is too large or too deeply nested",
  ],
])("what cannot be read as cells is shown as text: %#", async (content, problem) => {
  const page = await view(content)
  expect(page).toContain(`[Taken as plain text, not as a notebook's cells: ${problem}`)
  expect(rows(page)).toEqual(rows(await s.ok("view", { file_path, raw: true })))
})

test("a notebook with too many values is not parsed, and is changed only as JSON", async () => {
  const content = `{"nbformat":4,"cells":[],"x":[${"0,".repeat(4_000_000)}0]}`
  expect(await view(content)).toContain("over 4000000 values")
  expect(await s.fails("edit", { file_path, old_string: '"x"', new_string: "y" })).toContain("raw=true")
})

test("a hit of grep names its cell, and its line in view", async () => {
  const cells = [code(["a\n", "b"], [stream(["x\n", "needle out\n"])]), markdown(["one\n", "two\n", "needle here"])]
  const shown = rows(await view(notebook(cells, 4, { note: "needle" })))
  const hits = (await s.ok("grep", { pattern: "needle" })).split("\n")
  expect(hits.map((hit) => / \[(.*)\]$/.exec(hit)?.[1])).toEqual([
    "output of cell 1, view line 4",
    "cell 2, view line 9",
    undefined,
  ])
  expect([shown[3], shown[8]]).toEqual(["out> x", "needle here"])
  s.write({ [file_path]: JSON.stringify(JSON.parse(notebook(cells))) })
  expect(await s.ok("grep", { pattern: "needle" })).not.toContain("view line")
})

test.runIf(process.env.TEST_THOROUGH)(
  "other calls are served while a very large notebook is read",
  async () => {
    const large = notebook(Array.from({ length: 50_000 }, (_, i) => code([`x = ${i}`], [stream(numbered(10))])))
    s.write({ "large.ipynb": large })
    let isDone = false
    const edited = s.ok("edit", { file_path: "large.ipynb", old_string: "x = 49999", new_string: "y" })
    void edited.finally(() => (isDone = true))
    for (let i = 0; i < 3; i++) expect(await view(notebook([code("small")]))).toContain("small")
    expect(isDone).toBe(false)
    await edited
    expect(s.read("large.ipynb") === large.replace("x = 49999", "y")).toBe(true)
  },
  120_000,
)
