import { existsSync } from "node:fs"
import { expect, test } from "vitest"
import { sharedSidecar } from "../support/sidecar.ts"
import { code, failure, markdown, notebook, rows, stream } from "./support.ts"

const s = await sharedSidecar({ settings: { undo: false } })
const file_path = "n.ipynb"
const edit = (content: string, old_string: string, new_string: string, more = {}) => {
  s.write({ [file_path]: content })
  return s.call("edit", { file_path, old_string, new_string, ...more })
}

const printed = [stream(["1\n", "2\n"])]
const title = markdown(["# Title"], { metadata: { tags: ["top"] } })
const sum = code(["a = 1\n", "print(a)"], printed)
const last = code(["done()"])
const start = notebook([title, sum, last])

test.each<[string, string, string, unknown[], string]>([
  [
    "a changed cell keeps its outputs",
    "a = 1",
    'a = "é"\nb = 2',
    [title, { ...sum, source: ['a = "é"\n', "b = 2\n", "print(a)"] }, last],
    "The outputs of cell 2 are kept, and are from before this change.",
  ],
  [
    "a cell is added at the start",
    "[cell 1: markdown]",
    "[cell: raw]\nr\n[cell 1: markdown]",
    [markdown(["r"], { cell_type: "raw" }), title, sum, last],
    "Added cell 1. Numbers have changed: cell 1 is now cell 2.",
  ],
  ["a cell is added at the end", "done()", "done()\n[cell: code]", [title, sum, last, code([])], "Added cell 4.]"],
  [
    "a cell that is added above outputs does not take them",
    "print(a)",
    "print(a)\n[cell: markdown]\nm",
    [title, sum, markdown(["m"]), last],
    "Added cell 3.",
  ],
  [
    "a cell is added below outputs",
    "out> 2",
    "out> 2\n\n[cell: code]\nc",
    [title, sum, code(["c"]), last],
    "Added cell 3.",
  ],
  ["a cell is removed with its text", "[cell 3: code]\ndone()\n", "", [title, sum], "Removed cell 3.]"],
  ["a cell is removed by its header", "[cell 2: code]\na = 1", "[cell 2: delete]", [title, last], "Removed cell 2."],
  [
    "cells are merged",
    "[cell 2: code]\na = 1\nprint(a)\nout> 1\nout> 2\n[cell 3: code]",
    "[cell 3: code]\na = 1",
    [title, code(["a = 1\n", "done()"])],
    "Removed cell 2.",
  ],
  [
    "cells change places",
    "[cell 1: markdown]\n# Title\n[cell 2: code]\na = 1\nprint(a)\nout> 1\nout> 2",
    "[cell 2: code]\na = 1\nprint(a)\nout> 1\nout> 2\n[cell 1: markdown]\n# Title",
    [sum, title, last],
    "cell 2 is now cell 1",
  ],
  [
    "code becomes markdown",
    "[cell 2: code]",
    "[cell 2: markdown]",
    [title, markdown(sum.source), last],
    "Removed the outputs of cell 2.",
  ],
  [
    "markdown becomes code",
    "[cell 1: markdown]",
    "[cell 1: code]",
    [code(title.source, [], { metadata: title.metadata }), sum, last],
    "-[cell 1: markdown]\n+[cell 1: code]",
  ],
  [
    "all outputs are removed",
    "out> 1\nout> 2\n",
    "",
    [title, code(sum.source), last],
    "Removed the outputs of cell 2.",
  ],
])("%s", async (_, old, replacement, cells, said) => {
  expect((await edit(start, old, replacement)).text).toContain(said)
  expect(s.read(file_path)).toBe(notebook(cells))
})

