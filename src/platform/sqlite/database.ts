/** A SQLite file that many processes share: WAL, whole transactions, and a wait for locks that stalls no other call. */
import { mkdir } from "node:fs/promises"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { NewerFormat, StorageBusy, type StorageError, StorageFailed } from "../../domain/errors/storage.ts"
import { type Connection, connect, errorCodeOf, type Sql } from "./connection.ts"
import { createPrivately, inodeOf } from "./files.ts"

const BUSY_SECONDS = 20
const BUSY_PAUSE_MS = 4
/** The log is copied into the file, with two waits for the disk, once it has this many pages: 16 MB. */
const CHECKPOINT_PAGES = 4000

/** `body` is synchronous and short. It runs again if the database was busy, and is rolled back if it throws. */
type Run = <A>(body: (sql: Sql) => A) => Effect.Effect<A, StorageError>

export interface Database {
  /** One snapshot. */
  readonly read: Run
  /** Takes the write lock first, also of every attached database. */
  readonly write: Run
  /** Outside any transaction: for PRAGMA, ATTACH and VACUUM. */
  readonly direct: Run
}

export interface DatabaseOptions {
  readonly file: string
  /** One script for each format version, oldest first. Those that the file lacks are run; a newer file is refused. */
  readonly formats: ReadonlyArray<string>
  /**
   * Whether a commit waits for the disk, and is refused once the file is deleted (the default). If false, a commit
   * survives a kill but not a power cut.
   */
  readonly durable?: boolean
}

const sqliteError = (code: string, message: string): Error => Object.assign(new Error(message), { code })

const BUSY = /^SQLITE_(BUSY|PROTOCOL)/
const DAMAGED = /^SQLITE_(CORRUPT|NOTADB|IOERR_SHORT_READ|READONLY_DBMOVED)/

const failure = (file: string, cause: unknown): StorageFailed =>
  new StorageFailed({ file, isDamaged: DAMAGED.test(errorCodeOf(cause)), cause: cause as Error })

/** In real time, whatever the Clock says: the lock's holder is another process. */
const pause = Effect.async<void>((resume) => void setTimeout(resume, Math.random() * BUSY_PAUSE_MS, Effect.void))

/** SQLite has no event for a freed lock, so this tries again. */
const retryWhileBusy = <A>(file: string, attempt: () => A, busySince?: number): Effect.Effect<A, StorageError> =>
  Effect.suspend(() => {
    try {
      return Effect.succeed(attempt())
    } catch (cause) {
      const code = errorCodeOf(cause)
      if (!code.startsWith("SQLITE_")) return Effect.die(cause)
      if (!BUSY.test(code)) return Effect.fail(failure(file, cause))
      const start = busySince ?? performance.now()
      if (performance.now() - start > BUSY_SECONDS * 1000)
        return Effect.fail(new StorageBusy({ file, seconds: BUSY_SECONDS, cause }))
      return Effect.zipRight(pause, retryWhileBusy(file, attempt, start))
    }
  })

const formatOf = (sql: Sql): number => sql.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0

/** Runs `work` with commits that do not wait for the disk, and then waits for all of them. */
export const flushedOnce = Effect.fnUntraced(function* <A, E>(database: Database, work: Effect.Effect<A, E>) {
  yield* database.direct((sql) => sql.exec("PRAGMA synchronous = NORMAL"))
  const result = yield* work
  yield* database.direct((sql) => sql.exec("PRAGMA synchronous = FULL"))
  // One commit that waits flushes the whole log. This one rewrites the header as it is.
  yield* database.write((sql) => sql.exec(`PRAGMA user_version = ${formatOf(sql)}`))
  return result
})

const transaction = <A>({ sql, database }: Connection, begin: string, body: (sql: Sql) => A): A => {
  sql.exec(begin)
  try {
    const result = body(sql)
    sql.exec("COMMIT")
    return result
  } finally {
    if (database.isTransaction) sql.exec("ROLLBACK")
  }
}

const makeDatabase = (connection: Connection, file: string, durable: boolean): Database => {
  const inode = inodeOf(file)
  const direct: Run = (body) =>
    retryWhileBusy(file, () => {
      if (!connection.database.isOpen) throw sqliteError("SQLITE_MISUSE", "it is closed")
      return body(connection.sql)
    })
  const refuseIfDeleted = (): void => {
    // SQLite would commit to a file that no one can open again.
    if (durable && inodeOf(file) !== inode)
      throw sqliteError("SQLITE_READONLY_DBMOVED", "it was deleted or replaced, so this program must be restarted")
  }
  return {
    direct,
    read: (body) => direct(() => transaction(connection, "BEGIN", body)),
    write: (body) =>
      direct(() =>
        transaction(connection, "BEGIN IMMEDIATE", (sql) => {
          refuseIfDeleted()
          return body(sql)
        }),
      ),
  }
}

/** Runs the scripts that the file lacks, and gives the format that it had. */
const upgrade = (sql: Sql, formats: ReadonlyArray<string>): number => {
  const found = formatOf(sql)
  if (found < formats.length) sql.exec(`${formats.slice(found).join(";")}; PRAGMA user_version = ${formats.length}`)
  return found
}

export const openDatabase = Effect.fn("openDatabase")(function* ({
  file,
  formats,
  durable = true,
}: DatabaseOptions): Effect.fn.Return<Database, StorageError, Scope.Scope> {
  const open = Effect.tryPromise({
    try: async () => {
      await mkdir(dirname(file), { recursive: true, mode: 0o700 })
      createPrivately(file)
      return connect(file)
    },
    catch: (error) => failure(file, error),
  })
  const connection = yield* Effect.acquireRelease(open, ({ close }) => Effect.sync(close))
  const database = makeDatabase(connection, file, durable)
  yield* database.direct((sql) =>
    sql.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = ${durable ? "FULL" : "NORMAL"};
    PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES}`),
  )
  const seen = yield* database.read(formatOf)
  const found = seen < formats.length ? yield* database.write((sql) => upgrade(sql, formats)) : seen
  if (found > formats.length) return yield* new NewerFormat({ file, found, known: formats.length })
  return database
})
