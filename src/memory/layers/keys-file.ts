/** The file of key records. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { decoder } from "../../domain/schema/decode.ts"
import { isRecord } from "../../domain/schema/json.ts"
import { changeStamp, readPrivateFile, replacePrivateFile } from "../../platform/private-file.ts"
import { openDatabase } from "../../platform/sqlite/database.ts"
import { realPathOf } from "../../platform/stat.ts"
import { KeyFileUnusable, type KeyRecord } from "../services/keys.ts"

const FORMAT = 1

export interface StoredKey extends KeyRecord {
  readonly hash: string
}

type StoredKeys = ReadonlyArray<StoredKey>

export interface KeyFile {
  readonly read: Effect.Effect<StoredKeys, KeyFileUnusable>
  /** Applies a change while no other process can, and gives the records after it. */
  readonly update: (change: (keys: StoredKeys) => StoredKeys) => Effect.Effect<StoredKeys, KeyFileUnusable>
}

const Time = Schema.String.pipe(Schema.filter((text) => !Number.isNaN(Date.parse(text)) || "must be a date"))
const OptionalTime = Schema.optionalWith(Schema.Union(Time, Schema.Literal("")), { nullable: true })

const Key = Schema.Struct({
  id: Schema.String,
  hash: Schema.String,
  principal: Schema.String,
  spaces: Schema.Array(Schema.String),
  createdAt: Time,
  expiresAt: OptionalTime,
  revokedAt: OptionalTime,
})

const decodeKeys = decoder({ schema: Schema.Array(Key) }, "keys")

type Outcome = Either.Either<StoredKeys, KeyFileUnusable>

export const keyFile = (file: string): KeyFile => {
  const unusable = (reason: string, cause?: unknown): KeyFileUnusable => new KeyFileUnusable({ file, reason, cause })
  const failed = (cause: unknown): KeyFileUnusable => unusable((cause as Error).message, cause)

  const load = (): Outcome =>
    Either.gen(function* () {
      const text = yield* Either.try({ try: () => readPrivateFile(file).trim(), catch: failed })
      if (text === "") return []
      const parsed = yield* Either.try({
        try: (): unknown => JSON.parse(text),
        catch: (cause) => unusable("it is not valid JSON. Restore it, or remove it and make new keys", cause),
      })
      if (!isRecord(parsed) || parsed.version !== FORMAT)
        return yield* Either.left(unusable(`it is not in format version ${FORMAT}, the one that this program reads`))
      return yield* Either.mapLeft(decodeKeys(parsed.keys), failed)
    })

  const save = (target: string, keys: StoredKeys): Outcome => {
    const text = `${JSON.stringify({ version: FORMAT, keys }, null, 2)}\n`
    return Either.map(Either.try({ try: () => replacePrivateFile(target, text), catch: failed }), () => keys)
  }

  let cached: { readonly stamp: string; readonly keys: StoredKeys } | undefined
  return {
    read: Effect.gen(function* () {
      // Every change makes the file longer, so it changes the stamp.
      const stamp = yield* Effect.try({ try: () => changeStamp(file), catch: failed })
      if (cached?.stamp !== stamp) cached = { stamp, keys: yield* load() }
      return cached.keys
    }),
    update: Effect.fnUntraced(function* (change) {
      // Replacing a link would leave a revoked key valid for those who read its target.
      const target = realPathOf(file) ?? file
      // An empty database is a lock that a kill frees. It lies beside the key file, which several roots may share.
      const outcome = yield* openDatabase({ file: `${target}.lock`, formats: [], durable: false }).pipe(
        Effect.flatMap((lock) => lock.write(() => Either.flatMap(load(), (keys) => save(target, change(keys))))),
        Effect.scoped,
        Effect.mapError(failed),
      )
      return yield* outcome
    }),
  }
}