test.each<[string, string, string]>([
  ["out> 2", "out> 3", "this would change the outputs of cell 2"],
  ["out> 2\n", "", "this would change the outputs of cell 2"],
  ["done()", "done()\nout> ok", "this would change the outputs of cell 3"],
  ["[cell 2: code]\na = 1\nprint(a)\n", "", "change the type in its header to delete"],
  ["out> 2", "out> 2\nmore()", "would follow a cell's outputs"],
  ["[cell 1: markdown]\n", "", "would be in no cell"],
  ["done()", "done()\n[cell: python]", "is not a valid header"],
  ["done()", "done()\n  [cell: code]", "is not a valid header"],
  ["done()", "done()\n[cell 4: code]", "has no cell 4. A new cell has no number"],
  ["# Title", "# Title\n[cell 2: code]", "two cells would have the number 2"],
  ["[cell 2: code]", "[cell 2: delete]", "put the start of its source in old_string too"],
  ["[cell 3: code]", "[cell: delete]", "keeps its number"],
  [
    '"a = 1\\n",',
    "x",
    "It is in the notebook's JSON, but not in the cells that view shows. Quote those, or pass raw=true",
  ],
  ["print(b)", "x", "The nearest lines are"],
  ["", "x", "already exists"],
])("refused: %j to %j", async (old, replacement, said) => {
  expect(await edit(start, old, replacement)).toMatchObject({ isError: true, text: expect.stringContaining(said) })
  expect(s.read(file_path)).toBe(start)
})

test("a removal that is sent twice does not take the next cell", async () => {
  const removal = { file_path, old_string: "[cell 2: code]\na = 1", new_string: "[cell 2: delete]" }
  s.write({ [file_path]: start })
  await s.ok("edit", removal)
  expect(await s.fails("edit", removal)).toContain("not found")
})

test("a removal that would match the next cell too is refused", async () => {
  const twins = notebook([code(["# setup\n", "a()"]), code(["# setup\n", "b()"])])
  expect((await edit(twins, "[cell 1: code]\n# setup", "[cell 1: delete]")).text).toContain("Quote more")
  expect(s.read(file_path)).toBe(twins)
  expect((await edit(twins, "[cell 1: code]\n# setup\na()", "[cell 1: delete]")).text).toContain("Removed cell 1")
})

test("replace_all leaves headers alone when the source has no match", async () => {
  expect((await edit(start, "code", "raw", { replace_all: true })).text).toContain("not found")
  expect(s.read(file_path)).toBe(start)
})

test("a match in an output or a header does not count beside one in the source", async () => {
  const error = [failure("NameError", "code", ["----> 1 run(code)"])]
  await edit(notebook([code(["run(code)"], error)]), "run(code)", "run()")
  expect(s.read(file_path)).toBe(notebook([code(["run()"], error)]))
  const { text } = await edit(notebook([code(["code(code)"], error)]), "code", "f", { replace_all: true })
  expect(text).toContain("2 replacement(s)")
  expect(s.read(file_path)).toBe(notebook([code(["f(f)"], error)]))
})

test("source that looks like a header or an output is escaped, both ways", async () => {
  const source = ["[cell 1: code]\n", "\\out> 1\n", "[cell for cell in cells]\n", "\\alpha"]
  expect((await edit(notebook([code(source)]), "[cell 1: code]", "[cell 1: raw]")).text).toContain("2 matches")
  const page = await s.ok("view", { file_path })
  expect(rows(page).slice(1)).toEqual(["\\[cell 1: code]", "\\\\out> 1", "[cell for cell in cells]", "\\alpha"])
  expect(page).toContain("has an extra backslash")
  await s.ok("edit", { file_path, old_string: "\\alpha", new_string: "\\[cell: code]" })
  expect(s.read(file_path)).toBe(notebook([code([...source.slice(0, 3), "[cell: code]"])]))
})

test("attachments stay, and keep their cell from becoming code", async () => {
  const attachments = { "a.png": { "image/png": "AAAA" } }
  await edit(notebook([markdown("see", { attachments })]), "see", "look")
  expect(s.read(file_path)).toBe(notebook([markdown("look", { attachments })]))
  expect((await edit(s.read(file_path), "markdown]", "code]")).text).toContain("has attachments")
})

