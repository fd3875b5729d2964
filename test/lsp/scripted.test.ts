import { readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { it as effectIt } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"
import { expect, it } from "vitest"
import { sidecar } from "../support/sidecar.ts"
import { eventually, start, startOnTestClock, TIMEOUT, temporary, timingOut, waitUntil } from "./scripted.ts"

const file = { file_path: "a.x" }

const PUSHING = [[["pushes"]], [["pushes", "unversioned"]]]

it.each([[[]], ...PUSHING])("follows changes and leaves hints out (%j)", async (faults) => {
  const s = await start(faults)
  for (let i = 0; i < (faults.length > 0 ? 1 : 10); i++) {
    s.write({ "a.x": "HINT\n BAD\n" })
    expect(await s.ok("lsp_diagnostics", file)).toMatch(/^a\.x\n {2}2:2 error: bad word \(script\)\n\[1 diagnostic/)
    s.write({ "a.x": "HINT\n BED\n" })
    expect(await s.ok("lsp_diagnostics", file)).toBe("No problems found in a.x.")
  }
  expect(s.pids()).toHaveLength(1)
})

it("waits for the last push of a server that pushes in stages", async () => {
  const files = Object.fromEntries(Array.from({ length: 20 }, (_, i) => [`f${i}.x`, "BAD\n"]))
  const s = await start(["pushes", "staged"], files)
  expect(await s.ok("lsp_diagnostics")).toContain("[20 diagnostic(s) across 20 file(s); 21 file(s) checked]")
  expect(await s.ok("write", { ...file, content: "BAD\n" })).not.toContain("No errors")
  expect(await s.ok("lsp_diagnostics", file)).toContain("1:1 error")
})

it.each(PUSHING)("never takes a stale push for the answer (%j)", async (faults) => {
  const s = await start(faults, { "a.x": "SLOW\n" })
  const first = Effect.runFork(s.harness.call("lsp_diagnostics", file))
  await eventually(() => expect(s.log()).toContain("text SLOW"))
  await Effect.runPromise(Fiber.interrupt(first))
  s.write({ "a.x": "BAD\n" })
  expect(await s.ok("lsp_diagnostics", file)).toContain("1:1 error")
})

effectIt.scoped.each([
  ["hangs", /^pid/],
  ["loading", /^(?=.*text ok)(?=.*answers)/s],
] as const)("does not call a file clean when the server %s", ([fault, stuck]) =>
  Effect.gen(function* () {
    const s = yield* startOnTestClock([fault])
    const text = yield* timingOut(s.fails("lsp_diagnostics", file), () => expect(s.log()).toMatch(stuck))
    expect(text).toContain(`no answer within ${TIMEOUT} s`)
  }),
)

effectIt.scoped("labels references from a loading server partial, and refuses a rename", () =>
  Effect.gen(function* () {
    const s = yield* startOnTestClock(["loading"], { "a.x": "area\n" })
    const references = yield* Effect.fork(s.ok("lsp_references", { symbol: "area" }))
    const rename = yield* Effect.fork(s.fails("lsp_rename", { symbol: "area", new_name: "size" }))
    yield* waitUntil(() => expect(s.log()).toContain("answers"))
    yield* TestClock.adjust(TIMEOUT * 750)
    // From here on, each question waits a millisecond for the server.
    const tick = Effect.zipRight(
      TestClock.adjust(1),
      Effect.promise(() => sleep(5)),
    )
    yield* Effect.fork(Effect.forever(tick))
    expect(yield* Fiber.join(references)).toMatch(/a\.x:1:1 area\n\[Partial: script is still loading/)
    expect(yield* Fiber.join(rename)).toMatch(/may be missing: script is still loading/)
    expect(readFileSync(join(s.workdir, "a.x"), "utf8")).toBe("area\n")
  }),
)

effectIt.scoped("names the files that it did not reach", () =>
  Effect.gen(function* () {
    const s = yield* startOnTestClock([])
    yield* s.ok("lsp_diagnostics")
    s.write({ "z.x": "SLOW\n" })
    const text = yield* timingOut(s.ok("lsp_diagnostics"), () => expect(s.log()).toContain("stalled"))
    expect(text).toContain("1 file(s) not checked (z.x)")
    expect(text).not.toContain("No problems")
  }),
)

it("checks an unchanged project from memory, and pages the answer", async () => {
  const files = Object.fromEntries(Array.from({ length: 70 }, (_, i) => [`f${i}.x`, "BAD\n"]))
  const s = await start([], files, { maxOutput: 1000 })
  const seen = new Set<string>()
  for (let offset: string | undefined = "0"; offset; ) {
    const text: string = await s.ok("lsp_diagnostics", { offset })
    expect(text).toMatch(/\[70 diagnostic\(s\) across 70 file\(s\); 71 file\(s\) checked\]$/)
    for (const name of text.match(/f\d+\.x/g)!) seen.add(name)
    offset = /offset=(\d+)/.exec(text)?.[1]
  }
  expect(seen.size).toBe(70)
  expect(s.log().match(/^text/gm)).toHaveLength(71)
})

it("quotes the stderr of a server that fails, and starts it again", async () => {
  expect(await (await start(["dies"])).fails("lsp_diagnostics", file)).toMatch(/code 3.*out of cheese/s)
  expect(await (await start(["garbage"])).fails("lsp_diagnostics", file)).toContain("does not speak the protocol")
  const s = await start([], { "a.x": "CRASH\n" })
  expect(await s.fails("lsp_diagnostics", file)).toContain("out of cheese")
  s.write({ "a.x": "BAD\n" })
  expect(await s.ok("lsp_diagnostics", file)).toContain("1:1 error")
  process.kill(s.alive()[0]!, "SIGKILL")
  expect(await s.ok("lsp_diagnostics", file)).toContain("1:1 error")
})

it("says why a server could not be started", async () => {
  const program = join(temporary(), "server")
  const s = await sidecar({
    files: { "a.x": "" },
    settings: { lsp: [{ name: "s", command: program, extensions: ["x"] }] },
  })
  expect(await s.fails("lsp_diagnostics", file)).toMatch(/could not start: the command .* was not found/)
  writeFileSync(program, "#!/no/such/interpreter\n", { mode: 0o755 })
  expect(await s.fails("lsp_diagnostics", file)).toMatch(/could not start: .*ENOENT/)
})

it("answers the server's requests, and gives it the environment of the settings", async () => {
  const s = await start([], {}, { env: { INHERITED: "yes" } })
  await s.ok("lsp_diagnostics", file)
  await eventually(() => expect(s.log()).toContain('answers [7,-32601,"yes"]'))
})

it("keeps one process for each root through parallel and cancelled first calls", async () => {
  const s = await start([], { "p/root": "", "p/deep/b.x": "BAD\n" })
  const cancelled = Effect.runFork(s.harness.call("lsp_diagnostics", file))
  await eventually(() => expect(s.pids()).toHaveLength(1))
  await Effect.runPromise(Fiber.interrupt(cancelled))
  await Promise.all(Array.from({ length: 10 }, () => s.ok("lsp_diagnostics")))
  expect(s.pids()).toHaveLength(2)
  await s.close()
  expect(s.alive()).toEqual([])
  expect(s.log().match(/^exit/gm)).toHaveLength(2)
})

it("leaves no process or descriptor after ten restarts, each with ten parallel first calls", async () => {
  const s = await start([], { "p/root": "", "p/b.x": "" })
  expect(await s.ok("lsp_restart", { name: "script" })).toContain("will start on next use")
  expect(await s.fails("lsp_restart", { name: "other" })).toContain("no language server named")
  await s.ok("lsp_diagnostics")
  const descriptors = readdirSync("/dev/fd").length
  for (let i = 0; i < 10; i++) {
    expect(await s.ok("lsp_restart")).toMatch(/^Restarted .*script/)
    const paths = Array.from({ length: 10 }, (_, call) => (call % 2 ? "a.x" : "p/b.x"))
    await Promise.all(paths.map((file_path) => s.ok("lsp_diagnostics", { file_path })))
  }
  expect(s.pids()).toHaveLength(22)
  expect(s.alive()).toHaveLength(2)
  expect(readdirSync("/dev/fd").length).toBeLessThanOrEqual(descriptors)
})

it("kills a server that will not stop", async () => {
  const s = await start(["stubborn"])
  await s.ok("lsp_diagnostics", file)
  await s.close()
  await eventually(() => expect(s.alive()).toEqual([]))
})

effectIt.scoped("stops a server after ten idle minutes", () =>
  Effect.gen(function* () {
    const { ok, alive, pids } = yield* startOnTestClock([])
    for (let i = 0; i < 2; i++) {
      yield* ok("lsp_diagnostics", file)
      yield* TestClock.adjust("9 minutes")
    }
    expect(pids()).toHaveLength(1)
    yield* TestClock.adjust("1 minute")
    yield* waitUntil(() => expect(alive()).toEqual([]))
    yield* ok("lsp_diagnostics", file)
    expect(alive()).toHaveLength(1)
  }),
)

it("names the cause of bad input", async () => {
  const s = await start(["incapable"], { "b.txt": "", "a.x": "area\n" })
  expect(await s.fails("lsp_diagnostics", { file_path: "gone.x" })).toContain("not found")
  expect(await s.fails("lsp_diagnostics", { file_path: "b.txt" })).toContain("no language server handles b.txt")
  expect(await s.fails("lsp_references", { symbol: " " })).toContain("symbol is required")
  expect(await s.fails("lsp_references", { symbol: "area" })).toContain("does not have that capability")
})

it("uses no old tsc, and nothing from PATH when read-only", async () => {
  const bin = temporary()
  writeFileSync(join(bin, "tsc"), "#!/bin/sh\necho Version 5.9.2\n", { mode: 0o755 })
  const old = await sidecar({ settings: { env: { PATH: bin } } })
  expect(await old.fails("lsp_diagnostics")).toContain("no language servers")
  writeFileSync(join(bin, "gopls"), "#!/bin/sh\n", { mode: 0o755 })
  expect(await old.ok("lsp_restart", { name: "gopls" })).toContain("will start on next use")
  const readOnly = await sidecar({ settings: { env: { PATH: bin }, readOnly: true } })
  expect(await readOnly.fails("lsp_diagnostics")).toContain("no language servers")
})

it("reports errors after each kind of change, but starts no server for it", async () => {
  const s = await start([], { "p/root": "" })
  expect(await s.ok("write", { ...file, content: "BAD\n" })).not.toMatch(/error|pending/i)
  expect(s.pids()).toEqual([])
  await s.ok("lsp_diagnostics", file)
  expect(await s.ok("write", { file_path: "p/b.x", content: "BAD\n" })).not.toMatch(/error|pending/i)
  // On a loaded machine, any of them may be pending.
  const reports = (name: string) => new RegExp(`Errors in ${name}\n {2}1:1 error: bad word|pending for ${name}`)
  const fix = { old_string: "BAD", new_string: "ok" }
  expect(await s.ok("edit", { ...file, ...fix })).toMatch(/\[(No errors in|Diagnostics pending for) a\.x/)
  expect(await s.ok("write", { ...file, content: "BAD 1\n" })).toMatch(reports("a.x"))
  expect(await s.ok("multiedit", { ...file, edits: [{ old_string: "1", new_string: "2" }] })).toMatch(reports("a.x"))
  const patch = "*** Begin Patch\n*** Update File: a.x\n*** Move to: c.x\n@@\n-BAD 2\n+BAD 3\n*** End Patch\n"
  expect(await s.ok("apply_patch", { patch })).toMatch(reports("c.x"))
  expect(await s.ok("delete", { file_path: "c.x" })).not.toMatch(/error|pending/i)
  expect(s.pids()).toHaveLength(1)
})

it.each(["SLOW", "CRASH"])("keeps the change and says pending when the server is %s", async (word) => {
  const s = await start([])
  await s.ok("lsp_diagnostics", file)
  expect(await s.ok("write", { ...file, content: word })).toContain("[Diagnostics pending for a.x")
  expect(s.read("a.x")).toBe(word)
  expect(s.pids()).toHaveLength(1)
})

effectIt.scoped("shows the errors nearest to a change among hundreds", () =>
  Effect.gen(function* () {
    const files = { "a.x": Array.from({ length: 500 }, (_, i) => `BAD <${i + 1}>\n`).join("") }
    const { ok } = yield* startOnTestClock([], files)
    yield* ok("lsp_diagnostics", file)
    const text = yield* ok("edit", { ...file, old_string: "<300>", new_string: "<>" })
    expect(text).toMatch(/Errors in a\.x\n {2}300:1 .*\n {2}299:1 .*\n {2}301:1 /)
    expect(text).toContain("[490 errors not shown")
  }),
)
