/** The parameters that bash and the job tools share. */
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { InvalidArguments } from "../../mcp/tool.ts"

export const jobId: Param.Param<string> = Param.alias("shell_id", Param.string(""))

/** A longer wait was most likely meant in milliseconds, and would hold the call for hours. */
export const MAX_WAIT_SECONDS = 3600

export const waitSeconds = (description: string): Param.Param<number | undefined> =>
  Param.optional(Param.number(description, { max: MAX_WAIT_SECONDS, unit: "seconds, not milliseconds" }))

export const waitFor: Param.Param<string | undefined> = Param.optional(
  Param.matching("Return once the output matches this regex", "at most 1000 characters", (text) => text.length <= 1000),
)

/** `^` and `$` match at each line, and a leading `(?i)` ignores case. */
const toRegExp = (pattern: string): RegExp => {
  const [, flags = "", body = ""] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(pattern) ?? []
  // A leading `.*` changes nothing about whether there is a match, and makes the search quadratic.
  return new RegExp(body.replace(/^\.\*\??/, ""), [...new Set(`m${flags}`)].join(""))
}

export const parseWaitFor = (pattern: string | undefined): Effect.Effect<RegExp | undefined, InvalidArguments> =>
  Effect.try({
    try: () => (pattern === undefined ? undefined : toRegExp(pattern)),
    catch: (cause) =>
      new InvalidArguments({
        problem: `wait_for: ${(cause as Error).message}. Escape special characters with \\.`,
        cause,
      }),
  })
