import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"
import * as TestContext from "effect/TestContext"
import { expect, it } from "vitest"
import { makeOwnerKeys } from "../../src/plane/tools/keys.ts"
import { eventually } from "../support/server.ts"
import { embedPlane } from "./support.ts"
import { agent, scripted } from "./upstream-support.ts"

it("repeats a keyed call that may have run only to a sidecar, which knows the key", async () => {
  const [shop, sidecar] = [await scripted(["refund"]), await scripted()]
  const plane = await embedPlane({
    plane: {
      workspaces: [{ name: "main", url: sidecar.url }],
      connections: [{ name: "shop", url: shop.url, tools: { refund: "allow" } }],
    },
  })
  const { call } = await plane.mint(["workspace", "connectors"])
  const key = (value: string) => ({ headers: { "idempotency-key": value } })
  const refund = async (id: string) => (await call("connectors__execute", { slug: "shop.refund" }, key(id))).json
  const echo = async () => (await call("echo", {}, key("echo"))).json

  shop.onCall = sidecar.onCall = (response) => response.destroy()
  const lost = await refund("lost")
  for (const failure of [lost, await echo()]) expect(failure).toMatchObject({ code: "upstream_lost", transient: true })
  shop.onCall = (response) => response.writeHead(401).end()
  expect((await refund("refused")).code).toBe("upstream_unauthorized")

  shop.onCall = sidecar.onCall = shop.echo
  expect([await refund("lost"), shop.calls.length]).toEqual([lost, 2])
  expect([await refund("refused"), await echo()]).toEqual([{}, {}])
  expect(sidecar.calls[1]!.params._meta).toEqual(sidecar.calls[0]!.params._meta)
})

it("audits how a keyed call ended after its caller left", async () => {
  const shop = await scripted(["refund"])
  const plane = await embedPlane({
    plane: { connections: [{ name: "shop", url: shop.url, tools: { refund: "allow" } }] },
  })
  const { call } = await plane.mint(["connectors"])
  const received = new Promise<() => void>((resolve) => {
    shop.onCall = (...given) => resolve(() => shop.echo(...given))
  })
  const leave = new AbortController()
  const options = { headers: { "idempotency-key": "k" }, signal: leave.signal }
  call("connectors__execute", { slug: "shop.refund" }, options).catch(() => {})
  const lastIs = (outcome: string) =>
    eventually(async () =>
      expect((await plane.admin("GET", "/admin/audit")).body.events[0]).toMatchObject({
        subject: "shop.refund",
        outcome,
      }),
    )
  const finish = await received
  leave.abort()
  await lastIs("cancelled")
  finish()
  await lastIs("ok")
})

const withKeys = (test) =>
  Effect.gen(function* () {
    const runs: string[] = []
    const gate = yield* Deferred.make<void>()
    const keysOf = yield* makeOwnerKeys({ minutes: 60, keys: 2, resultBytes: 1000, running: 1 })
    const run = ({ name, idempotencyKey }) =>
      Effect.sync(() => runs.push(`${idempotencyKey}`)).pipe(
        Effect.zipRight(name === "slow" ? gate : Effect.void),
        Effect.as({ content: [] }),
      )
    const call = (owner, idempotencyKey, name = "quick") =>
      keysOf(agent(owner, { owner }))({ name, args: {}, idempotencyKey }, run)
    yield* Effect.gen(() => test({ runs, gate, call }))
  }).pipe(Effect.scoped, Effect.provide(TestContext.TestContext), Effect.runPromise)

it("lets no owner evict or crowd out another's keys", () =>
  withKeys(function* ({ runs, call }) {
    yield* call("quiet", "kept")
    for (const key of ["a", "b", "c"]) yield* call("busy", key)
    yield* Effect.fork(call("busy", "d", "slow"))
    yield* TestClock.adjust(1)
    expect(yield* Effect.flip(call("busy", "e"))).toMatchObject({ reason: "tooManyRunning" })
    for (const key of ["kept", "new"]) yield* call("quiet", key)
    expect(runs).toEqual(["kept", "a", "b", "c", "d", "new"])
  }))

it("keeps a key for an hour after its call ends, however long ago the caller left", () =>
  withKeys(function* ({ runs, gate, call }) {
    const caller = yield* Effect.fork(call("o", "k", "slow"))
    yield* TestClock.adjust(1)
    yield* Fiber.interrupt(caller)
    yield* TestClock.adjust("90 minutes")
    yield* Deferred.succeed(gate, undefined)
    yield* TestClock.adjust("59 minutes")
    yield* call("o", "k", "slow")
    expect(runs).toEqual(["k"])
    yield* TestClock.adjust("61 minutes")
    yield* call("o", "k", "slow")
    expect(runs).toEqual(["k", "k"])
  }))
