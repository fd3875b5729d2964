/** An owner's terms and counts, and what the operator may change of them. */
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { decoder } from "../../../domain/schema/decode.ts"
import { isRecord } from "../../../domain/schema/json.ts"
import { parseIsoTime } from "../../../domain/time/iso-time.ts"
import { invalidRequest, type Refused } from "../../services/failure.ts"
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

/** One reserved unit: of the periods that hold `at`, or of the top-up balance. */
export interface Unit {
  readonly allowance: Allowance
  readonly at: number
  readonly topUp: boolean
}

/** The units of one running call. */
export interface Reservation {
  units: ReadonlyArray<Unit>
}

/** An owner at one moment. */
export interface Owner {
  readonly account: Account
  readonly planName: string | null
  /** Undefined if the config has no plan of that name. */
  readonly plan: Plan | undefined
  readonly running: ReadonlySet<Reservation>
  /** Stands in for the links that the account lacks. */
  readonly dashboardUrl: string
  readonly now: number
}

export const capacityOf = (account: Account): number => account.maxRunningCalls ?? DEFAULT_MAX_RUNNING_CALLS

const timeOf = (text: string): number | undefined => Either.getOrUndefined(parseIsoTime(text))

const mustBe = <A, I>(expected: string, schema: Schema.Schema<A, I>): Schema.Schema<A, I> =>
  schema.annotations({ message: () => ({ message: `must be ${expected}.`, override: true }) })

const Time = Schema.String.pipe(Schema.filter((text) => timeOf(text) !== undefined))
const isLink = (text: string): boolean => text.length <= 2000 && /^https?:\/\//i.test(text) && URL.canParse(text)
const Link = mustBe("an http or https URL, or null", Schema.NullOr(Schema.String.pipe(Schema.filter(isLink))))

const Change = Schema.Struct({
  plan: mustBe("a plan's name, or null", Schema.NullOr(Schema.String)),
  standing: mustBe(`one of ${STANDINGS.join(", ")}`, Schema.Literal(...STANDINGS)),
  graceEndsAt: mustBe("a time with its zone, such as 2030-01-31T00:00:00Z, or null", Schema.NullOr(Time)),
  topUpBalance: mustBe("a whole number, 0 or more", Schema.NonNegativeInt),
  maxRunningCalls: mustBe("a whole number, 1 or more, or null", Schema.NullOr(Schema.Int.pipe(Schema.positive()))),
  billingUrl: Link,
  upgradeUrl: Link,
})

const decode = decoder({ schema: Schema.partialWith(Change, { exact: true }) })

const NOT_AN_OBJECT = `the body must be a JSON object with any of ${Object.keys(Change.fields).join(", ")}.`

/** Applies the body of `PUT /admin/owners/:id`. Keys that it leaves out keep their values. */
export const applyChange = (
  account: Account,
  request: unknown,
  plans: ReadonlyArray<Plan>,
): Either.Either<Account, Refused> => {
  const invalid = (problem: string, cause?: Error): Either.Either<never, Refused> =>
    Either.left(invalidRequest(problem, cause))
  if (!isRecord(request)) return invalid(NOT_AN_OBJECT)
  const unknown = Object.keys(request).find((key) => !Object.hasOwn(Change.fields, key))
  if (unknown !== undefined) return invalid(`unknown key ${JSON.stringify(unknown)}: ${NOT_AN_OBJECT}`)
  const decoded = decode(request)
  if (Either.isLeft(decoded)) return invalid(decoded.left.message, decoded.left)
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
