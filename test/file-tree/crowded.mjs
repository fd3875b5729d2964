// Follows a tree beside another user of watches. Prints how many watches remain, and how many changes are then seen.
import { watch, writeFileSync } from "node:fs"
import { FileTree, sidecarLayer, sidecarSettings } from "bezalel"
import * as Effect from "effect/Effect"

const [workdir, other, taken] = process.argv.slice(2)
let held = 0
const takeWatch = () => {
  try {
    watch(`${other}/${held}`, { persistent: false })
    return ++held
  } catch {
    return 0
  }
}
while (held < Number(taken)) takeWatch()

await Effect.gen(function* () {
  const feed = yield* (yield* FileTree).follow(workdir, () => true)
  let left = 0
  while (takeWatch()) left++
  for (let i = 0; i < 300; i++) writeFileSync(`${workdir}/${i}/a`, "2")
  yield* feed.refresh
  console.log(JSON.stringify({ left, changed: (yield* feed.take).length }))
}).pipe(Effect.scoped, Effect.provide(sidecarLayer(sidecarSettings({ workdir }))), Effect.runPromise)
