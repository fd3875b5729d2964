/**
 * Tool parameters. Each pairs a lenient decoder (models send "20" for 20, and null for nothing) with the plain JSON
 * Schema that is published for it, in the few keywords that every model provider accepts.
 */
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import type { ParseOptions } from "effect/SchemaAST"
import { excerpt } from "../text/clip.ts"

export interface JsonSchema {
  readonly type: "string" | "integer" | "number" | "boolean" | "array" | "object"
  readonly description?: string
  readonly enum?: ReadonlyArray<string>
  readonly items?: JsonSchema
  readonly properties?: Readonly<Record<string, JsonSchema>>
  readonly required?: ReadonlyArray<string>
}

interface Spec {
  readonly json: JsonSchema
  readonly required: boolean
  /** Whether "" is a value. Otherwise it stands for an absent argument. */
  readonly keepsEmpty?: boolean
  /** Another name that is accepted but not published. */
  readonly alias?: string
}

export interface Param<A> extends Spec {
  readonly schema: Schema.Schema<A, unknown>
}

export type Fields = Readonly<Record<string, Spec & { readonly schema: Schema.Schema.All }>>
export type Args<F extends Fields> = { readonly [K in keyof F]: F[K] extends Param<infer A> ? A : never }

/** Decodes with `schema` after `loosen` has had its turn at the raw value. */
const loosely = <A, I>(schema: Schema.Schema<A, I>, loosen: (raw: unknown) => unknown): Schema.Schema<A, unknown> =>
  Schema.transform(Schema.Unknown, schema, { strict: false, decode: loosen, encode: (value) => value })

const param = <A>(
  json: JsonSchema,
  expected: string,
  is: (value: unknown) => value is A,
  loosen: (raw: unknown) => unknown,
): Param<A> => ({
  json,
  required: true,
  schema: loosely(Schema.declare(is, { message: () => `must be ${expected}` }), loosen),
})

export const fromJsonText = (raw: unknown): unknown => {
  if (typeof raw !== "string") return raw
  try {
    return JSON.parse(raw)
  } catch {
    return raw
  }
}

const isString = (value: unknown): value is string => typeof value === "string"
/** Any other number has lost its spelling when the JSON was parsed: 1.10 would become "1.1". */
const numberAsText = (raw: unknown): unknown => (Number.isSafeInteger(raw) ? String(raw) : raw)
const described = (description: string): { description?: string } => (description ? { description } : {})

/** A command, pattern, name or URL: an empty one counts as missing. */
export const string = (description: string): Param<string> =>
  param({ type: "string", ...described(description) }, "a string", isString, numberAsText)

/** Makes "" a value, where it would stand for an absent argument. */
export const orEmpty = <A>(inner: Param<A>): Param<A> => ({ ...inner, keepsEmpty: true })

/** Text to write, match or type, which may be empty. A number is refused: 1.0 would be written as "1". */
export const text = (description: string): Param<string> =>
  orEmpty(param({ type: "string", ...described(description) }, "a string", isString, (raw) => raw))

/** A string that passes `test`; `expected` completes the sentence "it must be". */
export const matching = (description: string, expected: string, test: (value: string) => boolean): Param<string> =>
  param(
    { type: "string", ...described(description) },
    expected,
    (value): value is string => isString(value) && test(value),
    numberAsText,
  )

export const path = (description: string): Param<string> =>
  matching(
    description,
    "a path of at most 4096 characters, with no NUL",
    (value) => value.length <= 4096 && !value.includes("\0"),
  )

export const boolean = (description: string): Param<boolean> =>
  param(
    { type: "boolean", ...described(description) },
    "true or false",
    (value): value is boolean => typeof value === "boolean",
    (raw) => fromJsonText(isString(raw) ? raw.toLowerCase() : raw),
  )

interface Range {
  readonly min?: number
  readonly max?: number
  /** Named in a refusal. */
  readonly unit?: string
}

const numeric =
  (type: "integer" | "number", noun: string, is: (value: unknown) => boolean) =>
  (description: string, { min = 0, max, unit }: Range = {}): Param<number> =>
    param(
      { type, ...described(description) },
      `${noun} ${max === undefined ? `of at least ${min}` : `from ${min} to ${max}`}${unit ? `, in ${unit}` : ""}`,
      (value): value is number => is(value) && Number(value) >= min && Number(value) <= (max ?? Infinity),
      fromJsonText,
    )

/** Not negative, unless `min` says otherwise. */
export const integer = numeric("integer", "a whole number", Number.isSafeInteger)
export const number = numeric("number", "a number", Number.isFinite)

export const choice = <const A extends string>(values: ReadonlyArray<A>, description: string): Param<A> =>
  param(
    { type: "string", enum: values, ...described(description) },
    `one of ${values.join(", ")}`,
    (value): value is A => values.includes(value as A),
    (raw) => (isString(raw) ? raw.toLowerCase() : raw),
  )

/** A single item stands for a list of one. */
export const list = <A>(item: Param<A>, description: string): Param<ReadonlyArray<A>> => ({
  json: { type: "array", items: item.json, ...described(description) },
  required: true,
  schema: loosely(Schema.Array(item.schema), (raw) => {
    const parsed = fromJsonText(raw)
    return Array.isArray(parsed) ? parsed : [raw]
  }),
})

