/** Who a token stands for: API keys, which are stored and can be revoked, and signed principals, which are not. */
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"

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

/** The token is refused, or the key file or the signing secret cannot be used. */
export class KeyError extends Data.TaggedError("KeyError")<{
  readonly about: "token" | "file" | "secret"
  readonly problem: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return this.problem + ADVICE[this.about]
  }
}

const ADVICE = {
  token: ". Make one with: bezalel memory key create --principal NAME",
  file: "",
  secret: ". Make one with: openssl rand -hex 32",
}

export class Keys extends Context.Tag("bezalel/memory/Keys")<
  Keys,
  {
    /** The only time that the key is seen. */
    readonly create: (claims: Claims) => Effect.Effect<{ key: string; record: KeyRecord }, KeyError>
    readonly list: Effect.Effect<ReadonlyArray<KeyRecord>, KeyError>
    /** Safe to repeat. */
    readonly revoke: (idOrKey: string) => Effect.Effect<KeyRecord, KeyError>
    readonly sign: (claims: Claims & { readonly expiresAt: string }) => Effect.Effect<string, KeyError>
    /** Cheap enough for every call: the key file is read again only when it has changed. */
    readonly authenticate: (token: string) => Effect.Effect<Claims, KeyError>
  }
>() {}
