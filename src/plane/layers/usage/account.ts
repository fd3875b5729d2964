/** An owner's terms and counts, and what the operator may change of them. */
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { parseIsoTime } from "../../../domain/time/iso-time.ts"
import { invalidRequest, type OperatorError } from "../../services/failure.ts"
import type { Allowance, Plan } from "../../services/settings.ts"
import type { Tally } from "./periods.ts"

const STANDINGS = ["active", "past_due", "inactive"] as const
const DEFAULT_MAX_RUNNING_CALLS = 1000

export interface Account {
  /** Absent: the first of the config. Null: none. */
  readonly plan?: string | null
  readonly standing: (typeof STANDINGS)[number]
  readonly graceEndsAt?: string | null
  readonly topUpBalance: number
  readonly maxRunningCalls?: number | null
  readonly billingUrl?: string | null
  readonly upgradeUrl?: string | null
  /** They include the units that running calls hold, so a kill leaves those spent. */
  readonly tallies: Readonly<Partial<Record<Allowance, Tally>>>
}

export const NEW_ACCOUNT: Account = { standing: "active", topUpBalance: 0, tallies: {} }

export const planName = (account: Account, plans: ReadonlyArray<Plan>): string | null =>
  account.plan === undefined ? (plans[0]?.name ?? null) : account.plan

export const planOf = (account: Account, plans: ReadonlyArray<Plan>): Plan | undefined =>
  plans.find(({ name }) => name === planName(account, plans))

export const capacityOf = (account: Account): number => account.maxRunningCalls ?? DEFAULT_MAX_RUNNING_CALLS

const timeOf = (text: string): number | undefined => Either.getOrUndefined(parseIsoTime(text))

const Count = Schema.Int.pipe(Schema.nonNegative())
const Link = Schema.String.pipe(
  Schema.maxLength(2000),
  Schema.filter((text) => /^https?:\/\//i.test(text) && URL.canParse(text)),
)

const Change = Schema.Struct({
  plan: Schema.NullOr(Schema.String),
  standing: Schema.Literal(...STANDINGS),
  graceEndsAt: Schema.NullOr(Schema.String.pipe(Schema.filter((text) => timeOf(text) !== undefined))),
  topUpBalance: Count,
  maxRunningCalls: Schema.NullOr(Count.pipe(Schema.positive())),
  billingUrl: Schema.NullOr(Link),
  upgradeUrl: Schema.NullOr(Link),
})

const EXPECTED: Readonly<Record<keyof typeof Change.Type, string>> = {
  plan: "a plan's name, or null",
  standing: `one of ${STANDINGS.join(", ")}`,
  graceEndsAt: "a time with its zone, such as 2030-01-31T00:00:00Z, or null",
  topUpBalance: "a whole number, 0 or more",
  maxRunningCalls: "a whole number, 1 or more, or null",
  billingUrl: "an http or https URL, or null",
  upgradeUrl: "an http or https URL, or null",
}

const decode = Schema.decodeUnknownEither(Schema.partialWith(Change, { exact: true }), { onExcessProperty: "error" })

const NOT_AN_OBJECT = `the body must be a JSON object with any of ${Object.keys(EXPECTED).join(", ")}.`

const explain = (error: ParseResult.ParseError): string => {
  const key = ParseResult.ArrayFormatter.formatErrorSync(error)[0]?.path[0]
  if (typeof key !== "string") return NOT_AN_OBJECT
  if (!Object.hasOwn(EXPECTED, key)) return `unknown key ${JSON.stringify(key)}: ${NOT_AN_OBJECT}`
  return `${key} must be ${EXPECTED[key as keyof typeof EXPECTED]}.`
}

/** Applies the body of `PUT /admin/owners/:id`. Keys that it leaves out keep their values. */
export const applyChange = (
  account: Account,
  request: unknown,
  plans: ReadonlyArray<Plan>,
): Either.Either<Account, OperatorError> => {
  const invalid = (problem: string, cause?: Error): Either.Either<never, OperatorError> =>
    Either.left(invalidRequest(problem, cause))
  if (Array.isArray(request)) return invalid(NOT_AN_OBJECT)
  const decoded = decode(request)
  if (Either.isLeft(decoded)) return invalid(explain(decoded.left), decoded.left)
  const change = decoded.right
  const names = plans.map(({ name }) => name)
  if (typeof change.plan === "string" && !names.includes(change.plan))
    return invalid(`unknown plan ${JSON.stringify(change.plan)}. The config has: ${names.join(", ") || "no plans"}.`)
  const restricts = change.plan === null || (change.standing ?? "active") !== "active" || change.maxRunningCalls
  if (restricts && plans.length === 0)
    return invalid("the config has no plans, so nothing is limited and this would have no effect. Add plane.plans.")
  const next = { ...account, ...change }
  if (change.graceEndsAt && next.standing !== "past_due") return invalid("graceEndsAt needs the standing past_due.")
  const grace = next.standing === "past_due" && next.graceEndsAt ? timeOf(next.graceEndsAt) : undefined
  return Either.right({ ...next, graceEndsAt: grace === undefined ? null : new Date(grace).toISOString() })
}
