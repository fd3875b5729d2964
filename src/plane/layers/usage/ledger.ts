/** The rules of reserving and giving back, as functions from one account to the next. */
import * as Either from "effect/Either"
import type { CallFailed } from "../../services/failure.ts"
import { ALLOWANCES, type Allowance, type Period, type Plan } from "../../services/settings.ts"
import type { AllowanceUsage } from "../../services/usage.ts"
import { type Account, capacityOf, planName, planOf } from "./account.ts"
import * as Billing from "./billing.ts"
import { add, advance, resetAfter, samePeriod } from "./periods.ts"

/** One reserved unit: of the periods that hold `at`, or of the top-up balance. */
export interface Unit {
  readonly allowance: Allowance
  readonly at: number
  readonly topUp: boolean
}

export interface Hold {
  units: ReadonlyArray<Unit>
}

export interface Situation {
  readonly plans: ReadonlyArray<Plan>
  readonly dashboardUrl: string
  readonly now: number
  /** What the owner's running calls hold. */
  readonly running: ReadonlySet<Hold>
}

const heldUnits = ({ running }: Situation): ReadonlyArray<Unit> => [...running].flatMap(({ units }) => units)

const count = (
  account: Account,
  allowance: Allowance,
  per: Period,
  situation: Situation,
): { readonly used: number; readonly held: number; readonly resetsAt: string } => {
  const tally = advance(account.tallies[allowance], situation.now)
  const held = heldUnits(situation).filter(
    (unit) => unit.allowance === allowance && !unit.topUp && samePeriod(per, unit.at, tally.at),
  ).length
  return { used: tally[per] - held, held, resetsAt: new Date(resetAfter(per, tally.at)).toISOString() }
}

/** What has no limit is counted by the month. */
export const usageOf = (account: Account, situation: Situation): ReadonlyArray<AllowanceUsage> =>
  ALLOWANCES.map((allowance) => {
    const terms = planOf(account, situation.plans)?.allowances[allowance]
    const { resetsAt, ...counts } = count(account, allowance, terms?.per ?? "month", situation)
    return { allowance, ...counts, ...(terms && { ...terms, resetsAt }) }
  })

/** Of several causes, it gives the one that lasts longest, so that no caller waits in vain. */
const refuse = (account: Account, wanted: ReadonlyArray<Allowance>, situation: Situation): CallFailed | undefined => {
  const { plans, dashboardUrl, now, running } = situation
  if (plans.length === 0) return undefined
  const payer = { account, plan: planName(account, plans), dashboardUrl, now }
  const plan = planOf(account, plans)
  if (payer.plan === null) return Billing.noPlan(payer)
  if (!plan || account.standing === "inactive") return Billing.planInactive(payer)
  const inGrace = account.graceEndsAt && now < Date.parse(account.graceEndsAt)
  if (account.standing === "past_due" && !inGrace) return Billing.pastDue(payer)
  const excluded = wanted.find((allowance) => plan.allowances[allowance]?.limit === 0)
  if (excluded) return Billing.notInPlan(payer, excluded)

  const full = wanted.filter((allowance) => isFull(account, plan, allowance, now))
  if (full.length > account.topUpBalance) {
    const meters = full
      .flatMap((allowance) => {
        const terms = plan.allowances[allowance]
        return terms ? [{ allowance, ...terms, ...count(account, allowance, terms.per, situation) }] : []
      })
      .sort((a, b) => a.resetsAt.localeCompare(b.resetsAt))
    const topUps = account.topUpBalance + heldUnits(situation).filter(({ topUp }) => topUp).length
    const usedUp = meters.filter(({ used, limit }) => used >= limit)
    // Top-up units can stand in for the allowances that reset last.
    const blocking = usedUp.at(-1 - topUps)
    if (blocking) return Billing.allowanceUsedUp(payer, blocking)
    const held = meters.find(({ used, limit }) => used < limit) ?? meters[0]
    if (held) return Billing.heldByRunningRequests(payer, held)
  }
  // A call may reserve more as it runs, so it is known by its one unit of tool_calls.
  if (running.size < capacityOf(account) || !wanted.includes("tool_calls")) return undefined
  const calls = heldUnits(situation).filter(({ allowance }) => allowance === "tool_calls").length
  return calls >= capacityOf(account) ? Billing.capacityReached(payer, calls) : undefined
}

const isFull = (account: Account, plan: Plan | undefined, allowance: Allowance, now: number): boolean => {
  const terms = plan?.allowances[allowance]
  return terms !== undefined && advance(account.tallies[allowance], now)[terms.per] >= terms.limit
}

const move = (account: Account, { allowance, at, topUp }: Unit, units: 1 | -1): Account =>
  topUp
    ? { ...account, topUpBalance: account.topUpBalance - units }
    : {
        ...account,
        tallies: { ...account.tallies, [allowance]: add(advance(account.tallies[allowance], at), units, at) },
      }

export const reserve = (
  account: Account,
  wanted: ReadonlyArray<Allowance>,
  situation: Situation,
): Either.Either<{ readonly account: Account; readonly units: ReadonlyArray<Unit> }, CallFailed> => {
  const refusal = refuse(account, wanted, situation)
  if (refusal) return Either.left(refusal)
  const { plans, now } = situation
  const units = wanted.map((allowance) => ({
    allowance,
    at: Math.max(now, account.tallies[allowance]?.at ?? 0),
    topUp: isFull(account, planOf(account, plans), allowance, now),
  }))
  return Either.right({ account: units.reduce((next, unit) => move(next, unit, 1), account), units })
}

export const giveBack = (account: Account, units: ReadonlyArray<Unit>): Account =>
  units.reduce((next, unit) => move(next, unit, -1), account)
