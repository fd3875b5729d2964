import { execFileSync, spawnSync } from "node:child_process"
import { applyPatch } from "diff"
import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { Budget } from "../../src/domain/budget/budget.ts"
import { unifiedDiff } from "../../src/domain/edit/unified-diff.ts"
import { showCell } from "../../src/domain/notebook/cell-text.ts"
import { editNotebook } from "../../src/domain/notebook/edit.ts"
import { type Notebook, readNotebook } from "../../src/domain/notebook/notebook.ts"
import { code, markdown, stream } from "./support.ts"

const piece = fc.constantFrom("a", " ", "\\", '"', "é", "😀", "\t", "\0", "\u2028", "[cell 1: code]", "[cell]", "out> ")
const line = fc.array(piece, { maxLength: 3 }).map((pieces) => pieces.join(""))
const lines = fc.array(line, { maxLength: 4 })
const type = fc.constantFrom("code", "markdown", "raw")
const stored = fc.record({ type, lines, ran: fc.boolean() })
const step = fc.record({ does: fc.constantFrom("keep", "source", "type", "remove", "add"), type, lines })
const layout = fc.record({
  indent: fc.constantFrom("", " ", "  ", "\t"),
  newline: fc.constantFrom("\n", "\r\n"),
  bom: fc.constantFrom("", "\ufeff"),
  ascii: fc.boolean(),
  lists: fc.boolean(),
  minor: fc.constantFrom(0, 4, 5),
})
const cases = fc.record({ layout, cells: fc.array(fc.tuple(stored, step), { minLength: 1, maxLength: 5 }) })
type Case = typeof cases extends fc.Arbitrary<infer T> ? T : never

type Model = Case["cells"][0][0] & { id: string; number: number | undefined }

/** The judge: a writer that knows nothing of offsets, and writes the whole file in one layout. */
const write = ({ indent, newline, bom, ascii, lists, minor }: Case["layout"], cells: Model[]) => {
  const values = cells.map(({ type, lines, ran, id }) => {
    const text = lines.join("\n")
    const source = lists ? (text.match(/[^\n]*\n|[^\n]+/g) ?? []) : text
    const cell = type === "code" ? code(source, ran ? [stream("ran\n")] : []) : markdown(source, { cell_type: type })
    return Object.fromEntries(Object.entries({ ...cell, id: minor < 5 ? undefined : id }).sort())
  })
  const json = JSON.stringify(
    { cells: values, metadata: { by: "é" }, nbformat: 4, nbformat_minor: minor },
    null,
    indent,
  )
  const spell = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`
  return bom + (ascii ? json.replace(/[\u0080-\uffff]/g, spell) : json).replaceAll("\n", newline)
}

const run = ({ layout, cells }: Case) => {
  const before = cells.map(([cell], index) => ({ ...cell, id: `id${index}`, number: index + 1 }))
  const after = before.flatMap((cell, index): Model[] => {
    const { does, type, lines } = cells[index]![1]
    if (does === "source") return [{ ...cell, lines }]
    if (does === "type") return [{ ...cell, type, ran: cell.ran && cell.type === "code" }]
    if (does === "add") return [{ type, lines, ran: false, id: "new", number: undefined }, cell]
    return does === "keep" ? [cell] : []
  })
  const notebook = readNotebook(Buffer.from(write(layout, before))) as Notebook
  const oldText = notebook.cells.map(showCell).join("")
  const outputs = ({ type, ran }: Model) => (ran && type === "code" ? ["out> ran"] : [])
  // The blank line makes the strings differ even where no cell does.
  const newText = `\n${after.map((cell) => showCell({ ...cell, outputs: outputs(cell) })).join("")}`
  const edits = [{ oldText, newText, all: false }]
  const edited = editNotebook(notebook, { path: "n", edits, creates: false, numbered: false })
  if ("refusal" in edited) throw new Error(edited.refusal)
  return { ...edited, expected: write(layout, after) }
}

test("any change to cells gives the bytes of a writer with the file's layout, and a diff that applies", () => {
  const property = fc.property(cases, (given) => {
    const { content, expected, before, after, changed } = run(given)
    expect(String(content).replace(/"[\da-f]{8}"/g, '"new"')).toBe(expected)
    const diff = unifiedDiff("n", before as Buffer, { bytes: after as Buffer, changed }, Budget.unlimited)
    expect(applyPatch(String(before), diff)).toBe(String(after))
  })
  fc.assert(property, { seed: 15, numRuns: process.env.TEST_THOROUGH ? 3000 : 300 })
})

const VALIDATE = `
import json, sys, warnings, nbformat
warnings.simplefilter("error")
notebooks = [json.loads(text.lstrip("\\ufeff")) for text in json.load(sys.stdin.buffer)]
for notebook in notebooks: nbformat.validate(notebook)
print(len(notebooks))`

/** CI installs Debian's package, which is for the system's Python. */
const PYTHON = "/usr/bin/python3"
const hasNbformat = process.env.TEST_PROGRAMS || spawnSync(PYTHON, ["-c", "import nbformat"]).status === 0

test.runIf(hasNbformat)("Python's nbformat takes every result", () => {
  const input = JSON.stringify(fc.sample(cases, { seed: 16, numRuns: 150 }).map((given) => String(run(given).content)))
  expect(execFileSync(PYTHON, ["-c", VALIDATE], { input, encoding: "utf8" })).toBe("150\n")
})
