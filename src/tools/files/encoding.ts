import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { loadEncoding } from "../../domain/text/legacy-encoding.ts"
import { InvalidArguments } from "../../mcp/tool.ts"

export const encodingLabel: Param.Param<string | undefined> = Param.optional(
  Param.string("If not UTF-8: shift_jis, latin1, …"),
)

export const namedEncoding = Effect.fnUntraced(function* (label: string | undefined) {
  if (label === undefined) return undefined
  const encoding = yield* Effect.promise(() => loadEncoding(label))
  if (encoding) return encoding
  const examples = "utf-8, utf-16le, latin1, windows-1251, shift_jis, euc-jp, gbk, big5 or euc-kr"
  return yield* new InvalidArguments({
    problem: `encoding "${excerpt(label, 40)}" is not known. Give a WHATWG label, such as ${examples}`,
  })
})
