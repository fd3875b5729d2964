/** Makes commands end with the server even when it is killed outright, where otherwise they would wait for the next. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { findEarlierTree, type ProcessTree } from "../../platform/process-tree.ts"
import { Watchdog } from "../../platform/shell/watchdog.ts"
import { type ProcessIdentity, ShellService } from "../../services/shell.ts"

/** Until the shell's id is known, only its marker can match. */
const treeOf = ({ marker, leader }: ProcessIdentity): Partial<ProcessTree> => ({
  marker,
  ...(leader && { pid: leader.pid }),
})

/** After the server's death, `endTrees` is run with one more argument: the trees that were running, as JSON. */
export const endWithServer = (endTrees: ReadonlyArray<string>): Layer.Layer<ShellService, never, ShellService> =>
  Layer.scoped(
    ShellService,
    Effect.gen(function* () {
      const { spawn, reattach = () => Effect.succeed(undefined) } = yield* ShellService
      const watchdog = new Watchdog(endTrees)
      yield* Effect.addFinalizer(() => Effect.sync(() => watchdog.close()))
      const trees = new Map<object, Partial<ProcessTree>>()
      const tell = (): void => watchdog.arm(trees.size > 0 ? JSON.stringify([...trees.values()]) : "")

      /** Gives the function that names a command's tree. The tree is forgotten when the scope closes. */
      const track = Effect.gen(function* () {
        const key = {}
        let isOpen = true
        yield* Effect.addFinalizer(() =>
          Effect.sync(() => {
            isOpen = false
            if (trees.delete(key)) tell()
          }),
        )
        return (tree: Partial<ProcessTree> | undefined): void => {
          if (!isOpen || !tree) return
          trees.set(key, tree)
          tell()
        }
      })

      return {
        spawn: (command) =>
          Effect.flatMap(track, (setTree) => {
            const onIdentity = (identity: ProcessIdentity): void => {
              setTree(treeOf(identity))
              command.onIdentity?.(identity)
            }
            return spawn({ ...command, onIdentity })
          }),
        reattach: (command) =>
          Effect.flatMap(track, (setTree) => {
            setTree(findEarlierTree(command.identity))
            return reattach(command)
          }),
      }
    }),
  )
