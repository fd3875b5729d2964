/** What one reader sees. Who may read what comes from the store alone, and is never older than the index. */
import type { Sql } from "../../../platform/sqlite/connection.ts"
import { Mark } from "../../domain/rank.ts"
import type { ViewRequest } from "../../services/fact-index.ts"
import { READABLE } from "../store/schema.ts"
import { type Columns, withCapacity } from "./columns.ts"
import type { Postings } from "./postings.ts"
import { lastChange } from "./progress.ts"
import { jsonList, NOW } from "./tables.ts"

const MAX_CACHED_READERS = 64

/** Whether the path of the `documents` row `d` starts with :scope. No UTF-8 holds the byte FF. */
export const IN_SCOPE = "d.path >= :scope AND d.path < :scope || x'ff'"

export interface Snapshot {
  readonly index: Sql
  readonly store: Sql
  readonly columns: Columns
  readonly readers: Readers
  readonly postings: Postings
  /** The access rules are off. */
  readonly allowAll: boolean
}

export interface View extends Snapshot {
  readonly space: string
  readonly time: number
  /** The parameters of READABLE and IN_SCOPE. */
  readonly access: Access
  /** By document id: 1 if the reader may read it. */
  readonly readable: Uint8Array
  /** By fact number: 1 if the reader sees it. */
  readonly visible: Uint8Array
}

type Access = { readonly space: string; readonly principal: string; readonly all: number; readonly scope: string }

/** The readable documents of recent readers. Only those that changed since are asked about again. */
export class Readers {
  readonly #recent = new Map<string, { seq: number; readable: Uint8Array }>()

  readable(store: Sql, access: Access): Uint8Array {
    const key = JSON.stringify(access)
    const known = this.#recent.get(key)
    const seq = lastChange(store)
    const allowed = `${READABLE} AND ${IN_SCOPE}`
    // An id is negative if the document is not readable.
    const ids = known
      ? jsonList<number>(
          store,
          `SELECT group_concat(iif(${allowed}, d.id, -d.id)) AS value FROM documents d
           WHERE d.id IN (SELECT document FROM changes WHERE seq > :seq)`,
          { ...access, seq: known.seq },
        )
      : jsonList<number>(store, `SELECT group_concat(d.id) AS value FROM documents d WHERE ${allowed}`, access)
    const size = ids.reduce((most, id) => Math.max(most, id), 0) + 1
    const readable = withCapacity(known?.readable ?? new Uint8Array(), size)
    for (const id of ids) readable[Math.abs(id)] = Number(id > 0)

    this.#recent.delete(key)
    this.#recent.set(key, { seq, readable })
    const [oldest = key] = this.#recent.keys()
    if (this.#recent.size > MAX_CACHED_READERS) this.#recent.delete(oldest)
    return readable
  }
}

export const accessOf = ({ allowAll }: Snapshot, { space, principal, scope = "" }: ViewRequest): Access => ({
  space,
  principal,
  all: Number(allowAll),
  scope,
})

export const viewOf = (snapshot: Snapshot, request: ViewRequest, includeArchived = false): View => {
  const access = accessOf(snapshot, request)
  const readable = snapshot.readers.readable(snapshot.store, access)
  const time = request.asOf ?? NOW
  const { last, document, validFrom, validTo, mark } = snapshot.columns
  const visible = new Uint8Array(last + 1)
  for (let fact = 1; fact <= last; fact++) {
    const end = validTo[fact] ?? 0
    const isValid = (validFrom[fact] ?? 0) <= time && (end === 0 || end > time)
    const isWanted = includeArchived || mark[fact] !== Mark.archived
    if (isValid && isWanted && readable[document[fact] ?? 0]) visible[fact] = 1
  }
  return { ...snapshot, space: request.space, time, access, readable, visible }
}
