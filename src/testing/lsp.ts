/** Language servers that answer from a function, with no process. A method that is not given here dies when it is called. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { leftOut } from "../domain/coverage/coverage.ts"
import { LspPool, type Problem, type Recheck } from "../services/lsp.ts"

/** The problems of the file at an absolute path. Undefined stands for a server that has not answered yet. */
export type MockProblems = (path: string) => ReadonlyArray<Problem> | undefined

export const mockLsp = (
  problemsOf: MockProblems = () => [],
  methods: Partial<LspPool["Type"]> = {},
): Layer.Layer<LspPool> => {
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
  const diagnose: LspPool["Type"]["diagnose"] = (path) =>
    Effect.map(check([path]), ({ checked, pending }) => ({
      checked,
      coverage: leftOut("not checked", pending, "the server has not answered"),
    }))
  return Layer.mock(LspPool, {
    beginRecheck: ({ written }) => Effect.succeed(check(written)),
    diagnose,
    running: Effect.succeed(0),
    restart: () => Effect.succeed([]),
    ...methods,
  })
}
