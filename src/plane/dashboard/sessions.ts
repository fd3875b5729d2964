/** Who is signed in. Sessions live in memory, so a restart, and with it a new admin token, ends them all. */
import { hash, randomBytes } from "node:crypto"
import * as Context from "effect/Context"
import type { Agent } from "../services/agents.ts"

export const SESSION_SECONDS = 12 * 60 * 60
const MAX_SESSIONS = 100

export const randomId = (): string => randomBytes(32).toString("base64url")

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
  readonly spent: Set<string>
  readonly notices: Array<Notice>
}

export interface SessionStore {
  /** Gives the cookie's value. */
  readonly open: (now: number) => string
  readonly find: (id: string, now: number) => Session | undefined
  readonly close: (id: string) => void
}

export const sessionStore = (): SessionStore => {
  // Keyed by hash, so that the time of a look-up says nothing about an id.
  const sessions = new Map<string, Session>()
  const key = (id: string): string => hash("sha256", id)
  return {
    open: (now) => {
      for (const [oldest, { endsAt }] of sessions) {
        if (endsAt <= now || sessions.size >= MAX_SESSIONS) sessions.delete(oldest)
      }
      const id = randomId()
      sessions.set(key(id), { endsAt: now + SESSION_SECONDS * 1000, csrf: randomId(), spent: new Set(), notices: [] })
      return id
    },
    find: (id, now) => {
      const session = sessions.get(key(id))
      return session && session.endsAt > now ? session : undefined
    },
    close: (id) => void sessions.delete(key(id)),
  }
}

export class Sessions extends Context.Reference<Sessions>()("bezalel/plane/Sessions", { defaultValue: sessionStore }) {}
