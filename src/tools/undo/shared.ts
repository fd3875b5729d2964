/** What `changes` and `undo` share: the meaning of `path`, and the line for one change. */
import * as Effect from "effect/Effect"
import { printable } from "../../domain/coverage/render.ts"
import type { PathChange } from "../../domain/undo/steps.ts"
import { Workspace } from "../../services/files.ts"

export const selectedPath = (path: string | undefined): Effect.Effect<string, never, Workspace> =>
  Effect.flatMap(Workspace, ({ find }) => find(path ?? "."))

const verbOf = ({ before, after }: PathChange): string => {
  if (before.kind === "absent") return "created"
  return after.kind === "absent" ? "removed" : "changed"
}

export const changeLine = (change: PathChange, display: (path: string) => string): string => {
  const { kind } = change.after.kind === "absent" ? change.before : change.after
  return `  ${verbOf(change)} ${printable(display(change.path))}${kind === "folder" ? "/" : ""}`
}
