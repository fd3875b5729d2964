/** Says when a change turns valid JSON invalid. No language server reports that, and the change is made all the same. */
import * as Effect from "effect/Effect"
import { excerpt, plural } from "../../domain/text/clip.ts"
import { encodingOf } from "../../domain/text/file-encoding.ts"
import { isJson, jsonProblem } from "../../domain/text/json.ts"
import { nextTurn } from "../../services/call.ts"
import type { Change } from "../../services/files.ts"

/** Parsing cannot pause, and this much holds up other calls for some tens of milliseconds. */
const MAX_JSON_BYTES = 8 * 2 ** 20
const MAX_NAMED = 3

/** Some of these may hold something else, but then they were not valid JSON before either. */
const JSON_NAME = /\.(json|geojson|ipynb|webmanifest|har|map|lock|avsc|tfstate)$|(^|\/)\.\w+rc$/i

const decode = (bytes: Uint8Array): string => new TextDecoder(encodingOf(bytes)).decode(bytes)

export const brokenJsonNotes = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>) {
  const notes: Array<string> = []
  for (const { entry, content } of changes.filter((change) => change._tag === "Write")) {
    if (entry.kind !== "file" || !JSON_NAME.test(entry.real)) continue
    if (Math.max(entry.size, content.length) > MAX_JSON_BYTES) continue
    if (content.length > 2 ** 16) yield* nextTurn
    const problem = jsonProblem(decode(content))
    if (!problem) continue
    const old = yield* Effect.orElseSucceed(entry.read, () => undefined)
    if (old && isJson(decode(old)))
      notes.push(`[${entry.path} was valid JSON, and is now invalid: ${excerpt(problem, 120)}]`)
  }
  if (notes.length <= MAX_NAMED) return notes
  return [...notes.slice(0, MAX_NAMED), `[The same holds for ${plural(notes.length - MAX_NAMED, "more file")}.]`]
})