/** A list that may also be written as one comma-separated string. */
export const commaList = <A>(item: Param<A>, description: string): Param<ReadonlyArray<A>> => ({
  ...list(item, description),
  keepsEmpty: true,
  schema: loosely(Schema.Array(item.schema), (raw) =>
    isString(raw) ? raw.split(/[\s,]+/).filter(Boolean) : [raw].flat(),
  ),
})

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value)

/** An object of any shape, passed on as it is. */
export const record = (description: string): Param<Record<string, unknown>> =>
  param({ type: "object", ...described(description) }, "an object", isRecord, fromJsonText)

const spelling = (name: string): string => name.toLowerCase().replace(/[-_]/g, "")

const rightSpelling = (name: string, known: ReadonlyArray<string>): string | undefined =>
  known.find((each) => spelling(each) === spelling(name))

const UNKNOWN = "unknown argument"

/** Names the unknown arguments, and what `owner` takes in their place. */
export const unknownArgumentProblem = (
  unknown: ReadonlyArray<string>,
  owner: string,
  known: ReadonlyArray<string>,
): string => {
  const [first = ""] = unknown
  const meant = rightSpelling(first, known)
  if (meant) return `${UNKNOWN} ${first}: it is spelled ${meant}`
  return `${UNKNOWN} ${excerpt(unknown.join(", "), 100)}: ${owner} takes ${known.join(", ") || "none"}. Nothing was done.`
}

const isGiven = (value: unknown): boolean => value !== undefined && value !== null && value !== ""

/** A known name in another spelling is always refused: going on without it would do something else than was meant. */
const problemWithNames = (raw: Record<string, unknown>, fields: Fields, refuseUnknown: boolean): string | undefined => {
  const known = Object.keys(fields)
  const refused: Array<string> = []
  for (const [key, value] of Object.entries(raw)) {
    if (value === null || Object.hasOwn(fields, key)) continue
    const ownName = known.find((name) => fields[name]?.alias === key)
    if (ownName === undefined) {
      if (refuseUnknown || rightSpelling(key, known)) refused.push(key)
    } else if (isGiven(value) && isGiven(raw[ownName]) && value !== raw[ownName]) {
      return `${key} and ${ownName} disagree`
    }
  }
  return refused.length === 0 ? undefined : unknownArgumentProblem(refused, "it", known)
}

const objectOf = <F extends Fields>(fields: F, refusesUnknown: (options: ParseOptions) => boolean): Param<Args<F>> => {
  const entries = Object.entries(fields)
  const required = entries.filter(([, field]) => field.required).map(([name]) => name)
  const struct = Schema.Struct(
    Object.fromEntries(
      entries.map(([name, field]) => {
        const schema = field.schema as Schema.Schema<unknown>
        return [name, field.required ? schema : Schema.optionalWith(schema, { exact: true })]
      }),
    ),
  )
  const present = (raw: Record<string, unknown>): Record<string, unknown> => {
    const given: Record<string, unknown> = {}
    for (const [name, field] of entries) {
      const value = raw[name] ?? (field.alias && raw[field.alias]) ?? null
      if (value !== null && (value !== "" || field.keepsEmpty)) given[name] = value
    }
    return given
  }
  return {
    json: {
      type: "object",
      properties: Object.fromEntries(entries.map(([name, field]) => [name, field.json])),
      ...(required.length > 0 && { required }),
    },
    required: true,
    schema: Schema.compose(
      record("").schema.pipe(Schema.filter((raw, options) => problemWithNames(raw, fields, refusesUnknown(options)))),
      loosely(struct, (raw) => present(raw as Record<string, unknown>)),
      { strict: false },
    ) as Schema.Schema<Args<F>, unknown>,
  }
}

/** An object that refuses an unknown field, if its decoder does. */
export const object = <F extends Fields>(fields: F): Param<Args<F>> =>
  objectOf(fields, ({ onExcessProperty }) => onExcessProperty === "error")

export const optional = <A>(inner: Param<A>): Param<A | undefined> =>
  ({ ...inner, required: false }) as Param<A | undefined>

export const alias = <A>(name: string, inner: Param<A>): Param<A> => ({ ...inner, alias: name })

type Decoder<A> = (raw: unknown) => Either.Either<A, string>

/** One sentence about the first fault, such as `edits[1].old_string is required`. */
const describeIssue = (issue: ParseResult.ParseIssue, root: string): string => {
  const [first] = ParseResult.ArrayFormatter.formatIssueSync(issue)
  const steps = first?.path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)) ?? []
  const name = (root + steps.join("")).replace(/^\./, "")
  const problem = first?._tag === "Missing" ? "is required" : (first?.message ?? "")
  if (name === "") return problem
  return problem.startsWith(UNKNOWN) ? `${name} has an ${problem}` : `${name} ${problem}`
}

/** `root` names the value in a failure. */
export const decoder = <A>({ schema }: Param<A>, root = "", options?: ParseOptions): Decoder<A> => {
  const decode = ParseResult.decodeUnknownEither(schema, options)
  return (raw) => Either.mapLeft(decode(raw), (issue) => describeIssue(issue, root))
}

/** A tool's arguments. An object inside them refuses an unknown field; those at the top are for the call path to judge. */
export const toolArguments = <F extends Fields>(
  fields: F,
): { readonly json: JsonSchema; readonly decode: Decoder<Args<F>> } => {
  const input = objectOf(fields, () => false)
  return { json: input.json, decode: decoder(input, "", { onExcessProperty: "error" }) }
}
