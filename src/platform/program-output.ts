import * as Effect from "effect/Effect"

const TIMEOUT_MS = 10_000

export interface ProgramOptions {
  readonly env: Readonly<Record<string, string>>
  readonly cwd?: string
}

/** What a quick program prints, such as its version. Empty if it fails or takes too long. */
export const programOutput = (
  program: string,
  args: ReadonlyArray<string>,
  options: ProgramOptions,
): Effect.Effect<string> =>
  Effect.promise(async (signal) => {
    const { execFile } = await import("node:child_process")
    return new Promise<string>((resolve) => {
      const limited = { ...options, signal, timeout: TIMEOUT_MS, killSignal: "SIGKILL" } as const
      execFile(program, args, limited, (error, output) => resolve(error ? "" : output.trim()))
    })
  })
