/**
 * Parameters, for tools and for settings. Each pairs a lenient decoder (a model or a variable gives "20" for 20) with the
 * plain JSON Schema that is published for it, in the few keywords that every model provider accepts.
 */
import { flow, identity } from "effect/Function"
import { isBoolean, isString } from "effect/Predicate"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import { problemWithNames } from "./field-names.ts"
import { fromJsonText, isRecord } from "./json.ts"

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

type Coerce = (raw: unknown) => unknown

/** Converts the raw value with `coerce`, and then decodes it with `schema`. */
export const coerced = <A, I>(schema: Schema.Schema<A, I>, coerce: Coerce): Schema.Schema<A, unknown> =>
  Schema.transform(Schema.Unknown, schema, { strict: false, decode: coerce, encode: (value) => value })

const typed = (type: JsonSchema["type"], description: string, more?: Partial<JsonSchema>): JsonSchema => ({
  type,
  ...more,
  ...(description && { description }),
})

const param = <A>(json: JsonSchema, expected: string, is: (value: unknown) => boolean, coerce: Coerce): Param<A> => {
  const schema = Schema.declare((value): value is A => is(value), { message: () => `must be ${expected}` })
  return { json, required: true, schema: coerced(schema, coerce) }
}

/** Any other number has lost its spelling when the JSON was parsed: 1.10 would become "1.1". */
const numberAsText = (raw: unknown): unknown => (Number.isSafeInteger(raw) ? String(raw) : raw)
const lowerCased = (raw: unknown): unknown => (isString(raw) ? raw.toLowerCase() : raw)

/** A command, pattern, name or URL: an empty one counts as missing. */
export const string = (description: string): Param<string> =>
  param(typed("string", description), "a string", isString, numberAsText)

/** Makes "" a value, where it would stand for an absent argument. */
export const orEmpty = <A>(inner: Param<A>): Param<A> => ({ ...inner, keepsEmpty: true })

/** Text to write, match or type, which may be empty. A number is refused: 1.0 would be written as "1". */
export const text = (description: string): Param<string> =>
  orEmpty(param(typed("string", description), "a string", isString, identity))

/** A string that passes `test`; `expected` completes the sentence "it must be". */
export const matching = (description: string, expected: string, test: (value: string) => boolean): Param<string> =>
  param(typed("string", description), expected, (value) => isString(value) && test(value), numberAsText)

export const path = (description: string): Param<string> =>
  matching(
    description,
    "a path of at most 4096 characters, with no NUL",
    (value) => value.length <= 4096 && !value.includes("\0"),
  )

export const boolean = (description: string): Param<boolean> =>
  param(typed("boolean", description), "true or false", isBoolean, flow(lowerCased, fromJsonText))

interface Range {
  readonly min?: number
  readonly max?: number
  /** Named in a refusal. */
  readonly unit?: string
}

const numeric =
  (type: "integer" | "number", noun: string, is: (value: unknown) => boolean) =>
  (description: string, { min = 0, max = Infinity, unit }: Range = {}): Param<number> => {
    const bounds = max === Infinity ? `of at least ${min}` : `from ${min} to ${max}`
    const expected = unit ? `${noun} ${bounds}, in ${unit}` : `${noun} ${bounds}`
    const isInRange = (value: unknown): boolean => is(value) && Number(value) >= min && Number(value) <= max
    return param(typed(type, description), expected, isInRange, fromJsonText)
  }

/** Not negative, unless `min` says otherwise. */
export const integer = numeric("integer", "a whole number", Number.isSafeInteger)
export const number = numeric("number", "a number", Number.isFinite)

export const choice = <const A extends string>(values: ReadonlyArray<A>, description: string): Param<A> =>
  param(
    typed("string", description, { enum: values }),
    `one of ${values.join(", ")}`,
    (value) => values.includes(value as A),
    lowerCased,
  )

/** A single item stands for a list of one. */
export const list = <A>(item: Param<A>, description: string): Param<ReadonlyArray<A>> => ({
  json: typed("array", description, { items: item.json }),
  required: true,
  schema: coerced(Schema.Array(item.schema), (raw) => {
    const parsed = fromJsonText(raw)
    return Array.isArray(parsed) ? parsed : [raw]
  }),
})

/** A list that may also be written as one comma-separated string. */
export const commaList = <A>(item: Param<A>, description: string): Param<ReadonlyArray<A>> => ({
  ...list(item, description),
  keepsEmpty: true,
  schema: coerced(Schema.Array(item.schema), (raw) =>
    isString(raw) ? raw.split(/[\s,]+/).filter(Boolean) : [raw].flat(),
  ),
})

/** An object of any shape, passed on as it is. */
export const record = (description: string): Param<Record<string, unknown>> =>
  param(typed("object", description), "an object", isRecord, fromJsonText)

/** An object with these fields. It refuses any other field if its decoder asks for that, unless `allowUnknown` is set. */
export const object = <F extends Fields>(fields: F, { allowUnknown = false } = {}): Param<Args<F>> => {
  const entries = Object.entries(fields)
  const properties = Record.map(fields, ({ json }) => json)
  const required = entries.filter(([, field]) => field.required).map(([name]) => name)
  const struct = Schema.Struct(
    Record.map(fields as Fields, ({ required, schema }) =>
      required
        ? (schema as Schema.Schema<unknown>)
        : Schema.optionalWith(schema as Schema.Schema<unknown>, { exact: true }),
    ),
  )
  const givenFields = (raw: Record<string, unknown>): Record<string, unknown> => {
    const given: Record<string, unknown> = {}
    for (const [name, field] of entries) {
      const value = raw[name] ?? (field.alias && raw[field.alias]) ?? null
      if (value !== null && (value !== "" || field.keepsEmpty)) given[name] = value
    }
    return given
  }
  const withKnownNames = Schema.filter<Schema.Schema<Record<string, unknown>, unknown>>((raw, { onExcessProperty }) =>
    problemWithNames(raw, fields, !allowUnknown && onExcessProperty === "error"),
  )
  return {
    json: { type: "object", properties, ...(required.length > 0 && { required }) },
    required: true,
    schema: Schema.compose(
      withKnownNames(record("").schema),
      coerced(struct, (raw) => givenFields(raw as Record<string, unknown>)),
      { strict: false },
    ) as Schema.Schema<Args<F>, unknown>,
  }
}

export const optional = <A>(inner: Param<A>): Param<A | undefined> =>
  ({ ...inner, required: false }) as Param<A | undefined>

/** Also accepts the parameter under this name, which is not published. */
export const alias = <A>(name: string, inner: Param<A>): Param<A> => ({ ...inner, alias: name })
