/**
 * API keys, which are kept in a file, and signed tokens. A signed token is `bzs_`, the claims as base64url JSON, a dot,
 * and an HMAC-SHA-256 of the text before the dot.
 */
import { createHmac } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { hashSecret, makeSecret } from "../../domain/secrets/tokens.ts"
import { tokenMatcher } from "../../mcp/auth.ts"
import { type Claims, KeyError, type KeyRecord, Keys } from "../services/keys.ts"
import { keyFile, type StoredKey } from "./keys-file.ts"

export interface KeysOptions {
  readonly file: string
  readonly signingSecret?: string | undefined
}

const KEY_PREFIX = "bzk_"
const SIGNED_PREFIX = "bzs_"
const MIN_SECRET_LENGTH = 16
const ID_LENGTH = 12

const now = Effect.map(Clock.currentTimeMillis, (time) => new Date(time).toISOString())
const withoutHash = ({ hash: _, ...record }: StoredKey): KeyRecord => record
const refuse = (reason: string): KeyError => new KeyError({ about: "token", problem: `the token ${reason}` })

export const keysLayer = ({ file, signingSecret }: KeysOptions): Layer.Layer<Keys> =>
  Layer.sync(Keys, () => {
    const records = keyFile(file)

    const signed = (body: string): Effect.Effect<string, KeyError> => {
      if (signingSecret && signingSecret.trim().length >= MIN_SECRET_LENGTH)
        return Effect.succeed(`${body}.${createHmac("sha256", signingSecret).update(body).digest("base64url")}`)
      const fault = signingSecret ? `is under ${MIN_SECRET_LENGTH} characters` : "is not set"
      return new KeyError({
        about: "secret",
        problem: `BEZIAL_SIGNING_SECRET ${fault}, and ${SIGNED_PREFIX} tokens need it`,
      })
    }

    const signedClaims = Effect.fnUntraced(function* (token: string) {
      const [body = ""] = token.split(".", 1)
      if (!tokenMatcher(yield* signed(body))(token))
        return yield* refuse("has an invalid signature: it was changed, or signed with another secret")
      return JSON.parse(Buffer.from(body.slice(SIGNED_PREFIX.length), "base64url").toString()) as Claims
    })

    const keyClaims = Effect.fnUntraced(function* (token: string) {
      if (!token.startsWith(KEY_PREFIX))
        return yield* refuse(`is invalid: it must begin with ${KEY_PREFIX} or ${SIGNED_PREFIX}`)
      const hash = hashSecret(token)
      const record = (yield* records.read).find((each) => each.hash === hash)
      if (!record) return yield* refuse(`is invalid: no such key is in ${file}`)
      if (record.revokedAt) return yield* refuse(`was revoked at ${record.revokedAt}`)
      return record
    })

    return Keys.of({
      create: Effect.fn("Keys.create")(function* ({ principal, spaces, expiresAt }) {
        const key = makeSecret(KEY_PREFIX)
        const hash = hashSecret(key)
        const record = { id: `key_${hash.slice(0, ID_LENGTH)}`, principal, spaces, createdAt: yield* now, expiresAt }
        yield* records.update((keys) => [...keys, { ...record, hash }])
        return { key, record }
      }),

      list: Effect.map(records.read, (keys) => keys.map(withoutHash)),

      revoke: Effect.fn("Keys.revoke")(function* (idOrKey) {
        const hash = hashSecret(idOrKey)
        const matches = (key: StoredKey): boolean => key.id === idOrKey || key.hash === hash
        const revokedAt = yield* now
        const revoke = (key: StoredKey): StoredKey => (matches(key) && !key.revokedAt ? { ...key, revokedAt } : key)
        const known = (yield* records.read).some(matches)
        const revoked = known && (yield* records.update((keys) => keys.map(revoke))).find(matches)
        if (revoked) return withoutHash(revoked)
        const problem = `no such key in ${file}. Give the key itself, or an id from: bezalel memory key list`
        return yield* new KeyError({ about: "file", problem })
      }),

      sign: Effect.fn("Keys.sign")(({ principal, spaces, expiresAt }) =>
        signed(SIGNED_PREFIX + Buffer.from(JSON.stringify({ principal, spaces, expiresAt })).toString("base64url")),
      ),

      authenticate: Effect.fn("Keys.authenticate")(function* (token) {
        if (token === "") return yield* refuse("is not set")
        const { principal, spaces, expiresAt }: Claims = token.startsWith(SIGNED_PREFIX)
          ? yield* signedClaims(token)
          : yield* keyClaims(token)
        if (expiresAt && Date.parse(expiresAt) <= (yield* Clock.currentTimeMillis))
          return yield* refuse(`expired at ${expiresAt}`)
        return { principal, spaces, expiresAt }
      }),
    })
  })
