import { once } from "node:events"
import http from "node:http"
import * as Effect from "effect/Effect"
import { expect, it, onTestFinished } from "vitest"
import { BODY_LIMITS, makeBodyReader } from "../../src/mcp/body.ts"
import { listen, sendJson } from "../../src/mcp/http-server.ts"
import { untilTestEnds } from "../support/scope.ts"
import { eventually } from "../support/server.ts"

const MIB = 2 ** 20
const BYTES = Buffer.alloc(12 * MIB)

/** Answers with the length of the body. A turn never times out, so a test that waited for one would fail. */
const serve = async (limits = {}) => {
  const readBody = makeBodyReader({ ...BODY_LIMITS, turnMs: 3_600_000, ...limits })
  const reading = new Set<http.IncomingMessage>()
  const seen = { requests: 0, bytes: 0, mostHeld: 0 }
  const { port } = await untilTestEnds(
    listen(
      { host: "127.0.0.1", port: 0 },
      async (request, response) => {
        const body = readBody(response, 64 * MIB)
        seen.requests++
        reading.add(request)
        response.on("close", () => reading.delete(request))
        request.on("data", (chunk) => {
          seen.bytes += chunk.length
          const held = [...reading].reduce((sum, { socket }) => sum + socket.bytesRead, 0)
          seen.mostHeld = Math.max(seen.mostHeld, held)
        })
        sendJson(response, 200, (await body)!.length)
      },
      Effect.void,
    ),
  )
  /** Declares 12 MiB, or no length, and sends `size` of them. */
  const upload = (size: number, headers: object = { "content-length": BYTES.length }) => {
    const request = http.request({ host: "127.0.0.1", port, method: "POST", headers, agent: false })
    onTestFinished(() => void request.destroy())
    request.on("error", () => {}).write(BYTES.subarray(0, size))
    if (size === BYTES.length) request.end()
    const answer = once(request, "response").then(
      async ([response]) => `${response.statusCode} ${await response.toArray()}`,
      () => "closed",
    )
    return { request, answer }
  }
  return { seen, upload }
}

const GOOD = `200 ${BYTES.length}`

it("reads a good upload past stalled ones, which may still finish", async () => {
  const { seen, upload } = await serve()
  const stalled = [1, 1, 2 * MIB, 5 * MIB].map((size) => upload(size))
  upload(5 * MIB, {})
  await eventually(() => expect(seen.requests).toBe(5))
  expect(await upload(BYTES.length).answer).toBe(GOOD)
  stalled[0]!.request.end(BYTES.subarray(1))
  expect(await stalled[0]!.answer).toBe(GOOD)
})

it.each(["stall", "trickle"])("drops uploads that %s while they hold the memory that others need", async (kind) => {
  const { seen, upload } = await serve({ heldBytes: 8 * MIB, tickMs: 25 })
  const slow = Array.from({ length: 12 }, () => upload(11 * MIB))
  const timer = setInterval(() => kind === "trickle" && slow.map(({ request }) => request.write("x")), 10)
  onTestFinished(() => clearInterval(timer))
  await eventually(() => expect(seen.requests).toBe(12))
  expect(await upload(BYTES.length).answer).toBe(GOOD)
  // A sender that is still writing may see only that its connection has closed.
  expect(await Promise.race(slow.map(({ answer }) => answer))).toMatch(
    kind === "stall" ? /^408 .*too slowly.*Nothing was run/ : /^408|closed/,
  )
  // The shared room, the one body that may pass it, and the free part of each.
  expect(seen.mostHeld).toBeLessThan((8 + 12 + 13 * 1.3) * MIB)
})

it("drops no good upload, however little room there is, and frees the room of one that is given up", async () => {
  const { seen, upload } = await serve({ heldBytes: 2 * MIB, tickMs: 3_600_000 })
  const abandoned = upload(6 * MIB)
  await eventually(() => expect(seen.bytes).toBe(6 * MIB))
  const good = Array.from({ length: 8 }, (_, i) => upload(BYTES.length, i % 2 ? {} : undefined).answer)
  await eventually(() => expect(seen.requests).toBe(9))
  abandoned.request.destroy()
  expect(await Promise.all(good)).toEqual(Array(8).fill(GOOD))
})

it("does not hand over a body whose sender left while it waited for its turn", async () => {
  const readBody = makeBodyReader({ ...BODY_LIMITS, turnMs: 3_600_000 })
  const events: string[] = []
  const handler = (request, response) => {
    request.on("end", () => events.push("whole"))
    readBody(response, 64 * MIB).then(
      () => events.push("handed over"),
      () => events.push("failed"),
    )
  }
  const { port } = await untilTestEnds(listen({ host: "127.0.0.1", port: 0 }, handler, Effect.void))
  const post = () =>
    http
      .request({ host: "127.0.0.1", port, method: "POST", agent: false })
      .on("error", () => {})
      .end(BYTES)
  const first = post()
  await eventually(() => expect(events).toEqual(["whole", "handed over"]))
  const second = post()
  await eventually(() => expect(events).toHaveLength(3))
  second.destroy()
  await eventually(() => expect(events.slice(2)).toEqual(["whole", "failed"]))
  first.destroy()
})
