import { chmodSync, linkSync, readdirSync, statSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { expect, test } from "vitest"
import { versionOf } from "../../src/domain/files/version.ts"
import { workspace } from "./support.ts"

const pieces = (...texts: Array<string>) => Stream.fromIterable(texts.map((text) => Buffer.from(text)))

test("a stream becomes a file, with its parents", async () => {
  const w = await workspace()
  expect(await w.run((ws) => ws.receive("a/b/c", pieces("one", "", "two")))).toEqual({
    bytes: 6,
    version: versionOf(Buffer.from("onetwo")),
  })
  expect([w.read("a/b/c"), readdirSync(w.dir)]).toEqual(["onetwo", ["a"]])
})

test("a broken or interrupted stream leaves nothing behind", async () => {
  const w = await workspace({ files: { a: "old" } })
  for (const path of ["a", "new/b"])
    for (const end of [Stream.fail("broken"), Stream.fromEffect(Effect.interrupt)])
      await expect(w.run((ws) => ws.receive(path, Stream.concat(pieces("part"), end)))).rejects.toThrow()
  expect([w.read("a"), readdirSync(w.dir)]).toEqual(["old", ["a"]])
})

test("mode and hard links survive a received file", async () => {
  const w = await workspace({ files: { a: "old and long" } })
  chmodSync(w.at("a"), 0o750)
  await w.run((ws) => ws.receive("a", pieces("the second")))
  linkSync(w.at("a"), w.at("b"))
  await w.run((ws) => ws.receive("a", pieces("new")))
  expect([w.read("b"), statSync(w.at("a")).mode & 0o777, readdirSync(w.dir)]).toEqual(["new", 0o750, ["a", "b"]])
})
