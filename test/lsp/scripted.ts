/** Starts the sidecar with the scripted language server. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"
import { onTestFinished, vi } from "vitest"
import { makeHarness, writeFiles } from "../../src/testing/harness.ts"
import { sidecar } from "../support/sidecar.ts"

const program = fileURLToPath(new URL("scripted-server.mjs", import.meta.url))
/** In seconds. */
export const TIMEOUT = 40

export const eventually = (check: () => void) => vi.waitFor(check, { timeout: 20_000, interval: 10 })

export const temporary = () => {
  const folder = mkdtempSync(join(tmpdir(), "bezalel-lsp-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

const isAlive = (pid: number) => {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

export const script = (...faults: string[]) => {
  const path = join(temporary(), "log")
  writeFileSync(path, "")
  const log = () => readFileSync(path, "utf8")
  const pids = () => [...log().matchAll(/^pid (\d+)/gm)].map((match) => Number(match[1]))
  const server = {
    name: "script",
    command: process.execPath,
    args: [program, ...faults],
    env: [`SCRIPT_LOG=${path}`],
    extensions: [".x"],
    root_markers: ["root"],
    settings: { a: { b: 7 } },
  }
  return { lsp: [server], log, pids, alive: () => pids().filter(isAlive) }
}

const optionsFor = (server: ReturnType<typeof script>, files: object, settings: object) => ({
  files: { "a.x": "ok\n", ...files },
  // Node starts faster without the machine's variables, such as those for extra certificates.
  settings: { lsp: server.lsp, env: { PATH: process.env.PATH! }, lspTimeout: TIMEOUT, ...settings },
})

export const start = async (faults: string[], files = {}, settings = {}) => {
  const server = script(...faults)
  return { ...server, ...(await sidecar(optionsFor(server, files, settings))) }
}

/** As `start`, for `it.scoped`: a call's time runs out only when the test moves the clock. */
export const startOnTestClock = (faults: string[], files = {}) => {
  const server = script(...faults)
  return Effect.map(makeHarness(optionsFor(server, files, {})), (harness) => ({
    ...server,
    ...harness,
    write: (more: Record<string, string>) => writeFiles(harness.workdir, more),
  }))
}

export const waitUntil = (check: () => void) => Effect.promise(() => eventually(check))

/** Lets the call's time run out as soon as `isStuck` passes. */
export const timingOut = <A>(call: Effect.Effect<A>, isStuck: () => void) =>
  Effect.gen(function* () {
    const fiber = yield* Effect.fork(call)
    yield* waitUntil(isStuck)
    yield* TestClock.adjust(TIMEOUT * 1000)
    return yield* Fiber.join(fiber)
  })
