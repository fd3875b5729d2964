/** The rules of reserving and giving back, as functions from one account to the next. */
import * as Either from "effect/Either"
import type { CallFailed } from "../../services/failure.ts"
import { ALLOWANCES, type Allowance, type Period, type Plan } from "../../services/settings.ts"
import type { AllowanceUsage } from "../../services/usage.ts"
import { type Account, capacityOf, planName, planOf } from "./account.ts"
import * as Billing from "./billing.ts"
import { add, advance, resetAfter, samePeriod } from "./periods.ts"

/** One reserved unit: of the periods that hold `at`, or of the top-up balance. */
interface Unit {
  readonly allowance: Allowance
  readonly at: number
  readonly topUp: boolean
}

/** The units of one running call. */
export interface Reservation {
  units: ReadonlyArray<Unit>
}

export interface UsageContext {
  readonly plans: ReadonlyArray<Plan>
  readonly dashboardUrl: string
  readonly now: number
  /** What the owner's running calls hold. */
  readonly running: ReadonlySet<Reservation>
}

const heldUnits = ({ running }: UsageContext): ReadonlyArray<Unit> => [...running].flatMap(({ units }) => units)

const count = (
  account: Account,
  allowance: Allowance,
  per: Period,
  context: UsageContext,
): { readonly used: number; readonly held: number; readonly resetsAt: string } => {
  const tally = advance(account.tallies[allowance], context.now)
  const held = heldUnits(context).filter(
    (unit) => unit.allowance === allowance && !unit.topUp && samePeriod(per, unit.at, tally.at),
  ).length
  return { used: tally[per] - held, held, resetsAt: new Date(resetAfter(per, tally.at)).toISOString() }
}

/** What has no limit is counted by the month. */
export const usageOf = (account: Account, context: UsageContext): ReadonlyArray<AllowanceUsage> =>
  ALLOWANCES.map((allowance) => {
    const terms = planOf(account, context.plans)?.allowances[allowance]
    const { resetsAt, ...counts } = count(account, allowance, terms?.per ?? "month", context)
    return { allowance, ...counts, ...(terms && { ...terms, resetsAt }) }
  })

/** Undefined if every wanted allowance has a unit left, or the top-up balance covers those that have none. */
const findLimitReached = (
  owner: Billing.RefusedOwner,
  plan: Plan,
  wanted: ReadonlyArray<Allowance>,
  context: UsageContext,
): CallFailed | undefined => {
  const { account, now } = owner
  const full = wanted.filter((allowance) => isFull(account, plan, allowance, now))
  if (full.length <= account.topUpBalance) return undefined
  const states = full.flatMap((allowance) => {
    const terms = plan.allowances[allowance]
    return terms ? [{ allowance, ...terms, ...count(account, allowance, terms.per, context) }] : []
  })
  states.sort((a, b) => a.resetsAt.localeCompare(b.resetsAt))
  const topUps = account.topUpBalance + heldUnits(context).filter(({ topUp }) => topUp).length
  // Top-up units can stand in for the allowances that reset last.
  const usedUp = states.filter(({ used, limit }) => used >= limit).at(-1 - topUps)
  if (usedUp) return Billing.allowanceUsedUp(owner, usedUp)
  const held = states.find(({ used, limit }) => used < limit) ?? states[0]
  return held && Billing.heldByRunningRequests(owner, held)
}

/** Of several causes, it gives the one that lasts longest, so that no caller waits for nothing. */
const findRefusal = (
  account: Account,
  wanted: ReadonlyArray<Allowance>,
  context: UsageContext,
): CallFailed | undefined => {
  const { plans, dashboardUrl, now, running } = context
  if (plans.length === 0) return undefined
  const owner = { account, plan: planName(account, plans), dashboardUrl, now }
  const plan = planOf(account, plans)
  if (owner.plan === null) return Billing.noPlan(owner)
  if (!plan || account.standing === "inactive") return Billing.planInactive(owner)
  const inGrace = account.graceEndsAt && now < Date.parse(account.graceEndsAt)
  if (account.standing === "past_due" && !inGrace) return Billing.pastDue(owner)
  const excluded = wanted.find((allowance) => plan.allowances[allowance]?.limit === 0)
  if (excluded) return Billing.notInPlan(owner, excluded)

  const limitReached = findLimitReached(owner, plan, wanted, context)
  if (limitReached) return limitReached
  // A call may reserve more as it runs, so it is known by its one unit of tool_calls.
  if (running.size < capacityOf(account) || !wanted.includes("tool_calls")) return undefined
  const calls = heldUnits(context).filter(({ allowance }) => allowance === "tool_calls").length
  return calls >= capacityOf(account) ? Billing.capacityReached(owner, calls) : undefined
}

const isFull = (account: Account, plan: Plan | undefined, allowance: Allowance, now: number): boolean => {
  const terms = plan?.allowances[allowance]
  return terms !== undefined && advance(account.tallies[allowance], now)[terms.per] >= terms.limit
}

const charge = (account: Account, { allowance, at, topUp }: Unit, units: 1 | -1): Account =>
  topUp
    ? { ...account, topUpBalance: account.topUpBalance - units }
    : {
        ...account,
        tallies: { ...account.tallies, [allowance]: add(advance(account.tallies[allowance], at), units, at) },
      }

export const reserve = (
  account: Account,
  wanted: ReadonlyArray<Allowance>,
  context: UsageContext,
): Either.Either<{ readonly account: Account; readonly units: ReadonlyArray<Unit> }, CallFailed> => {
  const refusal = findRefusal(account, wanted, context)
  if (refusal) return Either.left(refusal)
  const { plans, now } = context
  const units = wanted.map((allowance) => ({
    allowance,
    at: Math.max(now, account.tallies[allowance]?.at ?? 0),
    topUp: isFull(account, planOf(account, plans), allowance, now),
  }))
  return Either.right({ account: units.reduce((next, unit) => charge(next, unit, 1), account), units })
}

export const refundUnits = (account: Account, units: ReadonlyArray<Unit>): Account =>
  units.reduce((next, unit) => charge(next, unit, -1), account)
