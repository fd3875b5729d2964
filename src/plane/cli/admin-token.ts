/** The operator's token when none is given: made at the first start, and kept in the state folder. */
import { existsSync } from "node:fs"
import { mkdir, rename, writeFile } from "node:fs/promises"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { firstLine, UsageError } from "../../cli/errors.ts"
import { tokenInFile } from "../../cli/token.ts"
import { makeSecret } from "../../domain/secrets/tokens.ts"

export const storedAdminToken = Effect.fnUntraced(function* (stateDir: string) {
  const file = join(stateDir, "admin-token")
  yield* Effect.tryPromise({
    try: async () => {
      if (existsSync(file)) return
      await mkdir(stateDir, { recursive: true, mode: 0o700 })
      // A kill must not leave half a token under the real name.
      await writeFile(`${file}.new`, `${makeSecret("bzladmin_")}\n`, { mode: 0o600, flush: true })
      await rename(`${file}.new`, file)
    },
    catch: (error) => new UsageError({ problem: `cannot write the admin token to ${file}: ${firstLine(error)}` }),
  })
  yield* Effect.logInfo("BEZALEL_ADMIN_TOKEN is not set: the admin token is in a file", { file })
  return yield* tokenInFile("the admin token in", file)
})
