/** Reads postings. A full block never changes, so those of common terms are kept, within a budget. */
import type { Sql } from "../../../platform/sqlite/connection.ts"
import { factOf } from "../../domain/rank.ts"
import { blockOf, lastFact, list } from "./tables.ts"

const MIN_KEPT_ENTRIES = 1024
/** Four bytes each. */
const MAX_KEPT_ENTRIES = 4_000_000

export class Postings {
  readonly #kept = new Map<string, { blocks: number; entries: Uint32Array }>()
  #size = 0

  /** Rising, of visible and hidden facts alike. */
  of(index: Sql, space: string, term: string): Uint32Array {
    const key = `${term}\n${space}`
    const { blocks, entries: known } = this.#kept.get(key) ?? { blocks: 0, entries: new Uint32Array() }
    const open = blockOf(lastFact(index))
    const rest = list<number>(
      index,
      `SELECT group_concat(entries) AS value FROM json_each(?) j
       CROSS JOIN postings ON block = j.value AND space = ? AND term = ?`,
      [JSON.stringify(Array.from({ length: open + 1 - blocks }, (_, offset) => blocks + offset)), space, term],
    )
    const entries = new Uint32Array(known.length + rest.length)
    entries.set(known)
    entries.set(rest, known.length)
    const full = entries.findLastIndex((entry) => blockOf(factOf(entry)) < open) + 1
    if (full >= MIN_KEPT_ENTRIES) this.#keep(key, open, full === known.length ? known : entries.slice(0, full))
    return entries
  }

  #keep(key: string, blocks: number, entries: Uint32Array): void {
    this.#drop(key)
    this.#kept.set(key, { blocks, entries })
    this.#size += entries.length
    for (const oldest of this.#kept.keys()) {
      if (this.#size <= MAX_KEPT_ENTRIES) break
      this.#drop(oldest)
    }
  }

  #drop(key: string): void {
    this.#size -= this.#kept.get(key)?.entries.length ?? 0
    this.#kept.delete(key)
  }
}
