/** Decides which paths can go back to an earlier state without the loss of anything that undo has no copy of. */
import { dirname } from "node:path"
import { ancestors } from "../path/ancestors.ts"
import { timeToYield, type Work } from "../text/work.ts"
import { isSameState, type PathChange, type State, type WhyLeft } from "./steps.ts"

export interface Present {
  readonly root: string
  readonly stateOf: (path: string) => State
  /** The paths of everything in a folder, ignored or not. */
  readonly entriesOf: (folder: string) => ReadonlyArray<string>
}

export interface RestorePlan {
  /** From the present state to the earlier one. A folder comes before what it holds. */
  readonly changes: ReadonlyArray<PathChange>
  readonly left: ReadonlyMap<string, WhyLeft>
}

export function* planRestore(wanted: ReadonlyMap<string, State>, present: Present): Work<RestorePlan> {
  const { root, stateOf, entriesOf } = present
  const needed = new Set<string>()
  for (const [path, state] of wanted) if (state.kind !== "absent") for (const up of ancestors(path)) needed.add(up)

  const goesAway = (path: string): boolean =>
    wanted.get(path)?.kind === "absent" && stateOf(path).kind !== "uncovered" && canBeEmptied(path)
  const canBeEmptied = (path: string): boolean => !needed.has(path) && entriesOf(path).every(goesAway)

  const changes = new Map<string, PathChange>()
  /** A missing folder will do, since a change makes it. */
  const hasFolder = (path: string): boolean => {
    const parent = dirname(path)
    if (parent === root) return true
    const { kind } = changes.get(parent)?.after ?? stateOf(parent)
    return kind === "folder" || (kind === "absent" && hasFolder(parent))
  }
  const obstacle = ({ path, before, after }: PathChange): WhyLeft | undefined => {
    if (before.kind === "uncovered") return before.why
    if (before.kind === "folder" && after.kind !== "folder" && !canBeEmptied(path)) return "holds others"
    return after.kind === "absent" || hasFolder(path) ? undefined : "no folder"
  }

  const left = new Map<string, WhyLeft>()
  for (const [index, path] of [...wanted.keys()].sort().entries()) {
    const change = { path, before: stateOf(path), after: wanted.get(path) as State }
    if (timeToYield(index)) yield
    if (isSameState(change.before, change.after)) continue
    const why = obstacle(change)
    if (why) left.set(path, why)
    else changes.set(path, change)
  }
  return { changes: [...changes.values()], left }
}
