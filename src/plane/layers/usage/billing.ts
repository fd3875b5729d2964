/** The nine refusals: each one's billing object and message. */
import { CallFailed } from "../../services/failure.ts"
import type { Allowance, Period } from "../../services/settings.ts"
import { type Account, capacityOf } from "./account.ts"

const LONGEST_RETRYABLE_SECONDS = 300
/** For what may end at any moment: a running call, or a lock. */
const SOON_SECONDS = 1
const UNAVAILABLE_SECONDS = 30

const LABELS: Readonly<Record<Allowance, { readonly name: string; readonly unit: string }>> = {
  tool_calls: { name: "Tool calls", unit: "calls" },
  app_actions: { name: "App actions", unit: "actions" },
  memory_writes: { name: "Memory writes", unit: "writes" },
}

/** Who is refused, and when. */
export interface Payer {
  readonly account: Account
  readonly plan: string | null
  /** Stands in for the links that the account lacks. */
  readonly dashboardUrl: string
  readonly now: number
}

export interface Meter {
  readonly allowance: Allowance
  readonly limit: number
  readonly per: Period
  /** Without what running calls hold. */
  readonly used: number
  readonly resetsAt: string
}

type Fields = Readonly<Record<string, unknown>>

/** `wait` is null where waiting does not help. */
const refusal = (kind: string, reason: string, wait: number | null, error: string, fields?: Fields): CallFailed => {
  const retryable = wait !== null && wait <= LONGEST_RETRYABLE_SECONDS
  const billing = { kind, reason, retryable, retryAfterSeconds: wait, ...fields }
  return new CallFailed({ code: kind, error, billing })
}

const billingUrl = ({ account, dashboardUrl }: Payer): string => account.billingUrl ?? dashboardUrl
const links = (payer: Payer): Fields => ({
  billingUrl: billingUrl(payer),
  upgradeUrl: payer.account.upgradeUrl ?? billingUrl(payer),
})

const planLimit = (payer: Payer, reason: string, wait: number | null, error: string, fields: Fields): CallFailed =>
  refusal("plan_limit", reason, wait, error, {
    ...fields,
    plan: payer.plan,
    requested: 1,
    remaining: 0,
    ...(payer.account.graceEndsAt ? { graceEndsAt: payer.account.graceEndsAt } : {}),
    topUpBalance: payer.account.topUpBalance,
    topUpAvailable: false,
    autoTopUp: { enabled: false, status: "off" },
    ...links(payer),
  })

const named = (allowance: Allowance): Fields => ({ allowance, feature: allowance, ...LABELS[allowance] })
const measured = ({ allowance, used, limit, resetsAt }: Meter): Fields => ({
  ...named(allowance),
  used,
  limit,
  resetsAt,
})
const described = ({ plan }: Payer, { allowance, limit, per }: Meter): string =>
  `The ${allowance} allowance of the '${plan}' plan (${limit} per ${per})`

export const allowanceUsedUp = (payer: Payer, meter: Meter): CallFailed => {
  const wait = Math.ceil((Date.parse(meter.resetsAt) - payer.now) / 1000)
  const next =
    wait <= LONGEST_RETRYABLE_SECONDS
      ? `Try again in ${wait} s.`
      : "Do not retry before then: ask the operator for top-up units or a larger plan."
  const error = `${described(payer, meter)} is used up until ${meter.resetsAt}. ${next}`
  return planLimit(payer, "allowance_used_up", wait, error, measured(meter))
}

export const heldByRunningRequests = (payer: Payer, meter: Meter): CallFailed => {
  const error = `${described(payer, meter)} has only units that running calls hold. Try again when they have ended.`
  return planLimit(payer, "held_by_running_requests", SOON_SECONDS, error, measured(meter))
}

export const notInPlan = (payer: Payer, allowance: Allowance): CallFailed => {
  const error = `The '${payer.plan}' plan includes no ${allowance}. Ask the operator for a plan that does.`
  return planLimit(payer, "not_in_plan", null, error, { ...named(allowance), limit: 0 })
}

export const capacityReached = (payer: Payer, running: number): CallFailed => {
  const limit = capacityOf(payer.account)
  const error = `This owner's limit on running calls (${limit}) is reached. Try again when one has ended.`
  const fields = { feature: "running_calls", name: "Running calls", unit: "calls", used: running, limit }
  return planLimit(payer, "capacity_reached", SOON_SECONDS, error, fields)
}

const paymentRequired = (payer: Payer, reason: string, error: string, fields: Fields): CallFailed =>
  refusal("payment_required", reason, null, error, { plan: payer.plan, ...fields })

export const noPlan = (payer: Payer): CallFailed =>
  paymentRequired(payer, "no_plan", "This owner has no plan. Ask the operator to set one.", links(payer))

export const planInactive = (payer: Payer): CallFailed => {
  const error = `The '${payer.plan}' plan is no longer active for this owner. Ask the operator for an active plan.`
  return paymentRequired(payer, "plan_inactive", error, links(payer))
}

export const pastDue = (payer: Payer): CallFailed => {
  const error = `Payment for the '${payer.plan}' plan is past due. Ask the operator to settle it.`
  return paymentRequired(payer, "past_due", error, { billingUrl: billingUrl(payer) })
}

export const billingBusy = (): CallFailed => {
  const error = "The plane's usage records are locked, so the call did not run. Try again."
  return refusal("provider_unavailable", "billing_busy", SOON_SECONDS, error)
}

export const billingUnavailable = (): CallFailed => {
  const error = "The plane cannot record usage, so the call did not run. Try again, and tell the operator if it lasts."
  return refusal("provider_unavailable", "billing_unavailable", UNAVAILABLE_SECONDS, error)
}
