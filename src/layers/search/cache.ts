/** What one server remembers between searches. Each entry is checked against the disk before it counts. */
import * as Context from "effect/Context"
import type { IndexCache } from "./ignore/repository.ts"
import type { ListingCache } from "./listing.ts"
import type { Corrections } from "./survey.ts"

export class SearchCache extends Context.Tag("bezalel/SearchCache")<
  SearchCache,
  {
    readonly indexes: IndexCache
    readonly listings: ListingCache
    /** By search, what its last survey found. */
    readonly corrections: Map<string, Corrections>
  }
>() {}
