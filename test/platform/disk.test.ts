/** The tools obey a FileSystem whose methods are replaced. */
import { mkdirSync, readdirSync, symlinkSync } from "node:fs"
import { SystemError } from "@effect/platform/Error"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import { patchedFileSystem } from "../../src/testing/file-system.ts"
import { mockHttp } from "../../src/testing/web.ts"
import { sidecar } from "../support/sidecar.ts"

const refuse = () =>
  Effect.fail(new SystemError({ module: "FileSystem", method: "test", reason: "Unknown", description: "mock says no" }))

const patched = (files, patch: Parameters<typeof patchedFileSystem>[0]) =>
  sidecar({ files, layers: { fileSystem: patchedFileSystem(patch), http: mockHttp(() => "page") } })

const namesIn = (dir: string) => readdirSync(dir, { recursive: true }).sort()

test("with every method failing, every file, search and download tool fails and changes nothing", async () => {
  const s = await patched({ a: "1\n" }, (real) => Object.fromEntries(Object.keys(real).map((name) => [name, refuse])))
  mkdirSync(s.at("empty"))
  const edit = { old_string: "1", new_string: "2" }
  const calls = [
    ["view", { file_path: "a" }],
    ["write", { file_path: "b", content: "2" }],
    ["edit", { file_path: "a", ...edit }],
    ["multiedit", { file_path: "a", edits: [edit] }],
    ["apply_patch", { patch: "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n" }],
    ["delete", { file_path: "a" }],
    ["delete", { file_path: "empty" }],
    ["download", { url: "http://mock.test/", file_path: "c" }],
    ["ls", {}],
    ["glob", { pattern: "*" }],
    ["grep", { pattern: "1" }],
    ["grep", { pattern: "1", path: "a" }],
  ] as const
  for (const [name, args] of calls) expect(await s.fails(name, args), name).toContain("mock says no")
  expect([namesIn(s.dir), s.read("a")]).toEqual([["a", "empty"], "1\n"])
})

test("with only remove failing, nothing is deleted, not even an empty folder", async () => {
  const s = await patched({ a: "1" }, () => ({ remove: refuse }))
  mkdirSync(s.at("empty"))
  for (const file_path of ["a", "empty"]) expect(await s.fails("delete", { file_path })).toContain("mock says no")
  expect(await s.ok("ls")).toBe("./\n  empty/\n  a")
})

test("a file that the mock invents is listed and shown", async () => {
  const isInvented = (path: string) => path.endsWith("/invented")
  const s = await patched({ real: "12345" }, (real) => ({
    readDirectory: (path) => Effect.map(real.readDirectory(path), (names) => [...names, "invented"]),
    stat: (path) => real.stat(path.replace(/invented$/, "real")),
    readFile: (path) => (isInvented(path) ? Effect.succeed(Buffer.from("hello")) : real.readFile(path)),
  }))
  expect(await s.ok("ls")).toBe("./\n  invented\n  real")
  expect(await s.ok("view", { file_path: "invented" })).toMatch(/^1\|hello/)
})

test("ls follows the ignore file that the mock gives", async () => {
  const s = await patched({ ".gitignore": "a", a: "", b: "" }, () => ({
    readFile: () => Effect.succeed(Buffer.from("b")),
  }))
  expect(await s.ok("ls")).toBe("./\n  .gitignore\n  a")
})

test("a folder that the mock will not list is unreadable", async () => {
  const s = await patched({ ".gitignore": "out", "out/a": "x", "src/b": "x" }, (real) => ({
    readDirectory: (path) => (/\/(out|src)$/.test(path) ? refuse() : real.readDirectory(path)),
  }))
  expect(await s.ok("ls")).toContain("src/ (unreadable)")
  expect(await s.ok("glob", { pattern: "out/*" })).toContain("[Skipped 1 unreadable path (out/): mock says no]")
})

test("another FileSystem layer gives the answers of the live one", async () => {
  const files = { "d/a": "x\n", bin: Buffer.concat([Buffer.alloc(200), Buffer.from("\nx\n")]) }
  const wrapped = patchedFileSystem((real) =>
    Object.fromEntries(Object.keys(real).map((name) => [name, (...args) => real[name](...args)])),
  )
  for (const fileSystem of [wrapped, NodeFileSystem.layer]) {
    const s = await sidecar({ files, layers: { fileSystem } })
    symlinkSync("gone", s.at("link"))
    expect(await s.ok("ls")).toBe("./\n  d/\n    a\n  bin\n  link@")
    await s.ok("edit", { file_path: "d/a", old_string: "x", new_string: "xy" })
    expect(await s.ok("grep", { pattern: "x" })).toBe("d/a:1:xy")
    expect(await s.fails("delete", { file_path: "d" })).toMatch(/not empty/)
    for (const file_path of ["link", "d/a", "d"]) await s.ok("delete", { file_path })
    expect(namesIn(s.dir)).toEqual(["bin"])
  }
})
