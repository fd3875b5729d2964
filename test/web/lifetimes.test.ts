import type { Worker } from "node:worker_threads"
import { it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as TestClock from "effect/TestClock"
import { expect, onTestFinished } from "vitest"
import { makeHarness } from "../../src/testing/harness.ts"
import { mockHttp } from "../../src/testing/web.ts"

const url = "http://site.test/"

/** For each worker thread that starts during the test, a wait for its end. */
const watchWorkers = () => {
  const exits: Array<Effect.Effect<unknown>> = []
  const onWorker = (worker: Worker) => {
    const exit = new Promise((resolve) => worker.once("exit", resolve))
    exits.push(Effect.promise(() => exit))
  }
  process.on("worker", onWorker)
  onTestFinished(() => void process.off("worker", onWorker))
  return exits
}

it.scoped("a worker is reused, and ended when idle, after a large page and after a failure", () =>
  Effect.gen(function* () {
    const exits = watchWorkers()
    const large = { contentType: "text/plain", body: "a ".repeat(2 ** 20) }
    const http = mockHttp({ [url]: "<p>a", [`${url}large`]: large, [`${url}deep`]: "<div>".repeat(600) })
    const s = yield* makeHarness({ layers: { http } })
    for (let i = 0; i < 3; i++) {
      yield* s.ok("fetch", { url })
      yield* TestClock.adjust("29 seconds")
    }
    expect(exits).toHaveLength(1)
    yield* TestClock.adjust("1 second")
    yield* exits[0]!
    expect(yield* s.ok("fetch", { url })).toBe("a")
    yield* s.ok("fetch", { url: `${url}large` })
    yield* exits[2]!
    yield* s.fails("fetch", { url: `${url}deep` })
    yield* exits[1]!
    expect(exits).toHaveLength(3)
  }),
)

it.scoped("only the newest 32 pages are held", () =>
  Effect.gen(function* () {
    let requests = 0
    const http = mockHttp(() => ({ contentType: "text/plain", body: `${++requests} `.repeat(500) }))
    const s = yield* makeHarness({ settings: { maxOutput: 500 }, layers: { http } })
    for (let page = 0; page < 33; page++) yield* s.ok("fetch", { url: url + page })
    yield* s.ok("fetch", { url: `${url}1`, offset: 1 })
    expect(requests).toBe(33)
    expect(yield* s.ok("fetch", { url: `${url}0`, offset: 1 })).toContain("The page has changed")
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
