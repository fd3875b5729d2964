// A failure, and a death, at every operation of every kind of change, and then a restart.
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { describe, expect, test } from "vitest"
import { faultAt, keyed, site } from "./faults.ts"
import { carryOut, type Order } from "./trees.ts"

/** By default, a change meets a fault only at some of its operations. */
const STRIDE = process.env.TEST_THOROUGH ? 1 : 11

const content = "new content"
const ALONE: Record<string, Order> = {
  "a replacement": ["Write", "a", { content }],
  "a new file in new folders": ["Write", "n/m/new", { content, mode: 0o700 }],
  "a write in place": ["Write", "hard", { content: "new", mode: 0o600 }],
  "a copy in place": ["Copy", "hard", { source: "../source" }],
  "a link": ["Link", "n/link", { target: "a" }],
  "a folder": ["MakeFolder", "folder", { mode: 0o777 }],
  "a mode": ["Chmod", "d", { mode: 0o700 }],
  "a move": ["Move", "a", { to: "n/a" }],
  "a removed file": ["Remove", "a"],
  "a removed empty folder": ["Remove", "empty"],
  "a removed tree": ["Remove", "e", { recursive: true }],
}
const TOGETHER: Array<Order> = [
  ["Write", "a", { content }],
  ["Write", "hard", { content }],
  ["SetAside", "a"],
  ["Move", "b", { to: "a" }],
  ["Move", "a", { to: "b" }],
  ["Remove", "c"],
  ["Link", "c", { target: "a" }],
  ["Remove", "link"],
  ["MakeFolder", "link", { mode: 0o750 }],
  ["Copy", "link/n/x", { source: "../source" }],
  ["Remove", "empty"],
  ["Remove", "e", { recursive: true }],
  ["Write", "e", { content }],
  ["Write", "d/x", { content }],
  ["Chmod", "d", { mode: 0o700 }],
  ["Move", "d", { to: "moved/d" }],
]

const changing = (orders: ReadonlyArray<Order>) => (ws) =>
  carryOut(
    ws,
    orders.map(([tag, path, fields]) => [tag, path, { ...fields, source: ws.resolve(`${fields?.source}`) }]),
  )
const downloading = (path: string) => (ws) => ws.receive(path, Stream.make(Buffer.from("down"), Buffer.from("load")))

const CHANGES = [
  ...Object.entries(ALONE).map(([name, order]) => ({ name, change: changing([order]), stride: Math.min(STRIDE, 2) })),
  ...["a", "n/new", "hard"].map((path) => ({
    name: `a download to ${path}`,
    change: downloading(path),
    stride: Math.min(STRIDE, 3),
  })),
  { name: "all kinds together", change: changing(TOGETHER), stride: STRIDE },
]

type Site = ReturnType<typeof site>

const trees = async (s: Site, change) => {
  const before = s.tree()
  await s.serve((ws) => Effect.ignore(change(ws)))
  return { absent: before, made: s.tree() }
}

/** The outcome names the tree that is there, and nothing else is left. */
const expectWhole = async (s: Site, expected, where: string) => {
  let tree: unknown
  const outcome = await s.serve((ws) => {
    tree = s.tree()
    return ws.outcomeOf("key")
  })
  // A removal that could not be recorded.
  if (outcome === "unknown") expect([expected.made, expected.absent], where).toContainEqual(tree)
  else expect(tree, `${where}: ${outcome}`).toEqual(expected[outcome])
  expect(
    s.journalFiles().filter((name) => name.includes("copy-")),
    where,
  ).toEqual([])
  return outcome
}

describe.each(["fails", "dies"] as const)("the server %s", (kind) => {
  test.each(CHANGES)("at each operation of $name", async ({ name, change, stride }) => {
    const s = site()
    const expected = await trees(s, change)
    expect(expected.made).not.toEqual(expected.absent)
    const outcomes = new Set()
    for (let step = 0, struck = true; struck; step += stride) {
      s.reset()
      const fault = faultAt(kind, step)
      const succeeded = await s.serve((ws) => Effect.isSuccess(keyed("key", change(ws))), { fault })
      const where = `${step}: ${fault.struck}`
      const outcome = await expectWhole(s, expected, where)
      if (outcome === "unknown") expect(name, where).toMatch(/removed/)
      // A dead process gives no answer, and the fault cannot stop a removal that needs no record.
      if (kind === "fails") expect(s.tree(), where).toEqual(succeeded ? expected.made : expected.absent)
      outcomes.add(outcome)
      struck = fault.struck !== undefined
    }
    expect([...outcomes]).toContain("made")
    expect(outcomes.size).toBeGreaterThan(1)
  })
})

test("the server dies at each operation of a rollback", async () => {
  const s = site()
  const change = changing([...TOGETHER, ["Chmod", "hard2", { mode: 0o601 }]])
  const absent = s.tree()
  let step = 0
  for (let struck = true; struck; step += STRIDE) {
    s.reset()
    const [failure, death] = [faultAt("fails", /^chmod .*hard2/), faultAt("dies", step)]
    const fault = (operation) => (failure.struck ? death : failure)(operation)
    await s.serve((ws) => Effect.ignore(keyed("key", change(ws))), { fault })
    expect(await expectWhole(s, { absent }, `${step}: ${death.struck}`)).toBe("absent")
    struck = death.struck !== undefined
  }
  expect(step).toBeGreaterThan(40)
})

test.each([
  ["absent", /^journal write m$/],
  ["made", /^journal sync$/],
])("the server dies at each operation of the recovery of a change that is %s", async (outcome, moment) => {
  const s = site()
  const change = changing(TOGETHER)
  const expected = await trees(s, change)
  let step = 0
  for (let struck = true; struck; step += STRIDE) {
    s.reset()
    const [started, death] = [faultAt("fails", /^symlink/), faultAt("dies", moment)]
    const fault = (operation) => (started.struck ? death(operation) : void started(operation))
    await s.serve((ws) => Effect.ignore(keyed("key", change(ws))), { fault })
    const second = faultAt("dies", step)
    await s.serve(() => Effect.void, { fault: second })
    expect(await expectWhole(s, expected, `${step}: ${second.struck}`)).toBe(outcome)
    struck = second.struck !== undefined
  }
  expect(step).toBeGreaterThan(10)
})

test.each(CHANGES.filter(({ name }) => /together|write in place|replacement|tree/.test(name)))(
  "the data folder fills at each operation of $name",
  async ({ name, change }) => {
    const s = site()
    const expected = await trees(s, change)
    for (let step = 0, struck = true; struck; step += /together/.test(name) ? STRIDE : 1) {
      s.reset()
      const full = faultAt("dies", step, "ENOSPC")
      // What changes a mark, zeroes a slot or removes a file needs no room.
      const fault = (operation) => (/^journal (create|save|write .\{)/.test(operation) ? full(operation) : undefined)
      const error = await s.serve(
        (ws) => Effect.match(keyed("key", change(ws)), { onFailure: String, onSuccess: () => "" }),
        { fault },
      )
      expect(s.tree(), `${step}`).toEqual(error ? expected.absent : expected.made)
      if (error) expect(error).toMatch(/cannot be recorded in the data folder/)
      if (/tree/.test(name)) expect(error).toBe("")
      await expectWhole(s, expected, `${step}: ${full.struck}`)
      struck = full.struck !== undefined
    }
  },
)
