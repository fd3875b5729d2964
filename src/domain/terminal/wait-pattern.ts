/** A caller's regular expression, run under a time limit so that no pattern can freeze the server. */
import { createContext, Script } from "node:vm"

const LIMIT_MS = 50

/** Undefined: the pattern ran out of time. */
export type Matcher = (text: string) => boolean | undefined

let sandbox: { readonly script: Script; readonly context: { test?: () => boolean } } | undefined

/** Only a script can be given a time limit, and that limit also interrupts a match. */
const limited = (test: () => boolean): boolean | undefined => {
  sandbox ??= { script: new Script("test()"), context: createContext({}) }
  sandbox.context.test = test
  try {
    return sandbox.script.runInContext(sandbox.context, { timeout: LIMIT_MS }) as boolean
  } catch {
    return undefined
  }
}

/** `^` and `$` match at each line, and a leading `(?i)` ignores case. Throws a SyntaxError for a bad pattern. */
export const compileWaitPattern = (pattern: string): Matcher => {
  const [, flags = "", body = ""] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(pattern) ?? []
  // A leading `.*` changes nothing about whether there is a match, and makes the search quadratic.
  const regex = new RegExp(body.replace(/^\.\*\??/, ""), [...new Set(`m${flags}`)].join(""))
  return (text) => {
    // The limit is in wall time, which a busy machine can use up by itself; only time spent computing condemns a pattern.
    for (const start = process.cpuUsage(); process.cpuUsage(start).user < LIMIT_MS * 800; ) {
      const found = limited(() => regex.test(text))
      if (found !== undefined) return found
    }
    return undefined
  }
}
