/** The few numbers that ranking needs of every fact, 24 bytes each: loaded on first use, then updated from the changes. */
import type { Sql } from "../../../platform/sqlite/connection.ts"
import { Mark } from "../../domain/rank.ts"
import { lastApplied } from "./progress.ts"
import { lastFact, tuples } from "./tables.ts"

const LOAD_STEP = 16_384

type Span = [document: number, validFrom: number, validTo: number, length: number, traits: number]

/** The same column if it holds `size` items, or else a larger copy. */
export const withCapacity = <A extends Uint8Array | Uint16Array | Uint32Array | Float64Array>(
  column: A,
  size: number,
): A => {
  if (size <= column.length) return column
  const larger = new (column.constructor as new (size: number) => A)(Math.ceil(size * 1.25))
  larger.set(column)
  return larger
}

export class Columns {
  /** The number of the last fact that is loaded. Each column is indexed by fact number. */
  last = 0
  document = new Uint32Array()
  validFrom = new Float64Array()
  /** 0 while the fact is valid. */
  validTo = new Float64Array()
  length = new Uint16Array()
  traits = new Uint8Array()
  mark = new Uint8Array()
  #endsSeen: number | undefined
  #marksSeen: number | undefined

  /** Loads one batch of facts. Gives true once the columns match this snapshot of the index. */
  refresh(index: Sql, store: Sql): boolean {
    const seq = lastApplied(index)
    const last = lastFact(index)
    for (const name of ["document", "validFrom", "validTo", "length", "traits", "mark"] as const)
      Object.assign(this, { [name]: withCapacity(this[name], last + 1) })
    const ends = tuples<[number, number]>(index, "n, died", "spans WHERE ended > ?", [this.#endsSeen ?? seq])
    for (const [fact, validTo] of ends) this.validTo[fact] = validTo
    this.#endsSeen = seq
    if (this.last < last) this.#load(index)
    if (this.last < last) return false
    this.#loadMarks(index, store)
    this.#marksSeen = seq
    return true
  }

  #load(index: Sql): void {
    const columns = "document, born, coalesce(died, 0), length, traits"
    const spans = tuples<Span>(index, columns, "spans WHERE n > ? AND n <= ?", [this.last, this.last + LOAD_STEP])
    for (const [document, validFrom, validTo, length, traits] of spans) {
      const fact = ++this.last
      this.document[fact] = document
      this.validFrom[fact] = validFrom
      this.validTo[fact] = validTo
      this.length[fact] = length
      this.traits[fact] = traits
    }
  }

  /** A new version can give a marked id a new number, so the marks of every changed document are read again. */
  #loadMarks(index: Sql, store: Sql): void {
    const all = "SELECT fact, state FROM marks"
    const changed = `SELECT fact, 'none' AS state FROM changes WHERE seq > :seq AND kind = 'mark'
      UNION ALL ${all} WHERE document IN (SELECT document FROM changes WHERE seq > :seq)`
    const seq = this.#marksSeen
    const source = seq === undefined ? `(${all})` : `(${changed})`
    const marks = new Map(tuples<[string, keyof typeof Mark]>(store, "fact, state", source, { seq: seq ?? 0 }))
    if (marks.size === 0) return
    const ids = JSON.stringify([...marks.keys()])
    const numbers = tuples<[number, string]>(index, "n, id", "facts WHERE id IN (SELECT value FROM json_each(?))", [
      ids,
    ])
    for (const [fact, id] of numbers) this.mark[fact] = Mark[marks.get(id) ?? "none"]
  }
}
