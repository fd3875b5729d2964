/** The rule for an argument that a tool does not take. A tool that changes anything must not go on without it. */
import * as Either from "effect/Either"
import { unknownArgumentProblem } from "../domain/schema/field-names.ts"
import { excerpt } from "../domain/text/clip.ts"
import { type CallRequest, InvalidArguments, type Tool } from "./tool.ts"

/** What clients add to calls for their own use. None of them tells the tool what to do. */
const CLIENT_ARGUMENTS: ReadonlySet<string> = new Set([
  // Gemini CLI
  "wait_for_previous",
  // Cline
  "task_progress",
  // Cursor, for a tool without parameters
  "random_string",
  // n8n
  "toolCallId",
  "sessionId",
  "chatInput",
  "tool",
])

/** n8n also adds `action`, always with this value. With any other, it could be an instruction to the tool. */
const isFromClient = (name: string, value: unknown): boolean =>
  CLIENT_ARGUMENTS.has(name) || (name === "action" && value === "sendMessage")

/**
 * Refuses the call, or gives the note to put after its result, which is empty if every argument is known.
 * `refuseAlways` is for a tool that changes nothing, but whose result a note would spoil, as it would JSON.
 * The tool's own decoder checks the objects inside the arguments.
 */
export const checkArgumentNames = (
  { listing, accepts }: Tool<unknown>,
  args: CallRequest["args"],
  refuseAlways: boolean,
): Either.Either<string, InvalidArguments> => {
  const unknown = Object.keys(args).filter(
    (name) => !accepts.has(name) && args[name] !== null && !isFromClient(name, args[name]),
  )
  if (unknown.length === 0) return Either.right("")
  if (listing.annotations?.readOnlyHint && !refuseAlways)
    return Either.right(`\n[Ignored unknown arguments: ${excerpt(unknown.join(", "), 100)}]`)
  const { properties = {} } = listing.inputSchema as { readonly properties?: object }
  const problem = unknownArgumentProblem(unknown, listing.name, Object.keys(properties))
  return Either.left(new InvalidArguments({ problem }))
}
