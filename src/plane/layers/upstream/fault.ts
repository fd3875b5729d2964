/** How an upstream fails, and what an agent is told: never its address, its credential or a library's message. */
import * as Data from "effect/Data"
import * as Redacted from "effect/Redacted"
import { excerpt } from "../../../domain/text/clip.ts"
import { CallFailed } from "../../services/failure.ts"
import type { Upstream } from "../../services/settings.ts"

const MAX_DETAIL = 500
/** A shorter token is likely to be a word, and hiding it would falsify results. */
const MIN_SECRET_LENGTH = 8

const FAULTS = {
  down: ["upstream_unavailable", "cannot be reached"],
  unreachable: ["upstream_unavailable", "accepts no connection in time"],
  refused: ["upstream_unauthorized", "refused the plane's credential"],
  status: ["upstream_error", "answered with an unexpected status"],
  redirect: ["upstream_error", "answered with a redirect, which the plane does not follow"],
  rpc: ["upstream_error", "answered with an error"],
  silent: ["upstream_timeout", "did not answer in time"],
  lost: ["upstream_lost", "broke off before it answered"],
  garbage: ["upstream_invalid", "sent something that is not an MCP answer"],
  endless: ["upstream_invalid", "sent an answer that is too large"],
} as const

export class Fault extends Data.TaggedError("Fault")<{
  readonly kind: keyof typeof FAULTS
  /** Whether the request may have been carried out. */
  readonly ran: boolean
  readonly status?: number | undefined
  readonly detail?: string | undefined
}> {
  override get message(): string {
    const detail = this.status ? `HTTP ${this.status}` : this.detail
    return FAULTS[this.kind][1] + (detail ? ` (${excerpt(detail, MAX_DETAIL)})` : "")
  }
}

/** For a failure of something that comes before the call, such as a handshake. */
export const beforeCall = ({ kind, status, detail }: Fault): Fault => new Fault({ kind, status, detail, ran: false })

/** Only a 4xx or a redirect turns a request away. A 5xx or a 408 may come from a proxy that had passed it on. */
export const statusFault = (status: number): Fault =>
  new Fault({
    kind: status === 401 || status === 403 ? "refused" : status >= 300 && status < 400 ? "redirect" : "status",
    ran: status < 300 || status >= 500 || status === 408 || status === 303,
    status,
  })

/** JSON-RPC's codes for a request that was not understood. */
const NOT_UNDERSTOOD: ReadonlySet<unknown> = new Set([-32700, -32600, -32601, -32602])

export const rpcFault = (code: unknown, detail: string): Fault =>
  new Fault({ kind: "rpc", ran: !NOT_UNDERSTOOD.has(code), detail })

export const explain = (what: "Workspace" | "Connection", { name }: Upstream, fault: Fault): CallFailed =>
  new CallFailed({
    code: FAULTS[fault.kind][0],
    error: `${what} '${name}' ${fault.message}. ${
      fault.ran
        ? "The call may have run: check its effect before you repeat it."
        : "Nothing was run: try again later, and tell the operator if it lasts."
    }`,
    ...(fault.ran && { transient: true }),
  })

/** Takes the upstream's token, and any other secrets, out of JSON text in which it repeats them. */
export const redactor = ({ token }: Upstream, ...others: ReadonlyArray<string>): ((json: string) => string) => {
  const secrets = [...others, token ? Redacted.value(token) : ""]
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .map((secret) => JSON.stringify(secret).slice(1, -1))
  return (json) => secrets.reduce((text, secret) => text.replaceAll(secret, "[redacted]"), json)
}
