/** Places where a symbol's name stands in code, but the server gives it no meaning: in C, macros and inactive branches. */
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { offsetsIn } from "../../domain/symbols/text-edits.ts"
import type { LspError, Place } from "../../services/lsp-pool.ts"
import type { Reference, ResolvedSymbol } from "../../services/lsp-symbols.ts"
import { masked, syntaxOf } from "../../text/syntax.ts"
import { readSource } from "../lsp/source.ts"
import { positionOf } from "./asking.ts"

const NEARBY = 200

/** The code on either side of a name. */
interface Setting {
  readonly before: string
  readonly after: string
}

const isStatic = ({ before }: Setting): boolean => /\bstatic\b[^;{}()=#]*$/.test(before)
const hasArguments = ({ after }: Setting): boolean => /^\s*\(/.test(after)

/** A call, or a declaration at the margin. An indented declaration may be a method, or an object with a constructor. */
const namesFunction = (setting: Setting): boolean => {
  const line = setting.before.slice(setting.before.lastIndexOf("\n") + 1)
  if (!hasArguments(setting) || /(\.|->|::|#|~|#\s*define)\s*$/.test(setting.before)) return false
  const code = line.replace(/^\s*#\s*define\s+\w+(\([^()]*\))?/, " ").replace(/\b(return|else)\s*$/, ";")
  return !/[\w*&>]\s*$/.test(code.replace(/&&\s*$/, ";")) || /^\w[\w\s*]*$/.test(code)
}

export interface Unseen {
  readonly places: ReadonlyArray<Reference>
  /** Those that can only mean the symbol. */
  readonly certain: ReadonlyArray<Reference>
}

/**
 * Only a C function with no namesake is known by its text, since a variable or a type may be hidden by a local name. In a
 * file, every place counts or none: one that is not plainly the function may declare what the others mean.
 */
export const unseenUses = (symbol: ResolvedSymbol, name: string): Effect.Effect<Unseen, LspError, FileSystem> =>
  Effect.gen(function* () {
    const syntax = syntaxOf(symbol.anchor.path)
    const codeOf = yield* Effect.cachedFunction((path: string) =>
      Effect.map(readSource(path), (text) => ({ code: masked(text, syntax), offsetOf: offsetsIn(text) })),
    )
    const inCode = <P extends Place>(
      places: ReadonlyArray<P>,
    ): Effect.Effect<Array<Setting & { place: P }>, LspError, FileSystem> =>
      Effect.forEach(places, (place) =>
        Effect.map(codeOf(place.path), ({ code, offsetOf }) => {
          const at = offsetOf(positionOf(place))
          const before = code.slice(Math.max(0, at - NEARBY), at)
          const after = code.slice(at + name.length, at + name.length + NEARBY)
          return code.startsWith(name, at) && !/#\s*include\s*<[^>\n]*$/.test(before) ? [{ place, before, after }] : []
        }),
      ).pipe(Effect.map((found) => found.flat()))

    const unseen = yield* inCode(symbol.unresolved.filter(({ path }) => syntaxOf(path) === syntax))
    const places = unseen.map(({ place }) => place)
    if (syntax !== "c" || places.length === 0 || symbol.name !== name || symbol.hasNamesakes)
      return { places, certain: [] }
    if (!(yield* inCode([symbol.definition])).some(hasArguments)) return { places, certain: [] }

    // A static function belongs to its own files: elsewhere the name is another's.
    const isLocal = (yield* inCode(symbol.references)).some(isStatic)
    const own = new Set(symbol.references.map(({ path }) => path))
    const doubtful = new Set(
      unseen
        .filter((at) => !namesFunction(at) || (!own.has(at.place.path) && (isLocal || isStatic(at))))
        .map(({ place }) => place.path),
    )
    return { places, certain: places.filter(({ path }) => !doubtful.has(path)) }
  })
