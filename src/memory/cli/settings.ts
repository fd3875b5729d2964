/** What the memory's commands share: their settings, from a flag or else a `BEZIAL_*` variable, and who they act for. */
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { UsageError, usageErrorAbout } from "../../cli/errors.ts"
import { decoded, type Inputs } from "../../cli/sources.ts"
import * as Param from "../../domain/schema/param.ts"
import { keysLayer } from "../layers/keys.ts"
import { Keys, TokenRefused } from "../services/keys.ts"
import type { Actor, Permissions } from "../services/memory.ts"

/** Templates often leave a value empty, so that counts as not given. */
const given = (value: unknown): string | undefined => (typeof value === "string" && value.trim()) || undefined

export const flag = ({ flags }: Inputs, name: string): string | undefined => given(flags[name])

export const rootOf = (inputs: Inputs): string =>
  resolve(inputs.cwd, flag(inputs, "root") ?? given(inputs.env.BEZIAL_ROOT) ?? ".bezial-data")

export const spaceOf = (inputs: Inputs): string =>
  flag(inputs, "space") ?? given(inputs.env.BEZIAL_MCP_SPACE) ?? "default"

export const permissionsOf = ({ env }: Inputs): Effect.Effect<Permissions, UsageError> =>
  decoded(Param.choice(["acl", "allow-all"], ""), "BEZIAL_PERMISSIONS", given(env.BEZIAL_PERMISSIONS) ?? "acl")

export const keysOf = (inputs: Inputs): Layer.Layer<Keys> => {
  const named = flag(inputs, "keys") ?? given(inputs.env.BEZIAL_KEYS)
  return keysLayer({
    file: named ? resolve(inputs.cwd, named) : join(rootOf(inputs), "api-keys.json"),
    signingSecret: given(inputs.env.BEZIAL_SIGNING_SECRET),
  })
}

/** Gives the check of `BEZIAL_MCP_TOKEN`, which can be repeated. */
export const tokenCheck = (inputs: Inputs): Effect.Effect<Effect.Effect<Actor, UsageError>> =>
  Effect.map(Effect.provide(Keys, keysOf(inputs)), (keys) => {
    const token = given(inputs.env.BEZIAL_MCP_TOKEN)
    const space = spaceOf(inputs)
    return Effect.mapBoth(token ? keys.authenticate(token) : new TokenRefused({ reason: "is not set" }), {
      onSuccess: ({ principal, spaces }) => ({ principal, spaces, space }),
      onFailure: usageErrorAbout("BEZIAL_MCP_TOKEN"),
    })
  })

/** Whoever can run these commands can read the data folder, so `--principal` needs no proof. */
export const actorOf = (inputs: Inputs): Effect.Effect<Actor | undefined, UsageError> => {
  const principal = flag(inputs, "principal")
  if (principal) return Effect.succeed({ principal, space: spaceOf(inputs) })
  // An unset shell variable must not turn one principal's export into everyone's.
  if (inputs.flags.principal !== undefined) return new UsageError({ problem: "--principal needs a name" })
  return given(inputs.env.BEZIAL_MCP_TOKEN) ? Effect.flatten(tokenCheck(inputs)) : Effect.succeed(undefined)
}
