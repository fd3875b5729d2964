/** Checks the operator's token. Guesses are counted for all callers together, since a proxy hides their addresses. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { tokenMatcher } from "../../mcp/auth.ts"
import { Admin, TooManyGuesses } from "../services/admin.ts"

const GUESSES = { most: 20, perMs: 60_000 }
/** A token this long cannot be guessed, so it is always let in: strangers cannot lock its operator out. */
const UNGUESSABLE_LENGTH = 32

export const adminLayer = (expected: string): Layer.Layer<Admin> =>
  Layer.sync(Admin, () => {
    const matches = tokenMatcher(expected)
    let window = { endsAt: 0, wrong: 0 }
    return {
      accepts: Effect.fn("Admin.accepts")(function* (token) {
        if (!token) return false
        const now = yield* Clock.currentTimeMillis
        if (now >= window.endsAt) window = { endsAt: now + GUESSES.perMs, wrong: 0 }
        const right = matches(token)
        const skipsLimit = right && expected.length >= UNGUESSABLE_LENGTH
        if (window.wrong >= GUESSES.most && !skipsLimit)
          return yield* new TooManyGuesses({ seconds: Math.ceil((window.endsAt - now) / 1000) })
        if (right) return true
        window.wrong++
        if (window.wrong === GUESSES.most) yield* Effect.logWarning("many wrong admin tokens are being sent")
        return false
      }),
    }
  })
