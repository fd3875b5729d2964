/** The contract for running one command in a new shell. */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { CannotStart, CannotType } from "../domain/errors/shell.ts"
import type { ExitStatus } from "../domain/shell/exit-status.ts"
import type { ProcessIdentity } from "../domain/shell/identity.ts"

export { CannotStart, CannotType, type ExitStatus, type ProcessIdentity }

export interface ShellCommand {
  readonly command: string
  readonly cwd: string
  readonly tty: boolean
  /** Standard output and error, in the order written. The bytes are valid only during the call. */
  readonly onOutput: (bytes: Buffer) => void
  /** Called just before the shell starts, and again soon after. The latest value serves for `reattach`. */
  readonly onIdentity?: ((identity: ProcessIdentity) => void) | undefined
}

/** A command whose server has died. */
export interface EarlierCommand {
  readonly identity: ProcessIdentity
  /** How many bytes `onOutput` was given by the servers that reattached it before. */
  readonly received: number
  /** What it has printed since that death. */
  readonly onOutput: (bytes: Buffer) => void
}

export interface ShellProcess {
  /** Waits for the shell itself, and for the output up to its exit. `survivors`: it left processes running. */
  readonly exit: Effect.Effect<ExitStatus & { readonly survivors: boolean }>
  /** Waits until the processes that it left running have ended. */
  readonly gone: Effect.Effect<void>
  /** Ends the shell and all that it started. Gives the ids of any processes that could not be ended. */
  readonly kill: Effect.Effect<ReadonlyArray<number>>
  /** Types into the terminal, if there is one. */
  readonly type?: ((input: string) => Effect.Effect<void, CannotType>) | undefined
}

/** Only its parent learns how a process exits, so one that an earlier server started has no `exit`. */
export type FollowedProcess = Omit<ShellProcess, "exit"> & Partial<Pick<ShellProcess, "exit">>

export class ShellService extends Context.Tag("bezalel/ShellService")<
  ShellService,
  {
    /** Closing the scope delivers the last output and frees the descriptors. Wait for the process, or kill it, first. */
    readonly spawn: (command: ShellCommand) => Effect.Effect<ShellProcess, CannotStart, Scope.Scope>
    /** Undefined if nothing of the command runs. Either way, closing the scope delivers its last output. */
    readonly reattach?: (command: EarlierCommand) => Effect.Effect<FollowedProcess | undefined, never, Scope.Scope>
  }
>() {}
