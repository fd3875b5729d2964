import { readFileSync } from "node:fs"
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { afterAll, onTestFinished } from "vitest"
import { type Files, type HarnessOptions, makeHarness, writeFiles } from "../../src/testing/harness.ts"

/** The harness with promises, closed when the test ends. For `TestClock`, use `makeHarness` in `it.scoped`. */
export const sidecar = async (
  options: HarnessOptions = {},
  atEnd: (close: () => Promise<void>) => void = onTestFinished,
) => {
  const scope = Effect.runSync(Scope.make())
  const close = () => Effect.runPromise(Scope.close(scope, Exit.void))
  atEnd(close)
  const harness = await Effect.runPromise(Scope.extend(makeHarness(options), scope))
  const promised =
    <A>(invoke: (...args: Parameters<typeof harness.ok>) => Effect.Effect<A>) =>
    (...args: Parameters<typeof harness.ok>) =>
      Effect.runPromise(invoke(...args))
  const at = (name: string) => resolve(harness.workdir, name)
  return {
    harness,
    close,
    at,
    dir: harness.workdir,
    call: promised(harness.call),
    ok: promised(harness.ok),
    fails: promised(harness.fails),
    read: (name: string, encoding: BufferEncoding = "utf8") => readFileSync(at(name), encoding),
    write: (files: Files) => writeFiles(harness.workdir, files),
  }
}

/** One sidecar for all the tests of a file. Call it at the top level. */
export const sharedSidecar = (options?: HarnessOptions) => sidecar(options, afterAll)
