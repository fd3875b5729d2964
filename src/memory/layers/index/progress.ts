/** How far the index has followed the store's change log. */
import type { Sql } from "../../../platform/sqlite/connection.ts"
import { scalar, tuples } from "./tables.ts"

const BATCH_CHANGES = 256
const BATCH_BYTES = 128 * 1024

export const lastChange = (store: Sql): number => scalar<number>(store, "SELECT max(seq) AS value FROM changes") ?? 0

/** The number of the last change that the index has applied. */
export const lastApplied = (index: Sql): number => scalar<number>(index, "SELECT seq AS value FROM progress") ?? 0

/** Tells this change from the change with the same number in another store. */
const fingerprint = (store: Sql, seq: number): string =>
  scalar<string>(
    store,
    `SELECT concat_ws(' ', (SELECT id FROM identity), kind, document, fact,
       (SELECT at FROM versions v WHERE v.document = c.document AND v.version = coalesce(c.version, 1))) AS value
     FROM changes c WHERE seq = ?`,
    [seq],
  ) ?? ""

export const advance = (index: Sql, store: Sql, seq: number): void =>
  void index.run("UPDATE progress SET seq = ?, witness = ?", [seq, fingerprint(store, seq)])

/** False once the store was replaced, or restored from a backup. */
export const matchesStore = (index: Sql, store: Sql): boolean =>
  scalar(index, "SELECT witness AS value FROM progress") === fingerprint(store, lastApplied(index))

/** The changes to apply next: those after `from`, up to `to`. A version is never split, so a batch may be `oversized`. */
export const nextBatch = (index: Sql, store: Sql): { from: number; to: number; oversized: boolean } => {
  const from = lastApplied(index)
  let to = from
  let bytes = 0
  const changes = `(SELECT seq, bytes FROM changes LEFT JOIN versions USING (document, version)
    WHERE seq > ? ORDER BY seq LIMIT ${BATCH_CHANGES})`
  for (const [seq, size] of tuples<[number, number | null]>(store, "seq, bytes", changes, [from])) {
    to = seq
    bytes += size ?? 0
    if (bytes > BATCH_BYTES) break
  }
  return { from, to, oversized: bytes > 2 * BATCH_BYTES }
}
