// Another process writes while a change is under way. A patched file system picks the moment.
import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { expect, test } from "vitest"
import { patchedFileSystem } from "../../src/testing/file-system.ts"
import { errno, unified, workspace } from "./support.ts"

type Moment = readonly [method: string, path: RegExp, act: () => unknown]

/** Runs each `act` once, just before the first call of its method with such a path. An act may return a failure. */
const racing = async (files: Record<string, string>) => {
  const moments: Array<Moment> = []
  const hooked =
    (real, method: string) =>
    (...args: Array<unknown>) =>
      Effect.suspend(() => {
        const index = moments.findIndex(
          ([name, path]) => name === method && args.some((arg) => typeof arg === "string" && path.test(arg)),
        )
        const result = index === -1 ? undefined : moments.splice(index, 1)[0]![2]()
        return Effect.isEffect(result) ? result : real[method](...args)
      })
  const methods = ["writeFile", "rename", "link", "readFile"]
  const fileSystem = patchedFileSystem((real) => Object.fromEntries(methods.map((name) => [name, hooked(real, name)])))
  const s = await workspace({ files, layers: { fileSystem } })
  const tree = () =>
    Object.fromEntries(
      fs
        .readdirSync(s.dir, { recursive: true, encoding: "utf8" })
        .filter((name) => fs.statSync(s.at(name)).isFile())
        .map((name) => [name.replace(/\.bezalel-.*/, "backup"), s.read(name)]),
    )
  return {
    ...s,
    tree,
    before: (...moment: Moment) => moments.push(moment),
    append: (name: string) => () => fs.appendFileSync(s.at(name), "MINE\n"),
  }
}

const STAGING = ["writeFile", /\.tmp$/] as const
const edit = { file_path: "a", old_string: "1", new_string: "2" }
const change = (name: string) => unified(name, "@@ -1 +1 @@\n-1\n+2")
const move = (from: string, to: string) => `diff --git a/${from} b/${to}\nrename from ${from}\nrename to ${to}\n`
const deletion = (name: string) => `--- a/${name}\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n`
const creation = (name: string) => `--- /dev/null\n+++ b/${name}\n@@ -0,0 +1 @@\n+new\n`

test.each([STAGING, ["link", /\/a$/], ["rename", /\/a$/]] as const)(
  "an edit is redone after a write before %s",
  async (method, path) => {
    const s = await racing({ a: "1\n" })
    s.before(method, path, s.append("a"))
    const result = await s.ok("edit", edit)
    expect(s.tree()).toEqual({ a: "2\nMINE\n" })
    expect(await s.ok("view", { file_path: "a" })).toContain(result.match(/Version: \w+/)![0])
  },
)

test("a write that keeps the size and the time is noticed", async () => {
  const s = await racing({ a: "1 x\n" })
  fs.utimesSync(s.at("a"), 1000, 1000)
  s.before("rename", /\/a$/, () => {
    s.write({ a: "1 y\n" })
    fs.utimesSync(s.at("a"), 1000, 1000)
  })
  await s.ok("edit", edit)
  expect(s.tree()).toEqual({ a: "2 y\n" })
})

test("a file that is replaced, made private or removed meanwhile stays so", async () => {
  const s = await racing({ a: "1\n", other: "1 theirs\n" })
  s.before(...STAGING, () => fs.renameSync(s.at("other"), s.at("a")))
  s.before(...STAGING, () => fs.chmodSync(s.at("a"), 0o600))
  await s.ok("edit", edit)
  expect([s.tree(), fs.statSync(s.at("a")).mode & 0o777]).toEqual([{ a: "2 theirs\n" }, 0o600])
  s.before(...STAGING, () => fs.rmSync(s.at("a")))
  expect(await s.fails("edit", { ...edit, old_string: "theirs" })).toMatch(/not found/)
  expect(s.tree()).toEqual({})
})

test.each([
  ["write", { content: "x" }],
  ["edit", edit],
  ["delete", {}],
])("%s with expected_version refuses", async (tool, args) => {
  const s = await racing({ a: "1\n" })
  const expected_version = (await s.ok("view", { file_path: "a" })).match(/Version: (\w+)/)![1]
  s.before("rename", /\/a$/, s.append("a"))
  expect(await s.fails(tool, { file_path: "a", ...args, expected_version })).toMatch(/has changed/)
  expect(s.tree()).toEqual({ a: "1\nMINE\n" })
})

