/** `bezalel setup CLIENT`: prints the form for one client. */
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { clients, LOCAL_SIDECAR } from "../domain/clients/clients.ts"
import { renderForm } from "../domain/clients/form.ts"
import * as Param from "../domain/schema/param.ts"
import { mcpUrl } from "./address.ts"
import { UsageError } from "./errors.ts"
import { decoded, type Inputs, switchedOn } from "./sources.ts"

const variableName = Param.matching("", "the name of a variable", (name) => /^[A-Za-z_]\w*$/.test(name))

const httpServer = Effect.fnUntraced(function* ({ flags }: Inputs) {
  const { href } = yield* mcpUrl(String(flags.url ?? LOCAL_SIDECAR.url))
  const variable = flags["token-variable"] ?? LOCAL_SIDECAR.tokenVariable
  if (variable === "") return { url: href }
  return { url: href, tokenVariable: yield* decoded(variableName, "--token-variable", variable) }
})

export const setup = Effect.fnUntraced(function* (
  inputs: Inputs,
  [name]: ReadonlyArray<string>,
): Effect.fn.Return<void, UsageError> {
  const names = clients.map((each) => each.name)
  if (name === undefined) return yield* Console.log(names.join("\n"))
  const client = clients.find((each) => each.name === name)
  if (!client) return yield* new UsageError({ problem: `unknown client ${name}; there are: ${names.join(", ")}` })
  if (!(yield* switchedOn(inputs, "stdio")))
    return yield* Console.log(renderForm(client, { http: yield* httpServer(inputs) }))
  if (!client.stdio) return yield* new UsageError({ problem: `${name} has a form for HTTP only; leave out --stdio` })
  if (inputs.flags.url !== undefined || inputs.flags["token-variable"] !== undefined)
    return yield* new UsageError({ problem: "--stdio takes no --url and no --token-variable" })
  yield* Console.log(renderForm(client, { stdio: true }))
})
