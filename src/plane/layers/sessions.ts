/** The dashboard's sessions live in memory, so a restart, and with it a new admin token, ends them all. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { hashSecret, makeSecret } from "../../domain/secrets/tokens.ts"
import { SESSION_SECONDS, type Session, Sessions } from "../services/sessions.ts"

const MAX_SESSIONS = 100

export const SessionsLive: Layer.Layer<Sessions> = Layer.effect(
  Sessions,
  Effect.map(Effect.clock, (clock) => {
    // Keyed by hash, so that the time of a look-up says nothing about an id.
    const sessions = new Map<string, Session>()
    return {
      open: () => {
        const now = clock.unsafeCurrentTimeMillis()
        for (const [oldest, { endsAt }] of sessions) {
          if (endsAt <= now || sessions.size >= MAX_SESSIONS) sessions.delete(oldest)
        }
        const id = makeSecret("")
        const endsAt = now + SESSION_SECONDS * 1000
        sessions.set(hashSecret(id), { endsAt, csrf: makeSecret(""), sentForms: new Set(), notices: [] })
        return id
      },
      find: (id) => {
        const session = sessions.get(hashSecret(id))
        return session && session.endsAt > clock.unsafeCurrentTimeMillis() ? session : undefined
      },
      close: (id) => void sessions.delete(hashSecret(id)),
    }
  }),
)
