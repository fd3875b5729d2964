/** One run of ripgrep, which ends with its fiber, or as soon as the reader has enough. */
import { spawn } from "node:child_process"
import { createInterface } from "node:readline"
import * as Effect from "effect/Effect"
import { BadPattern, SearchFailed } from "../../services/search.ts"
import { clipMiddle, excerpt } from "../../text/clip.ts"

const MAX_COMPLAINT = 2000

export interface Run {
  readonly args: ReadonlyArray<string>
  /** An absolute path. */
  readonly target: string
  /** One line. It goes through standard input, which has no size limit as an argument has. */
  readonly regex?: string | undefined
  /** Takes output as one character a byte. False stops the run. */
  readonly read: (chunk: string) => boolean
  readonly onUnreadable: (path: string, reason: string) => void
}

const binary = Effect.tryPromise({
  try: async () => (await import("@vscode/ripgrep")).rgPath,
  catch: (error) => new SearchFailed({ reason: String(error) }),
})

/** Ripgrep's advice names its own flags, which a caller does not have. */
const explainPattern = (complaint: string): string => {
  if (complaint.includes("--multiline")) return "it matches a line break, which needs multiline"
  return excerpt(/^error: (.*)/m.exec(complaint)?.[1] ?? complaint.replace(/^rg: |\n\n.*/gs, ""), 300)
}

export const ripgrep = (run: Run): Effect.Effect<void, SearchFailed | BadPattern> =>
  Effect.flatMap(binary, (program) =>
    Effect.async((resume) => {
      const { args, target, regex } = run
      const source = regex === undefined ? [] : ["--file=-"]
      // The lines of an --ignore-file are relative to the current folder.
      const child = spawn(program, ["--no-config", ...args, ...source, "--", target], { cwd: "/", env: {} })
      const stop = (): void => {
        child.kill("SIGKILL")
        child.stdout?.destroy()
      }
      child.on("error", (error) => resume(Effect.fail(new SearchFailed({ reason: error.message }))))
      // A spawn that ran out of file descriptors has no streams.
      if (!child.stdout) return

      // A ripgrep that exits without reading its pattern says why on standard error.
      child.stdin.on("error", () => {}).end(regex)
      let satisfied = false
      child.stdout.setEncoding("latin1").on("data", (chunk: string) => {
        if (satisfied || run.read(chunk)) return
        satisfied = true
        stop()
      })

      let complaint = ""
      let unreadable = false
      createInterface({ input: child.stderr }).on("line", (line) => {
        const [, path, reason = ""] = /^rg: (\/.*?)(?:: (.*))?$/.exec(line) ?? []
        if (path === undefined) complaint = clipMiddle(`${complaint}${line}\n`, MAX_COMPLAINT, () => "\n")
        else {
          unreadable = true
          run.onUnreadable(path, reason.replace(/^.*: | \(os error \d+\)$/g, ""))
        }
      })

      child.on("close", (code, signal) => {
        if (satisfied || code === 0 || code === 1 || (code === 2 && unreadable)) resume(Effect.void)
        else if (code === 2 && regex !== undefined) resume(new BadPattern({ reason: explainPattern(complaint) }))
        else resume(new SearchFailed({ reason: `ripgrep ended with ${signal ?? code}. ${excerpt(complaint, 300)}` }))
      })
      return Effect.sync(stop)
    }),
  )
