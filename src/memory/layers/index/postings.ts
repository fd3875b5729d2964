/** Reads postings: for a term, the facts that hold it. A full block never changes, so those of common terms are cached. */
import { LRUCache } from "lru-cache"
import type { Sql } from "../../../platform/sqlite/connection.ts"
import { factOf } from "../../domain/rank.ts"
import { blockOf, jsonList, lastFact } from "./tables.ts"

const MIN_CACHED_ENTRIES = 1024
/** Four bytes each. */
const MAX_CACHED_ENTRIES = 4_000_000

export class Postings {
  readonly #cached = new LRUCache<string, { blocks: number; entries: Uint32Array }>({ maxSize: MAX_CACHED_ENTRIES })

  /** In rising order. Hidden facts are included. */
  of(index: Sql, space: string, term: string): Uint32Array {
    const key = `${term}\n${space}`
    const { blocks, entries: known } = this.#cached.get(key) ?? { blocks: 0, entries: new Uint32Array() }
    const openBlock = blockOf(lastFact(index))
    const rest = jsonList<number>(
      index,
      `SELECT group_concat(entries) AS value FROM json_each(?) j
       CROSS JOIN postings ON block = j.value AND space = ? AND term = ?`,
      [JSON.stringify(Array.from({ length: openBlock + 1 - blocks }, (_, offset) => blocks + offset)), space, term],
    )
    const entries = new Uint32Array(known.length + rest.length)
    entries.set(known)
    entries.set(rest, known.length)
    const inFullBlocks = entries.findLastIndex((entry) => blockOf(factOf(entry)) < openBlock) + 1
    if (inFullBlocks >= MIN_CACHED_ENTRIES && openBlock > blocks)
      this.#cached.set(key, { blocks: openBlock, entries: entries.slice(0, inFullBlocks) }, { size: inFullBlocks })
    return entries
  }
}
