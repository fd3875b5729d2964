/** A file through which one process tells others that something has changed. */
import { watch, writeFileSync } from "node:fs"
import { writeFile } from "node:fs/promises"
import type * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

export const sendSignal = (file: string, text: string): Effect.Effect<void, Cause.UnknownException> =>
  Effect.tryPromise(() => writeFile(file, text))

/** Makes the file if it is missing, and calls `onSignal` after each write until the scope closes. */
export const watchSignal = (
  file: string,
  onSignal: () => void,
  onError: (cause: Error) => void,
): Effect.Effect<unknown, Cause.UnknownException, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.try(() => {
      writeFileSync(file, "", { flag: "a" })
      return watch(file, onSignal).on("error", onError)
    }),
    (watcher) => Effect.sync(() => watcher.close()),
  )
