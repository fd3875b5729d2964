/** Runs a caller's regular expression under a time limit, so that no pattern can freeze the server. */
import { createContext, Script } from "node:vm"

const LIMIT_MS = 50
const CPU_LIMIT_MICROSECONDS = 40_000

/**
 * Node can limit the time of a script only, and a script needs a context. That is a whole new set of globals, so the
 * process makes one, on first use. It carries nothing from one match to the next.
 */
let sandbox: { readonly script: Script; readonly context: { test?: () => boolean } } | undefined

export const timedMatch = (pattern: RegExp, text: string): boolean | "too slow" => {
  sandbox ??= { script: new Script("test()"), context: createContext({}) }
  sandbox.context.test = () => pattern.test(text)
  const start = process.cpuUsage()
  while (true) {
    try {
      return sandbox.script.runInContext(sandbox.context, { timeout: LIMIT_MS }) as boolean
    } catch {
      // The timeout is in wall time, which a busy machine can use up by itself. Only CPU time counts against a pattern.
      if (process.cpuUsage(start).user >= CPU_LIMIT_MICROSECONDS) return "too slow"
    }
  }
}
