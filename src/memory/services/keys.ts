/** Who a token stands for: API keys, which are stored and can be revoked, and signed principals, which are not. */
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"

export const KEY_PREFIX = "bzk_"
export const SIGNED_PREFIX = "bzs_"
export const MIN_SECRET_LENGTH = 16

export interface Claims {
  readonly principal: string
  readonly spaces: ReadonlyArray<string>
  /** ISO 8601. */
  readonly expiresAt?: string | undefined
}

export interface KeyRecord extends Claims {
  readonly id: string
  readonly createdAt: string
  readonly revokedAt?: string | undefined
}

export class TokenRefused extends Data.TaggedError("TokenRefused")<{ readonly reason: string }> {
  override get message(): string {
    return `the token ${this.reason}. Make one with: bezalel memory key create --principal NAME`
  }
}

export class NoSuchKey extends Data.TaggedError("NoSuchKey")<{ readonly file: string }> {
  override get message(): string {
    return `no such key in ${this.file}. Give the key itself, or an id from: bezalel memory key list`
  }
}

export class KeyFileUnusable extends Data.TaggedError("KeyFileUnusable")<{
  readonly file: string
  readonly reason: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return `cannot use the key file ${this.file}: ${this.reason}`
  }
}

export class SecretUnusable extends Data.TaggedError("SecretUnusable")<{ readonly missing: boolean }> {
  override get message(): string {
    const fault = this.missing ? "is not set" : `is under ${MIN_SECRET_LENGTH} characters`
    return `BEZIAL_SIGNING_SECRET ${fault}, and ${SIGNED_PREFIX} tokens need it. Make one with: openssl rand -hex 32`
  }
}

export type AuthenticationError = TokenRefused | KeyFileUnusable | SecretUnusable

export class Keys extends Context.Tag("bezalel/memory/Keys")<
  Keys,
  {
    /** The only time that the key is seen. */
    readonly create: (claims: Claims) => Effect.Effect<{ key: string; record: KeyRecord }, KeyFileUnusable>
    readonly list: Effect.Effect<ReadonlyArray<KeyRecord>, KeyFileUnusable>
    /** Safe to repeat. */
    readonly revoke: (idOrKey: string) => Effect.Effect<KeyRecord, KeyFileUnusable | NoSuchKey>
    readonly sign: (claims: Claims & { readonly expiresAt: string }) => Effect.Effect<string, SecretUnusable>
    /** Cheap enough for every call: the key file is read again only when it has changed. */
    readonly authenticate: (token: string) => Effect.Effect<Claims, AuthenticationError>
  }
>() {}
