import { lstatSync, mkdtempSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as TestClock from "effect/TestClock"
import * as TestContext from "effect/TestContext"
import { expect, it } from "vitest"
import { keysLayer } from "../../src/memory/layers/keys.ts"
import { Keys } from "../../src/memory/services/keys.ts"
import { launch, sandbox } from "../support/server.ts"
import { memoryProgram } from "./cli-support.ts"

const SECRET = "0123456789abcdef0123456789abcdef"
const FILE = ".bezial-data/api-keys.json"
const claims = { principal: "zoë", spaces: ["a", "b"], expiresAt: new Date(60_000).toISOString() }

const keysOf = (file: string, signingSecret?: string) =>
  Effect.runSync(Effect.provide(Keys, keysLayer({ file, signingSecret })))
const atTime = <A, E>(ms: number, effect: Effect.Effect<A, E>) =>
  Effect.runPromise(Effect.provide(Effect.zipRight(TestClock.setTime(ms), effect), TestContext.TestContext))

it("accepts both kinds of token until they expire", async () => {
  const keys = keysOf(sandbox().at("keys.json"), SECRET)
  for (const token of [(await atTime(0, keys.create(claims))).key, await atTime(0, keys.sign(claims))]) {
    expect(await atTime(59_999, keys.authenticate(token))).toEqual(claims)
    await expect(atTime(60_000, keys.authenticate(token))).rejects.toThrow("expired")
  }
})

it("refuses a signed token with any character changed, or under another secret", async () => {
  const keys = keysOf(sandbox().at("keys.json"), SECRET)
  const token = await atTime(0, keys.sign(claims))
  const changed = [...token].map((char, i) => token.slice(0, i) + (char === "A" ? "B" : "A") + token.slice(i + 1))
  const forged = [...changed, `${token}.`, token.split(".")[0]!, "bzs_"]
  const refusals = Effect.forEach(forged, (bad) => Effect.flip(keys.authenticate(bad)))
  for (const { message } of await atTime(0, refusals)) expect(message).toContain("invalid")
  await expect(atTime(0, keysOf("", `${SECRET}!`).authenticate(token))).rejects.toThrow("invalid signature")
  await expect(atTime(0, keysOf("").authenticate(token))).rejects.toThrow("BEZIAL_SIGNING_SECRET is not set")
  await expect(atTime(0, keysOf("", "short").sign(claims))).rejects.toThrow("under 16 characters")
})

it("revokes in the file that a link points to", async () => {
  const folder = mkdtempSync(join(sandbox().root, "keys"))
  const real = keysOf(join(folder, "real.json"))
  const { key } = await atTime(0, real.create(claims))
  symlinkSync("real.json", join(folder, "link.json"))
  await atTime(0, keysOf(join(folder, "link.json")).revoke(key))
  await expect(atTime(0, real.authenticate(key))).rejects.toThrow("revoked")
  expect(lstatSync(join(folder, "link.json")).isSymbolicLink()).toBe(true)
})

it("prints a key once, stores only its hash, and revokes by id or by key", async () => {
  const { run, ok, key, refusal, at } = memoryProgram()
  const made = await run(["key", "create", "--principal", "ann", "--spaces", "a, b"])
  expect(made).toEqual({ code: 0, stdout: expect.stringMatching(/^bzk_\w{64}\n$/), stderr: "" })
  const second = await key("bob", "--ttl", "2h")
  const listed = await ok(["key", "list"])
  expect(listed).toMatch(/ann +a,b .* active\n.*bob +default .* active/)
  expect(readFileSync(at(FILE), "utf8") + listed).not.toContain(second.slice(4))
  expect(statSync(at(FILE)).mode & 0o777).toBe(0o600)

  for (const name of [listed.match(/key_\w+/)![0], second, second]) await ok(["key", "revoke", name])
  expect((await ok(["key", "list"])).match(/revoked/g)).toHaveLength(2)
  expect(await refusal(["key", "revoke", "bzk_typo"])).toMatch(/no such key(?!.*typo)/)
})

it.each([
  [[], "--principal is required"],
  [["--principal", "a", "--spaces", ","], "--spaces"],
  [["--principal", "a", "--ttl", "soon"], "--ttl"],
  [["--principal", "a", "--ttl", "99999999999999d"], "--ttl"],
  [["--principal", "a", "--expires", "2001-01-01"], "future"],
  [["--principal", "a", "--expires", "2999-02-30"], "--expires"],
  [["--principal", "a", "--ttl", "1h", "--expires", "2h"], "not both"],
])("refuses key create %j", async (flags, cause) => {
  expect(await memoryProgram().refusal(["key", "create", ...flags])).toContain(cause)
})

it.each(["{", '{"version":2,"keys":[]}', '{"version":1,"keys":[{}]}'])("leaves the key file %s alone", async (text) => {
  const { refusal, at } = memoryProgram()
  writeFileSync(at("keys.json"), text)
  expect(await refusal(["key", "create", "--principal", "a"], { BEZIAL_KEYS: "keys.json" })).toContain("keys.json")
  expect(readFileSync(at("keys.json"), "utf8")).toBe(text)
})

it("reads a key file whose optional times are null or empty", async () => {
  const { ok, at } = memoryProgram()
  const key = {
    id: "k",
    hash: "h",
    principal: "a",
    spaces: [],
    createdAt: "2026-01-01",
    expiresAt: "",
    revokedAt: null,
  }
  writeFileSync(at("keys.json"), JSON.stringify({ version: 1, keys: [key] }))
  expect(await ok(["key", "list", "--keys", "keys.json"])).toMatch(/never +active/)
})

it("loses nothing when processes create, revoke and are killed together", async () => {
  const program = memoryProgram()
  const { key, ok, spawn } = program
  const old = await Promise.all(["a", "b", "c"].map((name) => key(name)))
  const doomed = [0, 1, 2].map(() => launch(program, ["memory", "key", "create", "--principal", "doomed"]))
  const creates = [..."defgh"].map((name) => ["key", "create", "--principal", name])
  const work = [...creates, ...old.map((each) => ["key", "revoke", each])].map((args) => spawn(args))
  await Promise.race(work)
  for (const { child } of doomed) child.kill("SIGKILL")
  expect((await Promise.all(work)).filter(({ code }) => code !== 0)).toEqual([])
  const records: { principal: string; revokedAt?: string }[] = JSON.parse(await ok(["key", "list", "--json"]))
  const kept = records.filter(({ principal }) => principal !== "doomed")
  expect(kept.map(({ principal, revokedAt }) => principal + (revokedAt ? "-" : "")).sort()).toEqual(
    "a- b- c- d e f g h".split(" "),
  )
})
