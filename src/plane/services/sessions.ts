/** Who is signed in to the dashboard. */
import * as Context from "effect/Context"
import type { Agent } from "./agents.ts"

export const SESSION_SECONDS = 12 * 60 * 60

/** What a form led to. The next page shows it, once. */
export type Notice =
  | { readonly kind: "minted"; readonly agent: Agent; readonly token: string }
  | { readonly kind: "done"; readonly message: string }
  | { readonly kind: "problem"; readonly message: string; readonly form: URLSearchParams }

export interface Session {
  readonly endsAt: number
  /** Every form carries it, and no other site can read it. */
  readonly csrf: string
  /** The mint forms that have been sent, so that none mints twice. */
  readonly sentForms: Set<string>
  readonly notices: Array<Notice>
}

export class Sessions extends Context.Tag("bezalel/plane/Sessions")<
  Sessions,
  {
    /** Gives the id, which is the cookie's value. */
    readonly open: () => string
    readonly find: (id: string) => Session | undefined
    readonly close: (id: string) => void
  }
>() {}