test("a file that keeps changing is refused", async () => {
  const s = await racing({ a: "1\n" })
  for (let i = 0; i < 20; i++) s.before(...STAGING, s.append("a"))
  expect(await s.fails("edit", edit)).toMatch(/another writer changed a.*changed nothing/)
  expect(s.tree()).toEqual({ a: expect.stringMatching(/^1\n(MINE\n)+$/) })
})

test("a patch is redone for a later file, also one that is written in place", async () => {
  const s = await racing({ a: "1\n", b: "1\n", c: "1\n" })
  fs.linkSync(s.at("c"), s.at("hard"))
  s.before("rename", /\/a$/, s.append("b"))
  s.before("rename", /\/b$/, s.append("hard"))
  await s.ok("apply_patch", { patch: change("a") + change("b") + change("c") })
  expect(s.tree()).toEqual({ a: "2\n", b: "2\nMINE\n", c: "2\nMINE\n", hard: "2\nMINE\n" })
})

test.each([
  ["is created", creation("n"), "n", /already exists/, {}],
  ["is the end of a move", move("b", "n"), "n", /already exists/, {}],
  ["is deleted", deletion("b"), "b", /does not remove/, { b: "1\nMINE\n" }],
])("a patch keeps what is written to a file that %s", async (_, section, name, message, expected) => {
  const s = await racing({ a: "1\n", b: "1\n" })
  s.before("rename", /\/a$/, s.append(name))
  expect(await s.fails("apply_patch", { patch: change("a") + section })).toMatch(message)
  expect(s.tree()).toEqual({ a: "1\n", b: "1\n", [name]: "MINE\n", ...expected })
})

test("a file that arrives in a folder keeps a patch from replacing that folder", async () => {
  const s = await racing({ "d/x": "1\n" })
  s.before("rename", /\/d$/, s.append("d/new"))
  expect(await s.fails("apply_patch", { patch: deletion("d/x") + creation("d") })).toMatch(/is a directory/)
  expect(s.tree()).toEqual({ "d/x": "1\n", "d/new": "MINE\n" })
})

test.each([
  ["replaced", change("a"), "a", { a: "2\nMINE\n", backup: "1\n" }],
  ["removed", deletion("a"), "a", { a: "MINE\n", backup: "1\n" }],
  ["created", creation("n"), "n", { a: "1\n", n: "new\nMINE\n" }],
  ["moved", move("a", "n"), "a", { a: "MINE\n", n: "1\n" }],
])("a rollback leaves, and names, a file that it %s and another then wrote", async (_, section, name, expected) => {
  const s = await racing({ a: "1\n", z: "1\n" })
  s.before("rename", /\/last$/, () => {
    s.append(name)()
    return errno("EIO")
  })
  const message = await s.fails("apply_patch", { patch: section + move("z", "last") })
  expect(message).toMatch(new RegExp(`except for these.*: ${name}.*another process wrote to it`))
  expect(s.tree()).toEqual({ z: "1\n", ...expected })
})

test("without hard links, files are still created, replaced and restored", async () => {
  const s = await racing({ a: "1\n", b: "1\n" })
  for (let i = 0; i < 20; i++) s.before("link", /./, () => errno("EPERM"))
  s.before("rename", /\/a$/, s.append("b"))
  await s.ok("apply_patch", { patch: change("a") + change("b") + creation("d/n") })
  expect(s.tree()).toEqual({ a: "2\n", b: "2\nMINE\n", "d/n": "new\n" })
})

test.each(["a", "new"])("a download does not replace what was written to %j during it", async (name) => {
  const s = await racing({ a: "1\n" })
  const body = Stream.tap(Stream.make(Buffer.from("downloaded")), () => Effect.sync(s.append(name)))
  await expect(s.run((ws) => ws.receive(name, body))).rejects.toThrow(/another writer/)
  expect(s.tree()).toEqual(name === "a" ? { a: "1\nMINE\n" } : { a: "1\n", new: "MINE\n" })
})
