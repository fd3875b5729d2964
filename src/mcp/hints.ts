/** What a listing tells clients beyond a tool's declaration. */
import { DEFAULT_RESULT_CHARS } from "../domain/budget/budget.ts"
import type { Listing, Tool } from "./tool.ts"

interface Hints {
  /** The tool can reach other machines. Without the hint, clients assume that it can. */
  readonly openWorld: boolean
  /** Claude Code shows it to the model from the start, and not only after a search for tools. */
  readonly alwaysLoad?: boolean
}

export const withHints = <R>(tool: Tool<R>, { openWorld, alwaysLoad }: Hints): Tool<R> => ({
  ...tool,
  listing: {
    ...tool.listing,
    annotations: { ...tool.listing.annotations, openWorldHint: openWorld },
    ...(alwaysLoad && { _meta: { ...tool.listing._meta, "anthropic/alwaysLoad": true } }),
  },
})

/** Claude Code swaps a large result for the path of a file on its own machine, unless the listing allows the size. */
export const withResultLimit = (listing: Listing, maxOutput: number): Listing =>
  maxOutput > DEFAULT_RESULT_CHARS
    ? { ...listing, _meta: { ...listing._meta, "anthropic/maxResultSizeChars": maxOutput } }
    : listing
