/** Decodes a value with a `Param` or a plain Schema, and names the first fault in one sentence. */
import * as Data from "effect/Data"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import type * as Schema from "effect/Schema"
import type { ParseOptions } from "effect/SchemaAST"
import { UNKNOWN_ARGUMENT } from "./field-names.ts"

export class InvalidValue extends Data.TaggedError("InvalidValue")<{
  /** Where the fault is, such as `edits[1].old_string`. Empty for the value as a whole. */
  readonly path: string
  /** Such as "is required". */
  readonly problem: string
  readonly cause: ParseResult.ParseIssue
}> {
  override get message(): string {
    const { path, problem } = this
    if (path === "") return problem
    return problem.startsWith(UNKNOWN_ARGUMENT) ? `${path} has an ${problem}` : `${path} ${problem}`
  }
}

export type Decoder<A> = (raw: unknown) => Either.Either<A, InvalidValue>

const invalidValue = (cause: ParseResult.ParseIssue, root: string): InvalidValue => {
  const [first] = ParseResult.ArrayFormatter.formatIssueSync(cause)
  const steps = first?.path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)) ?? []
  const path = (root + steps.join("")).replace(/^\./, "")
  const problem = first?._tag === "Missing" ? "is required" : (first?.message ?? "")
  return new InvalidValue({ path, problem, cause })
}

/** `root` names the value in a failure. */
export const decoder = <A, I>(
  { schema }: { readonly schema: Schema.Schema<A, I> },
  root = "",
  options?: ParseOptions,
): Decoder<A> => {
  const decode = ParseResult.decodeUnknownEither(schema, options)
  return (raw) => Either.mapLeft(decode(raw), (issue) => invalidValue(issue, root))
}
