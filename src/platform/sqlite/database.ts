/** A SQLite file that many processes share: WAL, whole transactions, and a wait for locks that stalls no other call. */
import { statSync, writeFileSync } from "node:fs"
import { mkdir } from "node:fs/promises"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { NewerFormat, StorageBusy, type StorageError, StorageFailed } from "../../domain/errors/storage.ts"
import { connect, errorCodeOf, type Sql } from "./connection.ts"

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
  readonly bare: Run
}

export interface DatabaseOptions {
  readonly file: string
  /** One script for each format version, oldest first. Those that the file lacks are run; a newer file is refused. */
  readonly formats: ReadonlyArray<string>
  /**
   * Whether a commit waits for the disk, and is refused once the file is deleted (the default). Without, it outlives a
   * kill but not a power cut.
   */
  readonly durable?: boolean
}

const sqliteError = (code: string, message: string): Error => Object.assign(new Error(message), { code })

const failure = (file: string, error: unknown): StorageFailed =>
  new StorageFailed({ file, code: errorCodeOf(error), detail: error instanceof Error ? error.message : String(error) })

/** SQLite has no event for a freed lock, so this tries again. */
const patiently = <A>(file: string, attempt: () => A, since?: number): Effect.Effect<A, StorageError> =>
  Effect.suspend(() => {
    try {
      return Effect.succeed(attempt())
    } catch (error) {
      const code = errorCodeOf(error)
      if (!code.startsWith("SQLITE_")) return Effect.die(error)
      if (!/^SQLITE_(BUSY|PROTOCOL)/.test(code)) return Effect.fail(failure(file, error))
      const start = since ?? performance.now()
      if (performance.now() - start > BUSY_SECONDS * 1000)
        return Effect.fail(new StorageBusy({ file, seconds: BUSY_SECONDS }))
      // Real time, whatever the Clock: the lock's holder is another process.
      const pause = Effect.async<void>((resume) => void setTimeout(resume, Math.random() * BUSY_PAUSE_MS, Effect.void))
      return Effect.zipRight(pause, patiently(file, attempt, start))
    }
  })

const formatOf = (sql: Sql): number => sql.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0

/** Tells a file from one that took its place. */
export const inodeOf = (file: string): bigint | undefined =>
  statSync(file, { bigint: true, throwIfNoEntry: false })?.ino

/** SQLite gives its log the same mode. An existing file is never opened: closing it would drop this process's locks. */
export const createPrivately = (file: string): void => {
  try {
    writeFileSync(file, "", { flag: "wx", mode: 0o600 })
  } catch (error) {
    if (errorCodeOf(error) !== "EEXIST") throw error
  }
}

/** Runs `work` with commits that do not wait for the disk, and then waits for all of them. */
export const flushedOnce = <A, E, R>(
  database: Database,
  work: Effect.Effect<A, E, R>,
): Effect.Effect<A, E | StorageError, R> =>
  database
    .bare((sql) => sql.exec("PRAGMA synchronous = NORMAL"))
    .pipe(
      Effect.zipRight(work),
      Effect.zipLeft(database.bare((sql) => sql.exec("PRAGMA synchronous = FULL"))),
      // One commit that waits flushes the whole log. This one rewrites the header as it is.
      Effect.zipLeft(database.write((sql) => sql.exec(`PRAGMA user_version = ${formatOf(sql)}`))),
    )

export const openDatabase = Effect.fn("openDatabase")(function* ({
  file,
  formats,
  durable = true,
}: DatabaseOptions): Effect.fn.Return<Database, StorageError, Scope.Scope> {
  const connection = yield* Effect.acquireRelease(
    Effect.tryPromise({
      try: async () => {
        await mkdir(dirname(file), { recursive: true, mode: 0o700 })
        createPrivately(file)
        return connect(file)
      },
      catch: (error) => failure(file, error),
    }),
    (opened) => Effect.sync(() => opened.close()),
  )
  const { sql } = connection
  const bare: Run = (body) =>
    patiently(file, () => {
      if (!connection.isOpen()) throw sqliteError("SQLITE_MISUSE", "it is closed")
      return body(sql)
    })
  const transaction =
    (begin: string): Run =>
    (body) =>
      bare(() => {
        sql.exec(begin)
        try {
          const result = body(sql)
          sql.exec("COMMIT")
          return result
        } finally {
          if (connection.inTransaction()) sql.exec("ROLLBACK")
        }
      })
  const inode = inodeOf(file)
  const write: Run = (body) =>
    transaction("BEGIN IMMEDIATE")((sql) => {
      // SQLite would commit to a file that no one can open again.
      if (durable && inodeOf(file) !== inode)
        throw sqliteError("SQLITE_READONLY_DBMOVED", "it was deleted or replaced, so this program must be restarted")
      return body(sql)
    })
  const database: Database = { bare, read: transaction("BEGIN"), write }

  const upgrade = (): number => {
    const found = formatOf(sql)
    if (found < formats.length) sql.exec(`${formats.slice(found).join(";")}; PRAGMA user_version = ${formats.length}`)
    return found
  }
  yield* bare(() =>
    sql.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = ${durable ? "FULL" : "NORMAL"};
    PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES}`),
  )
  const seen = yield* database.read(formatOf)
  const found = seen < formats.length ? yield* database.write(upgrade) : seen
  if (found > formats.length) return yield* new NewerFormat({ file, found, known: formats.length })
  return database
})
