/** Diagnostics of files that were just changed, from the servers that happen to be running. */
import * as Effect from "effect/Effect"
import type { Problem, Recheck, Rechecked } from "../../services/lsp-pool.ts"
import { problemsOf } from "./diagnose.ts"
import { limits } from "./limits.ts"
import type { Pool } from "./pool.ts"
import type { Session, SessionError } from "./session.ts"
import { bySite } from "./sites.ts"

/** Places move with every edit, so problems are told apart by their words. */
const freshAmong = (now: ReadonlyArray<Problem>, before: ReadonlyArray<Problem>): ReadonlyArray<Problem> => {
  const growth = new Map<string, number>()
  for (const { message } of now) growth.set(message, (growth.get(message) ?? 0) + 1)
  for (const { message } of before) growth.set(message, (growth.get(message) ?? 0) - 1)
  return now.filter(({ message }) => (growth.get(message) ?? 0) > 0)
}

export const recheck = (pool: Pool, workdir: string, changed: ReadonlyArray<string>): Effect.Effect<Recheck> =>
  Effect.gen(function* () {
    const groups = bySite({ servers: pool.runningServers(), workdir }, changed).filter(({ site }) => pool.runs(site))
    if (groups.length === 0) return { checked: [], pending: [], doubts: [] }
    const found = new Map<string, Rechecked>()
    const doubts = new Set<string>()
    const jobs = groups.map((group) => ({ ...group, left: new Set(group.paths) }))

    const check = (session: Session, path: string, left: Set<string>): Effect.Effect<void, SessionError> =>
      Effect.gen(function* () {
        const before = problemsOf(session.lastReport(path) ?? [])
        const problems = problemsOf(yield* session.diagnose(path, "first error"))
        const other = found.get(path)
        found.set(path, {
          path,
          problems: [...(other?.problems ?? []), ...problems],
          fresh: new Set([...(other?.fresh ?? []), ...freshAmong(problems, before)]),
        })
        left.delete(path)
        for (const doubt of session.warnings()) doubts.add(doubt)
      })

    yield* Effect.forEach(
      jobs,
      ({ site, paths, left }) =>
        pool.useRunning(site, (session) =>
          Effect.forEach(paths, (path) => Effect.ignore(check(session, path, left)), {
            concurrency: limits.parallelFiles,
          }),
        ),
      { concurrency: "unbounded" },
    ).pipe(
      // Steps that cannot be interrupted finish in the background. The change is made, so not even a defect may fail it.
      Effect.disconnect,
      Effect.timeoutOption(limits.recheckMs),
      Effect.catchAllDefect((defect) => Effect.logWarning("the check after a change failed", defect)),
    )
    return {
      checked: changed.flatMap((path) => found.get(path) ?? []),
      pending: changed.filter((path) => jobs.some(({ left }) => left.has(path))),
      doubts: [...doubts],
    }
  })
