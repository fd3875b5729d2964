/** Takes over a command that an earlier server started: finds its processes, and reads what the keeper has copied. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { LogFile } from "../../platform/log-file.ts"
import { awaitTreeGone, findEarlierTree, pollUntil, processSpace, terminateTree } from "../../platform/process-tree.ts"
import { isCopied, isCutShort, keptOutputOf, removeOldPipe } from "../../platform/shell/keeper.ts"
import { nextTurn } from "../../services/call.ts"
import type { EarlierCommand, FollowedProcess } from "../../services/shell.ts"

const CHUNK_BYTES = 65_536
/** Another process writes the file, in a folder that may be removed at any time, so it is polled. */
const POLL_MS = 50
/** The keeper needs a moment for the last output, but may have died itself. */
const LAST_OUTPUT_MS = 1000
const CUT_NOTICE = "\n... [later output not kept: too much came after the restart, or the disk was full] ...\n"

/** Delivers the output so far, then follows it until the scope closes. */
const followOutput = Effect.fnUntraced(function* (pipe: string, { identity, received, onOutput }: EarlierCommand) {
  const file = new LogFile(keptOutputOf(pipe))
  let offset = received
  const catchUp: Effect.Effect<void> = Effect.suspend(() => {
    const isCut = isCutShort(pipe)
    const bytes = file.read(offset, CHUNK_BYTES)
    offset += bytes.length
    if (bytes.length > 0) {
      onOutput(bytes)
      return Effect.zipRight(nextTurn, catchUp)
    }
    if (isCut) {
      onOutput(Buffer.from(CUT_NOTICE))
      removeOldPipe(pipe)
    }
    return Effect.void
  })
  const waitMs = identity.space === processSpace() ? LAST_OUTPUT_MS : 0
  yield* Effect.addFinalizer(() =>
    pollUntil(() => isCopied(pipe), POLL_MS, waitMs).pipe(
      Effect.zipRight(catchUp),
      Effect.map(() => removeOldPipe(pipe)),
    ),
  )
  yield* catchUp
  yield* Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.delay(catchUp, POLL_MS))))
})

export const reattach = Effect.fnUntraced(function* (
  command: EarlierCommand,
): Effect.fn.Return<FollowedProcess | undefined, never, Scope.Scope> {
  if (command.identity.pipe) yield* followOutput(command.identity.pipe, command)
  const tree = findEarlierTree(command.identity)
  return tree && { gone: Effect.asVoid(awaitTreeGone(tree, Infinity)), kill: terminateTree(tree) }
})
