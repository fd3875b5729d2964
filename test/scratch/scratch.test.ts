import { existsSync, readdirSync } from "node:fs"
import { dirname } from "node:path"
import { SystemError } from "@effect/platform/Error"
import { it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as TestClock from "effect/TestClock"
import { expect } from "vitest"
import { makeScratchLayer } from "../../src/layers/scratch/index.ts"
import { FileSystemLive } from "../../src/platform/file-system.ts"
import { Scratch } from "../../src/services/scratch.ts"
import { patchedFileSystem } from "../../src/testing/file-system.ts"
import { mockHttp } from "../../src/testing/web.ts"
import { eventually } from "../support/server.ts"
import { sidecar } from "../support/sidecar.ts"

it.scoped("saved files give way to newer ones, and expire", () =>
  Effect.gen(function* () {
    const { save } = yield* Scratch
    const paths = [yield* save("a", "x".repeat(60)), yield* save("b", "x".repeat(30))]
    yield* TestClock.adjust("1 hour")
    paths.push(yield* save("c", "x".repeat(30)))
    yield* Effect.promise(() => eventually(() => expect(paths.map(existsSync)).toEqual([false, true, true])))
    yield* TestClock.adjust("7 hours")
    yield* Effect.promise(() => eventually(() => expect(paths.map(existsSync)).toEqual([false, false, true])))
    expect((yield* Effect.flip(save("d", "x".repeat(101)))).message).toMatch(/budget/)
  }).pipe(Effect.provide(Layer.provide(makeScratchLayer({ bytes: 100, hours: 8 }), FileSystemLive))),
)

it("web_fetch saves through FileSystem, and leaves no half file when the disk is full", async () => {
  let saved = ""
  const full = new SystemError({
    module: "FileSystem",
    method: "writeFile",
    reason: "Unknown",
    description: "disk full",
  })
  const fileSystem = patchedFileSystem((real) => ({
    writeFile: (path, bytes) => {
      saved = path
      return Effect.zipRight(real.writeFile(path, bytes.subarray(0, 10)), full)
    },
  }))
  const s = await sidecar({
    settings: { maxOutput: 500 },
    layers: { fileSystem, http: mockHttp(() => "a".repeat(900)) },
  })
  expect(await s.fails("web_fetch", { url: "http://site.test/" })).toContain("temporary folder: disk full")
  expect(readdirSync(dirname(saved)).filter((name) => name.includes("page"))).toEqual([])
})
