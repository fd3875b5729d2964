import { Worker } from "node:worker_threads"
import { it } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import { expect, onTestFinished, vi } from "vitest"
import { makeHarness } from "../../src/testing/harness.ts"
import { mockHttp } from "../../src/testing/web.ts"

const url = "http://site.test/"

it.scoped("a worker is reused, and ended when idle or after a large page", () =>
  Effect.gen(function* () {
    const terminate = vi.spyOn(Worker.prototype, "terminate")
    onTestFinished(() => terminate.mockRestore())
    const http = mockHttp({ [url]: "<p>a", [`${url}large`]: "a ".repeat(2 ** 20) })
    const s = yield* makeHarness({ layers: { http } })
    for (let i = 0; i < 2; i++) {
      yield* s.ok("fetch", { url })
      yield* TestClock.adjust("29 seconds")
    }
    expect(terminate).not.toHaveBeenCalled()
    yield* TestClock.adjust("1 second")
    expect(terminate).toHaveBeenCalledTimes(1)
    yield* Effect.promise(() => terminate.mock.results[0]!.value)
    expect(yield* s.ok("fetch", { url })).toBe("a")
    yield* s.ok("fetch", { url: `${url}large` })
    expect(terminate).toHaveBeenCalledTimes(2)
  }),
)

it.scoped("a held page expires, and a part of a changed page says so", () =>
  Effect.gen(function* () {
    let version = 0
    const http = mockHttp(() => ({ contentType: "text/plain", body: `${version++}`.repeat(5000) }))
    const s = yield* makeHarness({ settings: { maxOutput: 500 }, layers: { http } })
    yield* s.ok("fetch", { url })
    yield* TestClock.adjust("119 seconds")
    expect(yield* s.ok("fetch", { url, offset: 500 })).toMatch(/^000/)
    yield* TestClock.adjust("2 minutes")
    expect(yield* s.ok("fetch", { url, offset: 1000 })).toMatch(/^111+\n\n\[The page has changed/)
  }),
)
