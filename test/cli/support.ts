import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { runCommand } from "../../src/cli/command.ts"
import { root } from "../../src/cli/root.ts"
import type { Sandbox } from "../support/server.ts"

/** Runs a command in this process, and gives what the program would print. A server needs `launch` instead. */
export const command = async (box: Pick<Sandbox, "root" | "env">, words: string[], env = {}) => {
  const result = { code: 0, stdout: "", stderr: "" }
  const printTo = (stream: "stdout" | "stderr") => (line: unknown) =>
    Effect.sync(() => {
      result[stream] += `${line}\n`
    })
  const run = runCommand(root, words, { env: { ...box.env, ...env }, cwd: () => box.root }).pipe(
    Effect.catchAll(({ message }) => {
      result.code = 1
      return Console.error(`bezalel: ${message}`)
    }),
  )
  await Effect.runPromise(
    Console.consoleWith((real) =>
      Effect.withConsole(run, { ...real, log: printTo("stdout"), error: printTo("stderr") }),
    ),
  )
  return result
}
