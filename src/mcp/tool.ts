/** The one declaration of a tool, from which its listing, its argument decoding and its reference table all come. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { decoder } from "../domain/schema/decode.ts"
import * as Param from "../domain/schema/param.ts"
import type { Progress } from "../services/call.ts"
import type { CutOffCall } from "../services/keys.ts"

export type Content =
  | { readonly type: "text"; readonly text: string }
  | { readonly type: "image"; readonly data: string; readonly mimeType: string }

export type ToolOutput = string | ReadonlyArray<Content>

export interface CallRequest {
  readonly name: string
  readonly args: Readonly<Record<string, unknown>>
  /** As the client sent it, not yet checked. */
  readonly idempotencyKey?: unknown
  /** The caller's W3C trace context, as sent. */
  readonly traceparent?: unknown
  readonly onProgress?: ((progress: Progress) => void) | undefined
}

export interface CallResult {
  readonly content: ReadonlyArray<Content>
  readonly isError?: boolean
}

export const textOf = ({ content }: CallResult): string =>
  content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")

/** The call path shows `message` to the caller, so it names the cause and the next step. */
export interface ToolFailure {
  readonly message: string
}

export class InvalidArguments extends Data.TaggedError("InvalidArguments")<{
  readonly problem: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return this.problem
  }
}

/** What a tool does to the world: nothing, only add to it, or also overwrite and remove. */
export type Access = "read" | "add" | "destroy"

export interface Listing {
  readonly name: string
  readonly description?: string | undefined
  readonly inputSchema: object
  readonly annotations?: {
    readonly readOnlyHint?: boolean | undefined
    readonly destructiveHint?: boolean | undefined
    readonly openWorldHint?: boolean | undefined
  }
  readonly _meta?: Readonly<Record<string, unknown>>
}

/** Answers the repeat of a call that was cut off. Undefined means that it had no effect, and may run again. */
export type AfterCutOff<R> = (call: CutOffCall) => Effect.Effect<ToolOutput | undefined, ToolFailure, R>

/** Fails the repeat of a call that was cut off, with what is known of that call. */
export class CutOff extends Data.TaggedError("CutOff")<{ readonly known?: string }> {
  override get message(): string {
    const known = this.known ?? "It may have had all, some or none of its effect."
    return `the server stopped during the call with this idempotency key, so it was not run again. To run it again, check its effect and use a new key. ${known}`
  }
}

export interface Tool<R> {
  readonly listing: Listing
  /** Every argument name that the tool takes, aliases included. */
  readonly accepts: ReadonlySet<string>
  readonly run: (args: Readonly<Record<string, unknown>>) => Effect.Effect<ToolOutput, ToolFailure, R>
  readonly afterCutOff?: AfterCutOff<R> | undefined
}

export type ServicesOf<T> = T extends Tool<infer R> ? R : never

interface Definition<F extends Param.Fields, R, R2> {
  readonly name: string
  /** Teaches a model when and how to use the tool, in a few lines. */
  readonly description: string
  readonly access: Access
  readonly parameters: F
  readonly handler: (args: Param.Args<F>) => Effect.Effect<ToolOutput, ToolFailure, R>
  /** Without it, a tool that changes anything is never run again. */
  readonly afterCutOff?: AfterCutOff<R2>
}

export const defineTool = <F extends Param.Fields, R, R2 = never>(definition: Definition<F, R, R2>): Tool<R | R2> => {
  const { name, description, access, parameters, handler, afterCutOff } = definition
  // An object inside the arguments refuses an unknown field. The call path judges those at the top.
  const input = Param.object(parameters, { allowUnknown: true })
  const decode = decoder(input, "", { onExcessProperty: "error" })
  return {
    listing: {
      name,
      description,
      inputSchema: input.json,
      // MCP gives `destructiveHint` no meaning for a tool that only reads.
      annotations:
        access === "read" ? { readOnlyHint: true } : { readOnlyHint: false, destructiveHint: access === "destroy" },
    },
    accepts: new Set(Object.entries(parameters).flatMap(([key, { alias }]) => (alias ? [key, alias] : [key]))),
    run: (args) =>
      Either.match(decode(args), {
        onLeft: (cause) => Effect.fail(new InvalidArguments({ problem: cause.message, cause })),
        onRight: handler,
      }),
    afterCutOff,
  }
}
