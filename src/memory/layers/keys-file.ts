/** The file of key records. It is replaced whole, so readers need no lock and a kill cannot tear it. */
import * as fs from "node:fs"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { decoder } from "../../domain/schema/decode.ts"
import { isRecord } from "../../domain/schema/json.ts"
import * as Param from "../../domain/schema/param.ts"
import { openDatabase } from "../../platform/sqlite/database.ts"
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

const text = Param.string("")
const time = Param.matching("", "a date", (value) => !Number.isNaN(Date.parse(value)))

const decodeKeys = decoder(
  Param.list(
    Param.object({
      id: text,
      hash: text,
      principal: text,
      spaces: Param.list(text, ""),
      createdAt: time,
      expiresAt: Param.optional(time),
      revokedAt: Param.optional(time),
    }),
    "",
  ),
  "keys",
)

const load = (file: string): StoredKeys => {
  const content = fs.statSync(file, { throwIfNoEntry: false }) && fs.readFileSync(file, "utf8").trim()
  if (!content) return []
  const parsed = Either.getOrThrowWith(
    Either.try((): unknown => JSON.parse(content)),
    () => new Error("it is not valid JSON. Restore it, or remove it and make new keys"),
  )
  if (!isRecord(parsed) || parsed.version !== FORMAT)
    throw new Error(`it is not in format version ${FORMAT}, the one that this program reads`)
  return Either.getOrThrowWith(decodeKeys(parsed.keys), (invalid) => invalid)
}

const flush = (path: string): void => {
  const descriptor = fs.openSync(path, "r")
  try {
    fs.fsyncSync(descriptor)
  } finally {
    fs.closeSync(descriptor)
  }
}

const replace = (file: string, keys: StoredKeys): void => {
  const staged = `${file}.new`
  fs.rmSync(staged, { force: true })
  fs.writeFileSync(staged, `${JSON.stringify({ version: FORMAT, keys }, null, 2)}\n`, { mode: 0o600, flag: "wx" })
  flush(staged)
  fs.renameSync(staged, file)
  flush(dirname(file))
}

export const keyFile = (file: string): KeyFile => {
  const unusable = (error: unknown): KeyFileUnusable => new KeyFileUnusable({ file, reason: (error as Error).message })
  let seen: { readonly stamp: string; readonly keys: StoredKeys } | undefined
  return {
    read: Effect.try({
      try: () => {
        // Every change makes the file longer, so even two within one tick of the clock differ.
        const found = fs.statSync(file, { throwIfNoEntry: false })
        const stamp = `${found?.ino} ${found?.size} ${found?.ctimeMs}`
        if (seen?.stamp !== stamp) seen = { stamp, keys: load(file) }
        return seen.keys
      },
      catch: unusable,
    }),
    update: (change) =>
      Effect.gen(function* () {
        // Replacing a link would leave a revoked key valid for those who read its target.
        const target = fs.existsSync(file) ? fs.realpathSync(file) : file
        // An empty database is a lock that a kill frees. It lies beside the key file, which several roots may share.
        const lock = yield* openDatabase({ file: `${target}.lock`, formats: [], durable: false })
        const rewrite = (): StoredKeys => {
          const keys = change(load(target))
          replace(target, keys)
          return keys
        }
        return yield* Effect.flatten(lock.write(() => Either.try(rewrite)))
      }).pipe(Effect.scoped, Effect.mapError(unusable)),
  }
}
