/** Lays out the answer of a language server tool: a page of a list, and notes on what the answer left out. */
import * as Effect from "effect/Effect"
import type { Coverage } from "../domain/coverage/coverage.ts"
import { renderCoverage } from "../domain/coverage/render.ts"
import { Call } from "../services/call.ts"
import { Workspace } from "../services/files.ts"

/** What an answer left out, in at most a third of the budget. */
export const coverageNotes = (coverage: Coverage): Effect.Effect<ReadonlyArray<string>, never, Workspace | Call> =>
  Effect.gen(function* () {
    const { display } = yield* Workspace
    const { budget } = yield* Call
    return renderCoverage(coverage, { display, budget: budget.share(1 / 3) })
  })

export interface Page<A> {
  readonly items: ReadonlyArray<A>
  readonly offset: number
  /** `previous` is the item above on this page, so that a heading can be repeated at the top. */
  readonly row: (item: A, previous: A | undefined) => string
  readonly footer: ReadonlyArray<string>
}

function* rowsOf<A>({ items, offset, row }: Page<A>): Iterable<string> {
  let previous: A | undefined
  for (const item of items.slice(offset)) {
    yield row(item, previous)
    previous = item
  }
}

/** As many rows as fit before the footer, with the offset to go on from if some do not. */
export const renderPage = <A>(page: Page<A>): Effect.Effect<string, never, Call> =>
  Effect.map(Call, ({ budget }) => {
    const footer = page.footer.join("\n")
    const notice = (shown: number): string => `[Truncated: for the rest, pass offset=${page.offset + shown}]`
    const { text } = budget.less("\n", footer).fitLines(rowsOf(page), notice, 1)
    return text === "" ? footer : `${text}\n${footer}`
  })
