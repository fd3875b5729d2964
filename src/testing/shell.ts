import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import { ShellService } from "../services/shell.ts"

export interface ScriptedCommand {
  readonly command: string
  readonly cwd: string
  readonly print: (text: string) => Effect.Effect<void>
}

/** A shell that starts no process. `script` plays each command and gives its exit code; a kill interrupts it. */
export const scriptedShell = (script: (command: ScriptedCommand) => Effect.Effect<number>): Layer.Layer<ShellService> =>
  Layer.succeed(ShellService, {
    spawn: ({ command, cwd, onOutput }) =>
      script({ command, cwd, print: (text) => Effect.sync(() => onOutput(Buffer.from(text))) }).pipe(
        Effect.interruptible,
        Effect.forkScoped,
        Effect.map((fiber) => ({
          exit: Effect.map(Fiber.await(fiber), (exit) =>
            exit._tag === "Success"
              ? { code: exit.value, survivors: false }
              : { code: 143, signal: "SIGTERM", survivors: false },
          ),
          gone: Effect.void,
          kill: Effect.as(Fiber.interrupt(fiber), []),
        })),
      ),
  })
