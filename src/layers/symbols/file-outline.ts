/** The symbols that a file declares. */
import * as Effect from "effect/Effect"
import { type LspError, SourceUnreadable } from "../../services/lsp.ts"
import type { FileOutline } from "../../services/symbols.ts"
import { declaredIn, type Outline } from "../lsp/outline.ts"
import type { Session, SessionError } from "../lsp/session.ts"
import type { Job } from "../lsp/sites.ts"
import { withCapable } from "./asking.ts"

/** Asks again if the file changed meanwhile, so that the offsets fit the text. */
export const outlineOf = (session: Session, path: string): Effect.Effect<FileOutline, SessionError> =>
  Effect.gen(function* () {
    while (true) {
      const ask = session.ask<Outline>("textDocument/documentSymbol", path)
      const text = yield* session.read(path)
      yield* session.catchUp
      const outline = yield* ask
      if (text === (yield* session.read(path))) return { text, symbols: declaredIn(outline ?? [], text) }
    }
  })

/** Does the work with the outline of the job's file, on the server that gave it. */
export const withOutline = <A>(
  job: Job,
  work: (session: Session, outline: FileOutline) => Effect.Effect<A, SessionError>,
): Effect.Effect<A, LspError> => {
  if (job.isFolder) return new SourceUnreadable({ path: job.path, reason: "it is a folder" })
  return withCapable(job, job.path, "textDocument/documentSymbol", (session) =>
    Effect.flatMap(outlineOf(session, job.path), (found) => work(session, found)),
  )
}

export const outline = (job: Job): Effect.Effect<FileOutline, LspError> =>
  withOutline(job, (_, found) => Effect.succeed(found))
