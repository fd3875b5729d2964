/** Documents and their immutable versions. */
import { randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Budget } from "../../../domain/budget/budget.ts"
import { head } from "../../../domain/text/clip.ts"
import type { Sql } from "../../../platform/sqlite/connection.ts"
import type { Content, DocumentMethods, Listed, Version, Written } from "../../services/memory.ts"
import { Denied, NotFound } from "../../services/memory-errors.ts"
import { anyDocument, type Change, type DocumentRow, type Gate, iso, type Outcome, owned, owns } from "./access.ts"
import * as Check from "./arguments.ts"
import { largestPage, PAGE_ROWS, pageOf, SCAN_ROWS, scan } from "./paging.ts"
import { READABLE } from "./schema.ts"

export interface VersionRow {
  readonly version: number
  readonly at: number
  readonly author: string
  readonly bytes: number
  readonly restored_from: number | null
}

type ContentRow = VersionRow & { readonly content: string }
type ListRow = Omit<Listed, "updatedAt"> & { readonly at: number }
type Latest = Pick<DocumentRow, "id" | "path" | "version">

export const versionOf = ({ version, at, author, bytes, restored_from }: VersionRow): Version => ({
  version,
  at: iso(at),
  author,
  bytes,
  ...(restored_from !== null && { restoredFrom: restored_from }),
})

const storedVersion = (sql: Sql, { id, path }: Latest, version: number): Outcome<ContentRow> =>
  Either.fromNullable(
    sql.get<ContentRow>("SELECT * FROM versions WHERE document = ? AND version = ?", [id, version]),
    () => new NotFound({ kind: "version", key: `${version} of ${path}` }),
  )

const create = ({ sql, member }: Change, path: string): Latest => {
  const insert = "INSERT INTO documents (space, path, owner, version) VALUES (:space, :path, :principal, 0)"
  return { id: Number(sql.run(insert, { ...member, path }).lastInsertRowid), path, version: 0 }
}

const append = ({ sql, member, now, record }: Change, to: Latest, content: string, restoredFrom?: number): Written => {
  const { id, path } = to
  const last = sql.get<VersionRow>("SELECT at FROM versions WHERE document = ? AND version = ?", [id, to.version])
  const row: VersionRow = {
    version: to.version + 1,
    // Later than this document's last version, even if the clock went back. Other documents are not
    // compared: a hidden one would then change the time that a reader sees.
    at: last ? Math.max(now, last.at + 1) : now,
    author: member.principal,
    bytes: Buffer.byteLength(content),
    restored_from: restoredFrom ?? null,
  }
  sql.run("INSERT INTO versions VALUES (:id, :version, :at, :author, :bytes, :restored_from, :content)", {
    ...row,
    id,
    content,
  })
  sql.run("UPDATE documents SET version = ? WHERE id = ?", [row.version, id])
  sql.run("INSERT INTO changes (kind, document, version) VALUES ('version', ?, ?)", [id, row.version])
  record({ path, version: row.version })
  return { path, ...versionOf(row) }
}

/** The cursor names the version, so a write between two pages cannot mix two texts. */
const contentPage = (path: string, row: ContentRow, offset: number, budget: Budget | undefined): Content => {
  const rest = row.content.slice(offset)
  const page = (size: number): Content => {
    const content = head(rest, size)
    const more = content.length < rest.length && { nextCursor: `${row.version}.${offset + content.length}` }
    return { path, ...versionOf(row), ...more, content }
  }
  // At least two UTF-16 units, which one character may need.
  return largestPage(budget, Math.min(rest.length, budget?.chars ?? Infinity), page, 2)
}

/** No UTF-8 holds the byte FF, so this sorts after every path with the prefix. */
const PREFIX_END = ":prefix || CAST(x'ff' AS TEXT)"

const CHUNK_END = `
  SELECT path FROM documents WHERE space = :space AND path >= max(:prefix, :after) AND path < ${PREFIX_END}
  ORDER BY path LIMIT 1 OFFSET ${SCAN_ROWS}`

const LIST = `
  SELECT d.path, d.version, d.owner, d.visibility, v.bytes, v.at
  FROM documents d JOIN versions v ON v.document = d.id AND v.version = d.version
  WHERE d.path BETWEEN max(:prefix, :after) AND coalesce(:end, ${PREFIX_END}) AND d.path <> :after AND ${READABLE}
  ORDER BY d.path LIMIT ${PAGE_ROWS}`

