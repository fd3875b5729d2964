/** A private folder in the system's temporary folder, on the real disk. */
import { mkdirSync, mkdtempSync, statSync } from "node:fs"
import { rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type ScratchUnavailable, scratchUnavailable } from "../domain/errors/shell.ts"

/** Never fails: a temporary file that stays is no reason to fail a call. */
export const removeQuietly = (path: string): Promise<void> => rm(path, { recursive: true, force: true }).catch(() => {})

export class ScratchFolder {
  #path: string | undefined
  #serial = 0

  /** Makes the folder on first use, and again if a command has removed it. Throws if it cannot. */
  readonly newPath = (name: string): string => {
    if (!this.#path || !statSync(this.#path, { throwIfNoEntry: false })) {
      mkdirSync(tmpdir(), { recursive: true })
      this.#path = mkdtempSync(join(tmpdir(), "bezalel-"))
    }
    return join(this.#path, `${++this.#serial}-${name}`)
  }

  /** Writes a file that is removed when the scope closes, and gives its path. */
  readonly scopedFile = (name: string, text: string): Effect.Effect<string, ScratchUnavailable, Scope.Scope> =>
    Effect.acquireRelease(
      Effect.try(() => this.newPath(name)),
      (path) => Effect.promise(() => removeQuietly(path)),
    ).pipe(
      Effect.tap((path) => Effect.uninterruptible(Effect.tryPromise(() => writeFile(path, text)))),
      Effect.mapError(({ error }) => scratchUnavailable(error)),
    )

  readonly remove: Effect.Effect<void> = Effect.promise(async () => {
    if (this.#path) await removeQuietly(this.#path)
  })
}
