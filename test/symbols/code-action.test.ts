/** What is done with a server's code actions. A scripted server offers whatever the test needs. */
import { existsSync } from "node:fs"
import { pathToFileURL } from "node:url"
import * as Either from "effect/Either"
import { expect, it } from "vitest"
import { selectedRange } from "../../src/domain/symbols/selection.ts"
import { script, start, temporary } from "../lsp/scripted.ts"

const range = (from: number, to: number) => ({ start: { line: 0, character: from }, end: { line: 0, character: to } })

/** The name makes it count as clangd, whose `clangd.applyTweak` only sends edits. */
const offering = async () => {
  const server = script("acts")
  const s = await start([], { "a.x": "one\n", "b.x": "two\n" }, { lsp: [{ ...server.lsp[0], name: "clangd" }] })
  const uri = (path: string) => pathToFileURL(path.startsWith("/") ? path : s.at(path)).href
  const write = (path: string, newText: string, at = range(0, 3)) => ({
    textDocument: { uri: uri(path), version: null },
    edits: [{ range: at, newText }],
  })
  const offer = (...actions: object[]) => s.write({ "actions.txt": JSON.stringify(actions) })
  return { ...s, log: server.log, uri, edit: write, offer, both: () => s.read("a.x") + s.read("b.x") }
}
const steps = (...documentChanges: object[]) => ({ documentChanges })
const on = (action?: string) => ({ file_path: "a.x", action })

it("resolves an action, makes, moves and removes files with it, and reports new errors", async () => {
  const s = await offering()
  s.write({ "old.x": "" })
  const data = steps(
    { kind: "create", uri: s.uri("new/c.x") },
    s.edit("new/c.x", "made", range(0, 0)),
    { kind: "rename", oldUri: s.uri("b.x"), newUri: s.uri("d.x") },
    s.edit("d.x", "moved"),
    s.edit("a.x", "BAD"),
    { kind: "delete", uri: s.uri("old.x") },
  )
  s.offer({ title: "All", data })
  expect(await s.ok("lsp_code_action", on("All"))).toMatch(/\+BAD.*Applied "All"\.\nErrors in a\.x\n.*bad word/s)
  expect([s.read("new/c.x"), s.read("d.x"), s.read("a.x")]).toEqual(["made", "moved\n", "BAD\n"])
  expect(["b.x", "old.x"].filter((name) => existsSync(s.at(name)))).toEqual([])
})

it("changes nothing if any part is refused, and runs no unknown command", async () => {
  const s = await offering()
  const good = s.edit("a.x", "new")
  const command = (name: string, ...edits: object[]) => ({ title: "", command: name, arguments: edits })
  const cases: Array<[object, string]> = [
    [{ edit: steps(good, { kind: "create", uri: s.uri(`${temporary()}/c.x`) }) }, "outside the workspace"],
    [{ edit: steps(good, { kind: "create", uri: s.uri("b.x") }) }, "b.x exists"],
    [{ edit: steps(good, s.edit("b.x", "x"), s.edit("b.x", "y", range(1, 2))) }, "do not fit"],
    [{ command: command("clangd.applyTweak", steps(good), steps(s.edit("b.x", "x"))) }, "several steps"],
    [{ command: command("install", steps(good)) }, "runs the command install"],
    [{ edit: steps(good), command: command("install") }, "runs the command install"],
    [{ edit: steps(good), disabled: { reason: "no" } }, "nor any other action"],
  ]
  for (const [action, reason] of cases) {
    s.offer({ title: "Fix", ...action })
    expect(await s.fails("lsp_code_action", on("Fix"))).toContain(reason)
    expect(s.both()).toBe("one\ntwo\n")
  }
  expect(s.log()).not.toContain("command install")
})

it("never picks among actions that are alike", async () => {
  const s = await offering()
  const fix = (text: string) => ({ title: "Fix", kind: "quickfix", edit: steps(s.edit("a.x", text)) })
  s.offer(fix("1"), fix("1"), fix("2"), { title: "Build", command: "build" })
  expect(await s.ok("lsp_code_action", on())).toMatch(/^Fix \[quickfix\]\n\[1 action\(s\); 1 more/)
  for (const action of ["Fix", "quickfix"]) expect(await s.fails("lsp_code_action", on(action))).toContain("\nFix #2")
  await s.ok("lsp_code_action", on("Fix #2"))
  expect(await s.ok("lsp_code_action", on("Fix #2"))).toContain("has no edits")
  expect(s.both()).toBe("2\ntwo\n")

  const edit = steps(s.edit("a.x", "3"))
  s.offer({ title: "Same", edit }, { title: "Same", data: edit })
  await s.ok("lsp_code_action", on("Same"))
  expect(s.both()).toBe("3\ntwo\n")
})

it("says that a server lacks the capability", async () => {
  const s = await start([], { "a.x": "area\n" })
  const lacks = "does not have that capability"
  expect(await s.fails("lsp_code_action", on())).toContain(lacks)
  expect(await s.fails("lsp_move", { path: "a.x", new_path: "b.x" })).toContain(lacks)
  expect(await s.fails("lsp_references", { symbol: "area", implementations: true })).toContain(lacks)
})

it("selects lines without their indentation, or text that is there once", () => {
  const select = (wanted: object) => Either.merge(selectedRange("  a + b \r\nb\r\n", wanted))
  expect(select({ line: 1 })).toEqual(range(2, 7))
  expect(select({ line: 1, text: "b" })).toEqual(range(6, 7))
  expect(select({ text: "b \nb" })).toEqual({ start: { line: 0, character: 6 }, end: { line: 1, character: 1 } })
  expect(select({ text: "b" })).toContain("lines 1, 2")
  expect(select({ line: 2, text: "a" })).toContain("not in those lines")
  expect(select({ line: 9 })).toContain("only 3 lines")
})
