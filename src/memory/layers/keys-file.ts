/** The file of key records. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { decoder } from "../../domain/schema/decode.ts"
import { fromJsonText, isRecord } from "../../domain/schema/json.ts"
import { changeStamp, readPrivateFile, replacePrivateFile } from "../../platform/private-file.ts"
import { openDatabase } from "../../platform/sqlite/database.ts"
import { realPathOf } from "../../platform/stat.ts"
import { KeyError, type KeyRecord } from "../services/keys.ts"

const FORMAT = 1

export interface StoredKey extends KeyRecord {
  readonly hash: string
}

type StoredKeys = ReadonlyArray<StoredKey>

export interface KeyFile {
  readonly read: Effect.Effect<StoredKeys, KeyError>
  /** Applies a change while no other process can, and gives the records after it. */
  readonly update: (change: (keys: StoredKeys) => StoredKeys) => Effect.Effect<StoredKeys, KeyError>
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

/** Throws if the file cannot be used. */
const load = (file: string): StoredKeys => {
  const text = readPrivateFile(file).trim()
  if (text === "") return []
  const parsed = fromJsonText(text)
  if (parsed === text) throw new Error("it is not valid JSON. Restore it, or remove it and make new keys")
  if (!isRecord(parsed) || parsed.version !== FORMAT)
    throw new Error(`it is not in format version ${FORMAT}, the one that this program reads`)
  return Either.getOrThrowWith(decodeKeys(parsed.keys), (error) => error)
}

export const keyFile = (file: string): KeyFile => {
  const failed = (cause: unknown): KeyError =>
    new KeyError({ about: "file", problem: `cannot use the key file ${file}: ${(cause as Error).message}`, cause })
  let cached: { readonly stamp: string; readonly keys: StoredKeys } | undefined
  const read = (): StoredKeys => {
    // Every change makes the file longer, so it changes the stamp.
    const stamp = changeStamp(file)
    if (cached?.stamp !== stamp) cached = { stamp, keys: load(file) }
    return cached.keys
  }
  return {
    read: Effect.try({ try: read, catch: failed }),
    update: Effect.fnUntraced(function* (change) {
      // Replacing a link would leave a revoked key valid for those who read its target.
      const target = realPathOf(file) ?? file
      const save = (): StoredKeys => {
        const keys = change(load(file))
        replacePrivateFile(target, `${JSON.stringify({ version: FORMAT, keys }, null, 2)}\n`)
        return keys
      }
      // An empty database is a lock that a kill frees. It lies beside the key file, which several roots may share.
      return yield* openDatabase({ file: `${target}.lock`, formats: [], durable: false }).pipe(
        Effect.flatMap((lock) => Effect.flatten(lock.write(() => Either.try(save)))),
        Effect.scoped,
        Effect.mapError(failed),
      )
    }),
  }
}
