/** Collects one page from rows that arrive in order, holding nothing of what lies before it. */
import { Budget } from "../../domain/budget/budget.ts"
import type { Coverage } from "../../domain/coverage/coverage.ts"
import { type BytePath, toText } from "../../domain/search/bytes.ts"
import type { Hit, Line, Page, Paging } from "../../services/search.ts"
import type { Row } from "./output.ts"

/** Everything on one page. */
export const ONE_PAGE: Paging = { offset: 0, limit: Number.POSITIVE_INFINITY, budget: Budget.unlimited }

export class Pager {
  /** The file of the hit that did not fit. */
  nextFile: BytePath | undefined
  private readonly hits: Array<Hit & { readonly after: Array<Line> }> = []
  private passed = 0
  /** Only the lines' own text is counted, so the page holds at least as much as the caller can show. */
  private left: Budget
  /** Context that the next hit may claim. */
  private waiting: Array<Row> = []
  private lastPath: BytePath | undefined
  private readonly paging: Paging
  private readonly context: number

  constructor(paging: Paging, context: number) {
    this.paging = paging
    this.left = paging.budget
    this.context = context
  }

  /** False once the page is full and a further hit has been seen. */
  add(row: Row): boolean {
    if (this.nextFile !== undefined) return false
    if (row.isHit) this.addHit(row)
    else this.addContext(row)
    return this.nextFile === undefined
  }

  page(coverage: Coverage): Page {
    return { hits: this.hits, passed: this.passed, more: this.nextFile !== undefined, coverage }
  }

  private addContext(row: Row): void {
    const last = this.hits.at(-1)
    if (last && row.path === this.lastPath && row.line <= last.line + this.context) {
      last.after.push(row)
      this.left = this.left.less(row.text, "\n")
    } else if (this.waiting.push(row) > this.context) this.waiting.shift()
  }

  private addHit({ path, line, text }: Row): void {
    const { offset, limit } = this.paging
    if (this.passed < offset) this.passed++
    else if (this.hits.length >= limit || !this.left.fits("")) this.nextFile = path
    else {
      const before = this.waiting.filter((row) => row.path === path && row.line >= line - this.context)
      this.hits.push({ path: toText(path), line, text, before, after: [] })
      this.left = this.left.less(...before.flatMap((row) => [row.text, "\n"]), text, "\n")
      this.lastPath = path
    }
    this.waiting = []
  }
}
