/** The operator's token when none is given: made at the first start, and kept in the state folder. */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { usageErrorAbout } from "../../cli/errors.ts"
import { tokenInFile } from "../../cli/token.ts"
import { makeSecret } from "../../domain/secrets/tokens.ts"
import { createSecretFile } from "../../platform/secret-file.ts"

export const storedAdminToken = Effect.fnUntraced(function* (stateDir: string) {
  const file = join(stateDir, "admin-token")
  yield* Effect.tryPromise({
    try: () => createSecretFile(file, `${makeSecret("bzladmin_")}\n`),
    catch: usageErrorAbout(`cannot write the admin token to ${file}`),
  })
  yield* Effect.logInfo("BEZALEL_ADMIN_TOKEN is not set: the admin token is in a file", { file })
  return yield* tokenInFile("the admin token in", file)
})
