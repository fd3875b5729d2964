// Runs where the data folder is a file system of 4 MB, and prints what the calls said.
import { makeHarness } from "bezalel/testing"
import * as Effect from "effect/Effect"

const [workdir, dataDir] = process.argv.slice(2)

const program = Effect.gen(function* () {
  const { ok, fails } = yield* makeHarness({ settings: { workdir, dataDir } })
  const sh = (command) => ok("bash", { command })
  const latest = Effect.map(ok("changes"), (text) => Number(/^Step (\d+)/.exec(text)[1]))
  const undoLatest = Effect.flatMap(latest, (step) => ok("undo", { step }))
  const whileItFits = new Set()
  for (let step = 0; step < 12; step++) whileItFits.add(yield* sh("head -c 500000 /dev/urandom > a"))
  return {
    whileItFits: [...whileItFits],
    oldest: yield* fails("undo", { step: 1 }),
    newest: yield* undoLatest,
    tooLarge: yield* sh("head -c 5000000 /dev/urandom > huge; printf ran"),
    named: yield* ok("changes"),
    afterwards: yield* Effect.zipRight(sh("rm huge"), sh("rm a")),
    restored: yield* undoLatest,
  }
})
console.log(JSON.stringify(await Effect.runPromise(Effect.scoped(program))))
