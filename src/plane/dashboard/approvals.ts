/** The section in which the operator judges calls. */
import { type Html, markup } from "../pages/html.ts"
import type { Approval } from "../services/approvals.ts"
import { badge, count, form, hint, paged, section, time, type View } from "./parts.ts"

const APPROVALS_PER_PAGE = 10
const DECIDED_SHOWN = 5

/** The same JSON value, with escapes for the characters that are invisible or that reorder the text around them. */
export const exactJson = (value: unknown): string =>
  JSON.stringify(value, null, 2).replace(/(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu, (character) =>
    character
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  )

export const approvalsSection = (view: View, approvals: ReadonlyArray<Approval>): Html => {
  const card = (approval: Approval): Html => {
    const { id, slug, state, agentId, owner, createdAt, expiresAt } = approval
    const buttons = markup`<div class="row"><button name="decision" value="approve" class="primary">Approve</button>
<button name="decision" value="deny" class="bad">Deny</button><small>expires ${time(expiresAt)}</small></div>`
    return markup`<article><strong>${slug}</strong> ${badge(state === "pending" ? "warn" : "soft", state)}<br>
<small>Asked by <bdi>${view.nameOf(agentId)}</bdi> (${agentId}) of <bdi>${owner}</bdi> at ${time(createdAt)} · ${id}</small>
<pre>${exactJson(approval.arguments)}</pre>${state === "pending" && form(view, `/approvals/${encodeURIComponent(id)}`, buttons)}</article>`
  }
  const pending = approvals.filter(({ state }) => state === "pending")
  const decided = approvals.filter(({ state }) => state !== "pending").slice(0, DECIDED_SHOWN)
  return section("approvals", "Approvals", `${count(pending.length)} waiting`, [
    pending.length > 0
      ? paged(view, "approvals", pending, APPROVALS_PER_PAGE, (shown) => shown.map(card))
      : hint("No call is waiting for you."),
    decided.length > 0 &&
      markup`<details><summary class="soft">Earlier approvals</summary>${decided.map(card)}</details>`,
  ])
}
