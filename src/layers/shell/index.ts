/** Starts a new shell for each command, set up so that nothing in it waits for a person. */
import { randomBytes } from "node:crypto"
import { accessSync, constants, statSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { awaitTreeGone, hasSurvivors, terminateTree } from "../../platform/process-tree.ts"
import { which } from "../../platform/which.ts"
import { Scratch } from "../../services/scratch.ts"
import { Settings } from "../../services/settings.ts"
import { CannotStart, type ShellCommand, ShellService } from "../../services/shell.ts"
import { makePipedLauncher } from "./piped.ts"
import { launchOnTerminal } from "./terminal.ts"

const UNATTENDED: Readonly<Record<string, string>> = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  GH_PAGER: "cat",
  MANPAGER: "cat",
  SYSTEMD_PAGER: "cat",
  AWS_PAGER: "",
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  GH_PROMPT_DISABLED: "1",
  DEBIAN_FRONTEND: "noninteractive",
  // On a pipe, Python holds back its output: a ready line would come late, and a killed program's last lines never.
  PYTHONUNBUFFERED: "1",
}

/** Linux takes 128 KiB in one argument. A longer command runs from a file. */
const MAX_INLINE_BYTES = 100_000
/** A child that is about to end, such as the reader of a process substitution, is not worth a job. */
const STRAGGLER_MS = 50

export const findShell = (env: Readonly<Record<string, string>>): string =>
  which("bash", env) ?? which("bash", {}) ?? "/bin/sh"

const problemWith = ({ command, cwd }: ShellCommand): string | undefined => {
  if (command.includes("\0")) return "it holds a NUL character, which no shell can take; use printf '\\0'"
  try {
    if (!statSync(cwd).isDirectory()) return `the working directory ${cwd} is not a folder`
    accessSync(cwd, constants.X_OK)
    return undefined
  } catch (error) {
    const why = (error as NodeJS.ErrnoException).code === "EACCES" ? "cannot be entered" : "does not exist"
    return `the working directory ${cwd} ${why}; name another with working_dir`
  }
}

export const ShellServiceLive: Layer.Layer<ShellService, never, Scratch | Settings> = Layer.scoped(
  ShellService,
  Effect.gen(function* () {
    const { env } = yield* Settings
    const scratch = yield* Scratch
    const program = findShell(env)
    const launchPiped = yield* makePipedLauncher(which("mkfifo", env) ?? which("mkfifo", {}) ?? "mkfifo")
    const base = { ...env, ...UNATTENDED }
    // The name is this server's own, so that a server started by a command does not overwrite it.
    const markerName = `BZL_${randomBytes(4).toString("hex").toUpperCase()}`
    let serial = 0

    const scriptFile = (command: string): Effect.Effect<string, CannotStart, Scope.Scope> =>
      Effect.mapError(scratch.lend("command.sh", command), ({ message }) => new CannotStart({ reason: message }))

    const spawn = Effect.fn("ShellService.spawn")(function* (request: ShellCommand) {
      const { command, cwd, tty, onOutput } = request
      const reason = problemWith(request)
      if (reason) return yield* new CannotStart({ reason })
      const args = Buffer.byteLength(command) > MAX_INLINE_BYTES ? [yield* scriptFile(command)] : ["-c", "--", command]
      const mark = String(++serial)
      const startedAt = performance.now()
      const launch = tty ? launchOnTerminal : launchPiped
      const { pid, exit, flush, type } = yield* launch({
        program,
        args,
        cwd,
        onOutput,
        env: { ...base, [markerName]: mark },
      })
      const tree = { pid, marker: `${markerName}=${mark}` }
      return {
        type,
        exit: Effect.flatMap(exit, (status) =>
          Effect.map(
            hasSurvivors(tree, performance.now() - startedAt)
              ? awaitTreeGone(tree, STRAGGLER_MS)
              : Effect.succeed(true),
            (gone) => {
              flush()
              return { ...status, survivors: !gone }
            },
          ),
        ),
        gone: Effect.asVoid(awaitTreeGone(tree, Infinity)),
        kill: terminateTree(tree),
      }
    })

    return { spawn }
  }),
)
