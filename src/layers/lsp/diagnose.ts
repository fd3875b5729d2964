/** Diagnostics of a file or a folder, with an account of every file that was not checked. */
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import type { Diagnosis, LspError, Problem, ServerError } from "../../services/lsp-pool.ts"
import { Search } from "../../services/search.ts"
import { extensionsOf } from "./catalog.ts"
import { limits } from "./limits.ts"
import type { Session, SessionError } from "./session.ts"
import { bySite, type Job } from "./sites.ts"

/** By the protocol's numbers. Hints are left out. */
const SEVERITIES = [undefined, "error", "warning", "info", undefined] as const

export const problemsOf = (items: ReadonlyArray<Lsp.Diagnostic>): ReadonlyArray<Problem> =>
  items.flatMap(({ range: { start }, severity: level, message, source }) => {
    const severity = SEVERITIES[level || 1]
    const text = typeof message === "string" ? message : message.value
    return severity ? [{ line: start.line + 1, column: start.character + 1, severity, message: text, source }] : []
  })

export const diagnose = Effect.fn("LspPool.diagnose")(function* (
  job: Job,
): Effect.fn.Return<Diagnosis, LspError, Search> {
  const search = yield* Search
  const extensions = job.servers.flatMap(extensionsOf)
  const files = job.isFolder ? yield* search.files({ path: job.path, extensions }) : [job.path]
  const found = new Map<string, Array<Problem>>()
  const missed = new Map<string, ServerError>()
  const doubts = new Set<string>()

  yield* Effect.forEach(
    bySite(job, files),
    ({ site, paths }) => {
      const results = new Map<string, ReadonlyArray<Lsp.Diagnostic>>()
      const check = (session: Session, path: string): Effect.Effect<unknown, SessionError> => {
        const skip = (error: ServerError): Effect.Effect<unknown> => Effect.sync(() => missed.set(path, error))
        return session.diagnose(path).pipe(
          Effect.map((items) => results.set(path, items)),
          Effect.catchTags({ RequestRefused: skip, SourceUnreadable: skip }),
        )
      }
      const checkAll = (session: Session): Effect.Effect<void, SessionError> =>
        Effect.gen(function* () {
          for (const path of job.isFolder ? paths : []) {
            const items = session.remembered(path)
            if (items) results.set(path, items)
          }
          const rest = paths.filter((path) => !results.has(path))
          yield* Effect.forEach(rest, (path) => check(session, path), { concurrency: limits.parallelFiles })
          for (const doubt of session.warnings()) doubts.add(doubt)
        })
      return job.pool.use(site, job.deadline, checkAll).pipe(
        Effect.catchAll((error) =>
          Effect.sync(() => {
            for (const path of paths) if (!results.has(path) && !missed.has(path)) missed.set(path, error)
          }),
        ),
        Effect.andThen(() => {
          for (const [path, items] of results) found.set(path, [...(found.get(path) ?? []), ...problemsOf(items)])
        }),
      )
    },
    { concurrency: limits.parallelServers },
  )

  const [failure] = missed.values()
  if (failure && found.size === 0) return yield* failure
  const unchecked = new Map<string, Array<string>>()
  for (const [path, error] of missed) {
    const reason =
      error._tag === "ServerNotReady"
        ? `${error.server} did not get to them within ${error.seconds} s. Call again to go on, or name a file or folder.`
        : error.message
    const paths = unchecked.get(reason) ?? []
    paths.push(path)
    unchecked.set(reason, paths)
  }
  return {
    checked: files.flatMap((path) => {
      const problems = found.get(path)?.sort((a, b) => a.line - b.line || a.column - b.column)
      return problems ? [{ path, problems }] : []
    }),
    unchecked: [...unchecked].map(([reason, paths]) => ({ reason, paths })),
    doubts: [...doubts],
  }
})