const HISTORY = `
  SELECT version, at, author, bytes, restored_from FROM versions WHERE document = ? AND version > ?
  ORDER BY version LIMIT ${PAGE_ROWS}`

/** `afterWrite` runs once a new version is stored. */
export const documentMethods = (gate: Gate, afterWrite: Effect.Effect<unknown>): DocumentMethods => ({
  add: Effect.fn("Memory.add")(function* (actor, request) {
    const text = yield* Check.content("text", yield* Check.notEmpty("text", request.text))
    const written = yield* gate.write(actor, { action: "add" }, (change) => {
      // Random, since a counter would tell how many documents others have added.
      const path = `notes/${iso(change.now).slice(0, 10)}-${randomBytes(8).toString("hex")}.md`
      return Either.right(append(change, create(change, path), text))
    })
    return yield* Effect.as(afterWrite, written)
  }),

  write: Effect.fn("Memory.write")(function* (actor, request) {
    const path = yield* Check.path(request.path)
    const content = yield* Check.content("content", request.content)
    const written = yield* gate.write(actor, { action: "write", path }, (change) =>
      Either.gen(function* () {
        const { sql, member } = change
        const document = anyDocument(sql, member, path)
        if (document && !owns(member, document))
          return yield* Either.left(new Denied({ reason: `${path} has another owner. Write to another path` }))
        const latest = document && request.ifChanged ? yield* storedVersion(sql, document, document.version) : undefined
        if (latest?.content === content) return { path, ...versionOf(latest), unchanged: true as const }
        return append(change, document ?? create(change, path), content)
      }),
    )
    return yield* Effect.as(afterWrite, written)
  }),

  restore: Effect.fn("Memory.restore")(function* (actor, request) {
    const path = yield* Check.path(request.path)
    const version = yield* Check.count("version", request.version)
    const written = yield* gate.write(actor, { action: "restore", path, version }, (change) =>
      Either.flatMap(owned(change, path), (document) =>
        Either.map(storedVersion(change.sql, document, version), (old) =>
          append(change, document, old.content, version),
        ),
      ),
    )
    return yield* Effect.as(afterWrite, written)
  }),

  read: Effect.fn("Memory.read")(function* (actor, request) {
    const path = yield* Check.path(request.path)
    const asked = yield* Check.optional(request.version, (version) => Check.count("version", version))
    const [version = asked, offset = 0] = yield* Check.numberCursor(request.cursor, 2)
    if (asked !== undefined && version !== asked) return yield* Check.badCursor
    const entry = { action: "read", path }
    const { owner, ...row } = yield* gate.read(actor, entry, (sql, document) =>
      Either.map(storedVersion(sql, document, version ?? document.version), (row) => ({
        ...row,
        owner: document.owner,
      })),
    )
    if (offset > row.content.length) return yield* Check.badCursor
    if (owner !== actor.principal)
      yield* gate.write(actor, entry, ({ record }) => Either.right(record({ version: row.version })))
    return contentPage(path, row, offset, request.budget)
  }),

  list: Effect.fn("Memory.list")(function* (actor, { cursor = "", budget, ...request }) {
    const prefix = yield* Check.prefix("prefix", request.prefix ?? "")
    const start = Buffer.from(cursor, "base64url").toString()
    const cursorAt = (path: string): string => Buffer.from(path).toString("base64url")
    if (cursorAt(start) !== cursor) return yield* Check.badCursor
    const rows = yield* gate.enter(actor, { action: "list" }, (member) =>
      scan(gate.store, start, (sql, after) => {
        const range = { ...member, prefix, after }
        const next = sql.get<{ path: string }>(CHUNK_END, range)?.path
        return { rows: sql.all<ListRow>(LIST, { ...range, end: next ?? null }), next }
      }),
    )
    const listed = rows.map(({ at, ...row }): Listed => ({ ...row, updatedAt: iso(at) }))
    return pageOf(listed, budget, (documents, last) => ({ documents, nextCursor: last && cursorAt(last.path) }))
  }),

  history: Effect.fn("Memory.history")(function* (actor, { cursor, budget, ...request }) {
    const path = yield* Check.path(request.path)
    const [after = 0] = yield* Check.numberCursor(cursor, 1)
    const all = yield* gate.read(actor, { action: "history", path }, (sql, { id }) =>
      Either.right(sql.all<VersionRow>(HISTORY, [id, after]).map(versionOf)),
    )
    return pageOf(all, budget, (versions, last) => ({ path, versions, nextCursor: last && String(last.version) }))
  }),
})
