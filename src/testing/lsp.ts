/** Language servers that answer from a function, with no process. A method that is not given here dies when it is called. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { LspPool, type Problem } from "../services/lsp-pool.ts"

/** The problems of the file at an absolute path. Undefined stands for a server that has not answered yet. */
export type MockProblems = (path: string) => ReadonlyArray<Problem> | undefined

export const mockLsp = (
  problemsOf: MockProblems = () => [],
  methods: Partial<LspPool["Type"]> = {},
): Layer.Layer<LspPool> => {
  const recheck: LspPool["Type"]["recheck"] = (paths) =>
    Effect.sync(() => {
      const answers = paths.map((path) => ({ path, problems: problemsOf(path) }))
      return {
        checked: answers.flatMap(({ path, problems }) =>
          problems ? { path, problems, fresh: new Set(problems) } : [],
        ),
        pending: answers.flatMap(({ path, problems }) => (problems ? [] : path)),
        doubts: [],
      }
    })
  const diagnose: LspPool["Type"]["diagnose"] = (path) =>
    Effect.map(recheck([path]), ({ checked, pending, doubts }) => ({
      checked,
      unchecked: pending.length > 0 ? [{ reason: "the server has not answered", paths: pending }] : [],
      doubts,
    }))
  return Layer.mock(LspPool, {
    recheck,
    diagnose,
    running: Effect.succeed(0),
    restart: () => Effect.succeed([]),
    ...methods,
  })
}
