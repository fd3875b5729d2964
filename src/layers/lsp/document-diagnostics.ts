/** The diagnostics of one open document: pulled where the server allows that, or else its last push. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { isError, type LspDiagnostics } from "../../domain/lsp/problems.ts"
import {
  type ConnectionClosed,
  type RequestRefused,
  RestartNeeded,
  SourceUnreadable,
} from "../../services/lsp-errors.ts"
import type { WaitFor } from "../../services/lsp-session.ts"
import type { Adapter, RunningServer } from "./adapters/default.ts"
import type { Document, Documents } from "./documents.ts"

interface Report {
  readonly items: LspDiagnostics
  /** False if the server may still add to it. */
  readonly isFinal: boolean
}

export const documentDiagnostics = Effect.fnUntraced(function* (
  running: RunningServer,
  adapter: Adapter,
  documents: Documents,
  document: Document,
  waitFor: WaitFor,
): Effect.fn.Return<Report, ConnectionClosed | RequestRefused | SourceUnreadable> {
  const { client, connection } = running
  const { path } = document
  const isClosed = (): boolean => documents.open.get(path) !== document
  while (true) {
    // A server may offer pulls only some time after the handshake.
    yield* connection.until(() => client.pulls || isClosed() || (document.push !== undefined && !client.busy))
    if (isClosed()) return yield* new SourceUnreadable({ path, reason: "it was removed during the check" })
    if (client.pulls) return { items: yield* adapter.pull(running, document), isFinal: true }
    if (document.ambiguous) return yield* new RestartNeeded()
    const { push } = document
    if (!push) continue

    const quietLeftMs = push.at + documents.quietTimeMs - performance.now()
    if (push.isFinal || quietLeftMs <= 0) return { items: push.items, isFinal: true }
    if (waitFor === "first error" && push.items.some(isError)) return { items: push.items, isFinal: false }
    const nextEvent = connection.until(() => document.push !== push || client.busy || client.pulls)
    if (Option.isNone(yield* Effect.timeoutOption(nextEvent, quietLeftMs))) {
      push.isFinal = true
      documents.hasSettled = true
    }
  }
})
