import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { openMemory, START } from "./store-support.ts"

const path = "plan.md"

test("a grant or the space lets others read, and only the owner changes", async () => {
  const { as } = openMemory()
  const [ann, bob, cy] = [as("ann"), as("bob"), as("cy")]
  await ann("write", { path, content: "Launch in May." })
  const factId = (await ann("recall", { query: "launch" })).facts[0].id
  const found = async (who: typeof ann) => (await who("recall", { query: "launch", asOf: "2026-06-01" })).facts.length
  await expect(bob("pin", { factId })).rejects.toThrow("not found")
  await expect(bob("write", { path, content: "x" })).rejects.toThrow(/denied: plan.md has another owner/)

  expect(await ann("grant", { path, granteeId: "bob" })).toMatchObject({ owner: "ann", grants: ["bob"] })
  expect([await found(bob), await found(cy)]).toEqual([1, 0])
  for (const [verb, args] of [
    ["write", { path, content: "x" }],
    ["restore", { path, version: 1 }],
    ["grant", { path, granteeId: "cy" }],
    ["revoke", { path, granteeId: "bob" }],
    ["set_visibility", { path, visibility: "space" }],
    ["pin", { factId }],
    ["unpin", { factId }],
    ["forget", { factId, reason: "x" }],
    ["restore_fact", { factId }],
  ] as const)
    await expect(bob(verb, args), verb).rejects.toThrow("denied")

  await ann("revoke", { path, granteeId: "bob" })
  expect(await found(bob)).toBe(0)
  await ann("set_visibility", { path, visibility: "space" })
  expect([await found(bob), await found(cy), await found(as("cy", { spaces: ["default"] }))]).toEqual([1, 1, 1])
  await expect(found(as("cy", { spaces: ["other"] }))).rejects.toThrow("not a member")
  expect([await found(as("ann", { space: "other" })), await found(as("ann", { tenant: "acme" }))]).toEqual([0, 0])
})

test("an owner's audit has others' reads and denials, and a reader's has only the changes", async () => {
  const { as } = openMemory()
  await as("ann")("write", { path, content: "x" })
  await as("bob").raw("read", { path })
  await as("ann")("set_visibility", { path, visibility: "space" })
  await as("bob")("read", { path })
  const seen = async (who: string, filter = {}) =>
    (await as(who)("audit", filter)).events.map(
      (e: Record<string, string>) => `${e.principalId} ${e.action} ${e.outcome}`,
    )
  expect(await seen("ann")).toEqual(["ann write ok", "bob read denied", "ann set_visibility ok", "bob read ok"])
  expect(await seen("cy")).toEqual(["ann write ok", "ann set_visibility ok"])
  expect(await seen("bob", { path, principalId: "bob" })).toEqual(["bob read denied", "bob read ok"])
  expect(await seen("ann", { since: "2026-01-02" })).toEqual([])
})

test("allow-all lifts the rules, but not between tenants", async () => {
  const { as } = openMemory({ permissions: "allow-all" })
  await as("ann")("write", { path, content: "Launch in May." })
  const bob = as("bob", { spaces: [] })
  expect(await bob("write", { path, content: "Launch in June." })).toMatchObject({ version: 2, author: "bob" })
  expect((await bob("recall", { query: "launch" })).facts).toHaveLength(1)
  expect((await as("ann", { tenant: "acme" })("recall", { query: "launch" })).facts).toEqual([])
})

const WORDS = [
  "tea",
  "port",
  "Ada Lovelace",
  "Oslo",
  "#ops",
  "[[hidden/0]]",
  "[[open/1]]",
  "\nowner:: Ada",
  "\n\n",
  "\n# May\n",
]

const step = fc.record({
  hidden: fc.boolean(),
  document: fc.nat(2),
  verb: fc.constantFrom("write", "write", "write", "restore", "grant", "revoke", "set_visibility", "pin", "forget"),
  content: fc.array(fc.constantFrom(...WORDS), { minLength: 1, maxLength: 14 }).map((words) => words.join(" ")),
  wait: fc.nat(1),
})
type Step = typeof step extends fc.Arbitrary<infer A> ? A : never

/** Every byte that Bob gets after these steps. Hidden documents are never shared with him, or only for a while. */
const bobsView = async (steps: Step[], withHidden: boolean, hiddenIds: string[]) => {
  const { as, time, close } = openMemory({ maxOutput: 1500 })
  const bob = as("bob")
  for (const { hidden, document, verb, content, wait } of steps) {
    time.now += wait
    if (hidden && !withHidden) continue
    const owner = as(!hidden && document === 0 ? "bob" : "ann")
    const path = `${hidden ? "hidden" : "open"}/${document}.md`
    if (verb === "write" || hidden) await owner("write", { path, content })
    if (verb === "write" && document === 1) await owner("grant", { path, granteeId: "bob" })
    const factId =
      (await owner("recall", { query: content.trim() || "tea", scope: path, limit: 1 })).facts[0]?.id ?? "none"
    const args = {
      write: undefined,
      restore: { path, version: 1 },
      grant: { path, granteeId: hidden ? "cy" : "bob" },
      revoke: { path, granteeId: "bob" },
      set_visibility: { path, visibility: "space" },
      pin: { factId },
      forget: { factId, reason: "stale" },
    }[verb]
    if (args) await owner.raw(verb, args)
    if (!hidden) continue
    hiddenIds.push(factId)
    await owner("revoke", { path, granteeId: "bob" })
    await owner("set_visibility", { path, visibility: "private" })
    await as("cy").raw("read", { path })
  }
  const seen: unknown[] = []
  for (const path of ["hidden/0.md", "hidden/1.md", "open/1.md"]) {
    for (const verb of ["read", "history", "acl", "audit"]) seen.push(await bob.raw(verb, { path }))
    seen.push(await bob.raw("restore", { path, version: 9 }), await bob.raw("grant", { path, granteeId: "bob" }))
  }
  for (const factId of hiddenIds.slice(0, 3)) seen.push(await bob.raw("pin", { factId }))
  for (const asOf of [undefined, new Date((START + time.now) / 2).toISOString()]) {
    for (const query of ["tea port", "Ada Lovelace in Oslo in May", "ops hidden"])
      seen.push(await bob.pages("recall", { query, asOf, includeArchived: true }))
    seen.push(await bob.raw("recall", { query: "tea", asOf, limit: 2, synthesize: true }))
    seen.push(await bob.pages("file_map", { asOf }), await bob.pages("fact_graph", { asOf }))
  }
  seen.push(await bob.pages("list"), await bob.pages("audit"), await bob.pages("audit", { principalId: "ann" }))
  await close()
  return JSON.stringify(seen, null, 1)
}

test("documents that a principal cannot read change no byte of what it sees", async () => {
  let factsSeen = 0
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 12, maxLength: 24 }), async (steps) => {
      const hiddenIds: string[] = []
      const beside = await bobsView(steps, true, hiddenIds)
      expect(beside).toBe(await bobsView(steps, false, hiddenIds))
      factsSeen += beside.split('"score"').length - 1
    }),
    { seed: 7, numRuns: 15, endOnFailure: true },
  )
  expect(factsSeen).toBeGreaterThan(50)
}, 180_000)
