/** The ignore rule in the form that the Search service hands out. */
import * as Effect from "effect/Effect"
import type { IgnoreRule } from "../../../services/search.ts"
import type { Step } from "../needs.ts"
import { isExcluded, isIgnored, type Rule, ruleAt, ruleInside } from "./rule.ts"

type Run = <A>(step: () => Step<A>) => Effect.Effect<A>

const ALL_IGNORED: IgnoreRule = { ignores: () => true, inside: () => Effect.succeed(ALL_IGNORED), repositories: [] }

const wrap = (run: Run, rule: Rule): IgnoreRule => {
  const wrapped: IgnoreRule = {
    ignores: (path, isFolder) => isIgnored(rule, path, isFolder),
    inside: (folder, ruleNames) => {
      const excluded = isExcluded(rule, folder, true)
      if (ruleNames.length === 0 && !excluded) return Effect.succeed(wrapped)
      const inner = run(() => ruleInside(rule, folder, excluded, ruleNames))
      return Effect.map(inner, (found) => (found ? wrap(run, found) : ALL_IGNORED))
    },
    repositories: rule.repositories,
  }
  return wrapped
}

export const ignoreRuleAt = (run: Run, folder: string): Effect.Effect<IgnoreRule> =>
  Effect.map(
    run(() => ruleAt(folder)),
    (rule) => wrap(run, rule),
  )
