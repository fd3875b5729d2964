/** How far the index has followed the store's change log. */
import type { Sql } from "../../../layers/sqlite.ts"
import { scalar } from "./tables.ts"

export const lastChange = (store: Sql): number => scalar<number>(store, "SELECT max(seq) AS value FROM changes") ?? 0

export const applied = (index: Sql): number => scalar<number>(index, "SELECT seq AS value FROM progress") ?? 0

const witness = (store: Sql, seq: number): string =>
  scalar<string>(
    store,
    `SELECT concat_ws(' ', (SELECT id FROM identity), kind, document, fact,
       (SELECT at FROM versions v WHERE v.document = c.document AND v.version = coalesce(c.version, 1))) AS value
     FROM changes c WHERE seq = ?`,
    [seq],
  ) ?? ""

export const advance = (index: Sql, store: Sql, seq: number): void =>
  void index.run("UPDATE progress SET seq = ?, witness = ?", [seq, witness(store, seq)])

/** False once the store was replaced, or restored from a backup. */
export const follows = (index: Sql, store: Sql): boolean =>
  scalar(index, "SELECT witness AS value FROM progress") === witness(store, applied(index))
