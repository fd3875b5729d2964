/** Collects one page from rows that arrive in order, holding nothing of what lies before it. */

import { toText } from "../../domain/search/bytes.ts"
import type { Hit, Line, Paging } from "../../services/search.ts"
import type { Row } from "./output.ts"

export class Pager {
  readonly hits: Array<Hit & { readonly after: Array<Line> }> = []
  passed = 0
  more = false
  /** The file of the hit that did not fit. */
  stoppedAt: string | undefined
  private size = 0
  /** Context that the next hit may claim. */
  private waiting: Array<Row> = []
  private lastPath: string | undefined
  private readonly paging: Paging
  private readonly context: number

  constructor(paging: Paging, context: number) {
    this.paging = paging
    this.context = context
  }

  /** False once the page is full and a further hit has been seen. */
  add(row: Row): boolean {
    if (this.more) return false
    if (row.isHit) this.addHit(row)
    else this.addContext(row)
    return !this.more
  }

  private addContext(row: Row): void {
    const last = this.hits.at(-1)
    if (last && row.path === this.lastPath && row.line <= last.line + this.context) {
      last.after.push(row)
      this.size += row.text.length + 1
    } else if (this.waiting.push(row) > this.context) this.waiting.shift()
  }

  private addHit({ path, line, text }: Row): void {
    const { offset, limit, room } = this.paging
    if (this.passed < offset) this.passed++
    else if (this.hits.length >= limit || this.size > room) {
      this.more = true
      this.stoppedAt = path
    } else {
      const before = this.waiting.filter((row) => row.path === path && row.line >= line - this.context)
      this.hits.push({ path: toText(path), line, text, before, after: [] })
      this.size += before.reduce((sum, row) => sum + row.text.length + 1, text.length + 1)
      this.lastPath = path
    }
    this.waiting = []
  }
}
