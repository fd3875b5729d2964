/** The diagnostics of one open document: pulled where the server allows that, or else its last push. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { type RequestRefused, SourceUnreadable } from "../../services/lsp.ts"
import { type Adapter, type Diagnostics, isError, type Link } from "./adapters/default.ts"
import { type Ending, Retired } from "./connection.ts"
import type { Document, Documents } from "./documents.ts"

/** What a caller waits for. A server that pushes in stages can give its first error well before its last. */
export type Wanted = "all" | "first error"

export interface Report {
  readonly items: Diagnostics
  /** False if the server may still add to it. */
  readonly isFinal: boolean
}

export const reportOf = Effect.fnUntraced(function* (
  link: Link,
  adapter: Adapter,
  documents: Documents,
  document: Document,
  wanted: Wanted,
): Effect.fn.Return<Report, Ending | RequestRefused | SourceUnreadable> {
  const { client, connection } = link
  const { path } = document
  const isClosed = (): boolean => documents.open.get(path) !== document
  while (true) {
    // A server may offer pulls only some time after the handshake.
    yield* connection.until(() => client.pulls || isClosed() || (document.push !== undefined && !client.busy))
    if (isClosed()) return yield* new SourceUnreadable({ path, reason: "it was removed during the check" })
    if (client.pulls) return { items: yield* adapter.pull(link, document), isFinal: true }
    if (document.ambiguous) return yield* new Retired()
    const { push } = document
    if (!push) continue

    const quietLeftMs = push.at + adapter.quietTimeMs() - performance.now()
    if (push.isFinal || quietLeftMs <= 0) return { items: push.items, isFinal: true }
    if (wanted === "first error" && push.items.some(isError)) return { items: push.items, isFinal: false }
    const news = connection.until(() => document.push !== push || client.busy || client.pulls)
    if (Option.isNone(yield* Effect.timeoutOption(news, quietLeftMs))) {
      push.isFinal = true
      adapter.onSettled()
    }
  }
})
