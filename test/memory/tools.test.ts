import { mkdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import { LIMITS, memoryTools } from "../../src/memory/index.ts"
import { openMemory } from "./store-support.ts"

test("there are 18 tools, and each takes a space", () => {
  expect(new Set(memoryTools.map((tool) => tool.listing.name)).size).toBe(18)
  expect(memoryTools.filter((tool) => !tool.accepts.has("space"))).toEqual([])
})

test("no argument can name another principal", async () => {
  const ann = openMemory().as("ann")
  await expect(ann("list", { principal: "bob" })).rejects.toThrow(
    "unknown argument principal: bezial_list takes prefix",
  )
})

test("the caller is checked again on each call", async () => {
  let revoked = false
  const ann = openMemory().by(
    Effect.suspend(() =>
      revoked ? Effect.fail(new Error("revoked")) : Effect.succeed({ principal: "ann", space: "default" }),
    ),
  )
  const { path } = await ann("add", { text: "Tea at four." })
  expect(await ann("read", { path })).toMatchObject({ version: 1, content: "Tea at four." })
  revoked = true
  await expect(ann("read", { path })).rejects.toThrow("revoked")
})

test("an access list is limited, and is refused rather than cut when it does not fit", async () => {
  const { as, root } = openMemory()
  const ann = as("ann")
  await ann("write", { path: "a.md", content: "x" })
  for (let n = 0; n < LIMITS.grants; n++) await ann("grant", { path: "a.md", granteeId: `reader${n}` })
  await expect(ann("grant", { path: "a.md", granteeId: "one more" })).rejects.toThrow("over the limit of 100 grants")
  const tight = openMemory({ root, maxOutput: 500 }).as("ann")
  await expect(tight("acl", { path: "a.md" })).rejects.toThrow("over the limit of 500 characters")
})

test("an index that cannot be opened stops recall, but not writes", async () => {
  const { as, root } = openMemory()
  mkdirSync(join(root, "index.db"))
  expect(await as("ann")("write", { path: "a.md", content: "x" })).toMatchObject({ version: 1 })
  await expect(as("ann")("recall", { query: "x" })).rejects.toThrow(/cannot use the search index: .*index\.db.*reindex/)
})

test("a long document comes in pages of one version", async () => {
  const ann = openMemory({ maxOutput: 501 }).as("ann")
  const content = '😀"\u0001\r\n😀😀'.repeat(200)
  await ann("write", { path: "a.md", content })
  const first = await ann("read", { path: "a.md" })
  await ann("write", { path: "a.md", content: "changed" })
  const rest = await ann.pages("read", { path: "a.md", cursor: first.nextCursor })
  expect([first, ...rest].map((page) => page.content).join("")).toBe(content)
  expect(rest.every((page) => page.content.isWellFormed())).toBe(true)
})

test("pages of a long result add up to the whole", async () => {
  const roomy = openMemory({ maxOutput: 1_000_000 })
  for (let n = 0; n < 60; n++) {
    roomy.time.now += n % 25 === 0 ? 1 : 0
    await roomy.as("ann")("write", { path: `${Math.min(n, 30)}.md`, content: `Tea number ${n}.` })
  }
  const tight = openMemory({ root: roomy.root, maxOutput: 1200 }).as("ann")
  for (const [verb, key, args] of [
    ["list", "documents", {}],
    ["history", "versions", { path: "30.md" }],
    ["recall", "facts", { query: "tea", limit: 25 }],
    ["file_map", "documents", {}],
    ["audit", "events", {}],
  ] as const) {
    const pages = await tight.pages(verb, args)
    expect(pages.length, verb).toBeGreaterThan(1)
    if (verb === "audit") pages.reverse()
    expect(pages.flatMap((page) => page[key])).toEqual((await roomy.as("ann")(verb, args))[key])
  }
})

test("a document large enough to be indexed in a worker gives the same answers after a rebuild", async () => {
  const memory = openMemory()
  const ann = memory.as("ann")
  const items = Array.from({ length: 12_000 }, (_, i) => `- item ${i} is kept on shelf${i % 97}`)
  await ann("write", { path: "stock", content: items.join("\n") })
  await ann("write", { path: "stock", content: ["- a new first item", ...items].join("\n") })
  const found = await ann("recall", { query: "11999", limit: 1 })
  expect(found.facts).toMatchObject([{ text: "item 11999 is kept on shelf68", line: 12_001, version: 2 }])
  rmSync(join(memory.root, "index.db"))
  expect(await ann("recall", { query: "11999", limit: 1 })).toEqual(found)
})
