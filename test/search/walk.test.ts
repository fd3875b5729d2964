import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import { visitFolders } from "../../src/layers/search/walk.ts"

// /proc is not a local disk, so its folders are shared among fibers as those of a network mount are.
test.each(["/", "/proc"])("each folder below %s is visited once, also after one that fails", async (root) => {
  const folders = Array.from({ length: 20 }, (_, i) => i)
  const [visited, failed] = [[], []] as Array<Array<number>>
  function* visit(folder: number) {
    yield* Effect.yieldNow()
    if (folder % 3 === 0) yield* Effect.fail("unreadable")
    visited!.push(folder)
  }
  await Effect.runPromise(visitFolders(root, folders, visit as never, (folder) => failed!.push(folder)) as never)
  expect(new Set(failed)).toEqual(new Set(folders.filter((folder) => folder % 3 === 0)))
  expect([...visited!, ...failed!].sort((a, b) => a - b)).toEqual(folders)
})
