/** Language servers that answer from a function, with no process. A method that is not given here dies when it is called. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { leftOut } from "../domain/coverage/coverage.ts"
import type { Problem } from "../domain/lsp/problems.ts"
import { Diagnostics, type Recheck } from "../services/diagnostics.ts"
import { LspPool } from "../services/lsp.ts"
import { Symbols } from "../services/symbols.ts"

/** The problems of the file at an absolute path. Undefined stands for a server that has not answered yet. */
export type MockProblems = (path: string) => ReadonlyArray<Problem> | undefined

/** The methods of all three services, which the key `lsp` replaces together. */
export type MockLspMethods = Partial<LspPool["Type"] & Diagnostics["Type"] & Symbols["Type"]>

export const mockLsp = (
  problemsOf: MockProblems = () => [],
  methods: MockLspMethods = {},
): Layer.Layer<LspPool | Diagnostics | Symbols> => {
  const check = (paths: ReadonlyArray<string>): Effect.Effect<Recheck> =>
    Effect.sync(() => {
      const answers = paths.map((path) => ({ path, problems: problemsOf(path) }))
      return {
        checked: answers.flatMap(({ path, problems }) =>
          problems ? { path, problems, fresh: new Set(problems), hasBaseline: true } : [],
        ),
        pending: answers.flatMap(({ path, problems }) => (problems ? [] : path)),
        importers: [],
        hasUncheckedImporters: false,
        warnings: [],
      }
    })
  const diagnose: Diagnostics["Type"]["diagnose"] = (path) =>
    Effect.map(check([path]), ({ checked, pending }) => ({
      checked,
      coverage: leftOut("not checked", pending, "the server has not answered"),
    }))
  const noServers = { running: Effect.succeed(0), runningServers: () => [], runningRoots: () => [] }
  return Layer.mergeAll(
    Layer.mock(LspPool, { ...noServers, restart: () => Effect.succeed([]), ...methods }),
    Layer.mock(Diagnostics, { beginRecheck: ({ written }) => Effect.succeed(check(written)), diagnose, ...methods }),
    Layer.mock(Symbols, methods),
  )
}
