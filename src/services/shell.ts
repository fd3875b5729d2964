import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

export class CannotStart extends Data.TaggedError("CannotStart")<{ readonly reason: string }> {
  override get message(): string {
    return `the command was not started: ${this.reason}`
  }
}

export class CannotType extends Data.TaggedError("CannotType")<{ readonly reason: string }> {
  override get message(): string {
    return this.reason
  }
}

export interface ShellCommand {
  readonly command: string
  readonly cwd: string
  readonly tty: boolean
  /** Standard output and error, in the order written. The bytes are valid only during the call. */
  readonly onOutput: (bytes: Buffer) => void
}

export interface ExitStatus {
  /** After a signal, 128 plus its number, as a shell reports it. */
  readonly code: number
  readonly signal?: string | undefined
}

export interface ShellProcess {
  /** Waits for the shell itself, and for the output up to its exit. `survivors`: it left processes running. */
  readonly exit: Effect.Effect<ExitStatus & { readonly survivors: boolean }>
  /** Waits for the survivors. */
  readonly gone: Effect.Effect<void>
  /** Ends the shell and all that it started. Gives the ids of any processes that could not be ended. */
  readonly kill: Effect.Effect<ReadonlyArray<number>>
  /** Types into the terminal, if there is one. */
  readonly type?: ((input: string) => Effect.Effect<void, CannotType>) | undefined
}

export class ShellService extends Context.Tag("bezalel/ShellService")<
  ShellService,
  {
    /** Closing the scope delivers the last output and frees the descriptors. Wait for the process, or kill it, first. */
    readonly spawn: (command: ShellCommand) => Effect.Effect<ShellProcess, CannotStart, Scope.Scope>
  }
>() {}