test.each([
  ['"\\u003cb\\u003e \\/ \\u00E9\\nx"', "b>", "i> <", '"\\u003ci\\u003e \\u003c \\/ \\u00E9\\nx"'],
  ['["a\\r\\n",  "b\\n",  "c"]', "a\n", "a\nn\n", '["a\\r\\n",  "n\\r\\n",  "b\\n",  "c"]'],
  ['["\\ud83d\\n", "x"]', "x", "😀", '["\\ud83d\\n", "\\ud83d\\ude00"]'],
  ['["a", "b\\nc"]', "b\nc", "b\nd", '["ab\\n", "d"]'],
])("the source %s keeps its spelling", async (before, old, replacement, after) => {
  const around = (source: string) =>
    `\ufeff{ "nbformat" : 4,"x":1.0e0, "cells":[ {"source":${source} , "cell_type":"raw"}]}`
  await edit(around(before), old, replacement)
  expect(s.read(file_path)).toBe(around(after))
})

test("multiedit keeps the numbers of the view, gives a diff of the cells, and heeds the version", async () => {
  s.write({ [file_path]: start })
  const expected_version = /Version: (\w+)/.exec(await s.ok("view", { file_path }))![1]
  const edits = [
    { old_string: "[cell 1: markdown]\n# Title", new_string: "[cell 1: delete]" },
    { old_string: "[cell 3: code]", new_string: "[cell 3: raw]" },
  ]
  const wrong = [...edits, { old_string: "missing", new_string: "x" }]
  expect(await s.fails("multiedit", { file_path, edits: wrong })).toMatch(/^.*edit 3: old_string not found/)
  const result = await s.ok("multiedit", { file_path, edits, expected_version })
  expect(result).toContain(
    "@@ -1,9 +1,7 @@\n-[cell 1: markdown]\n-# Title\n [cell 2: code]\n a = 1\n print(a)\n out> 1\n out> 2\n-[cell 3: code]\n+[cell 3: raw]\n done()\n",
  )
  expect(await s.ok("view", { file_path })).toContain(/Version: \w+/.exec(result)![0])
  expect(await s.fails("multiedit", { file_path, edits, expected_version })).toContain("has changed")
})

test("the JSON is edited on request, and where it is no notebook", async () => {
  await edit(start, '"top"', '"first"', { raw: true })
  expect(s.read(file_path)).toBe(start.replace('"top"', '"first"'))
  expect((await edit(`oops${start}`, "oops", "")).text).toContain("Taken as plain text")
  expect(s.read(file_path)).toBe(start)
})

test("edit makes a notebook from cells or from JSON, and fills an empty one", async () => {
  const create = (name: string, new_string: string) => s.call("edit", { file_path: name, old_string: "", new_string })
  expect((await create("a.ipynb", "[cell: markdown]\n# T\n[cell: code]\nx\n")).text).toContain("Created a.ipynb")
  const id = expect.stringMatching(/^[\da-f]{8}$/)
  const cells = [markdown(["# T"], { id }), code(["x"], [], { id })]
  expect(JSON.parse(s.read("a.ipynb"))).toEqual({ cells, metadata: {}, nbformat: 4, nbformat_minor: 5 })
  await create("b.ipynb", notebook([]))
  await create("b.ipynb", "[cell: code]\nx")
  expect(s.read("b.ipynb")).toBe(notebook([code(["x"])]))
  for (const text of ["print(1)", "{}"]) expect((await create("c.ipynb", text)).isError).toBe(true)
  expect(existsSync(s.at("c.ipynb"))).toBe(false)
})

test("write takes only notebook JSON", async () => {
  await s.ok("write", { file_path, content: start })
  for (const content of ["[cell 1: code]\nx", "", "{}", start.slice(0, -9), notebook([{ source: "x" }])])
    expect(await s.fails("write", { file_path, content })).toContain("is not notebook JSON")
  expect(s.read(file_path)).toBe(start)
  await s.ok("write", { file_path, content: '{"nbformat": 3, "worksheets": []}' })
})
