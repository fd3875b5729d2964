/**
 * Members of other types that have the symbol's name, and may override or implement it. A server may take them for other
 * symbols, although they must be renamed together: pyright follows neither overrides nor protocols, and TypeScript does
 * not follow a class that fits an interface without saying so.
 */
import * as Effect from "effect/Effect"
import { languageOf } from "../../domain/symbols/languages.ts"
import { restOfLine } from "../../domain/symbols/lines.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { FileOutline, Place } from "../../services/symbols.ts"
import { declaredAt, outlineOf } from "./file-outline.ts"
import type { Findings } from "./findings.ts"
import { isInProject, keyOf } from "./places.ts"
import { withServerFor } from "./requests.ts"

/**
 * The type that a symbol is a member of. A `plain` one is a class with no base, so two of those are not related. An `open`
 * one is an interface or has a base.
 */
type Owner = "none" | "plain" | "open"

const TYPE_KINDS = ["class", "struct", "interface"]

const ownerIn = (outline: FileOutline, definition: Place): Owner => {
  const { text, symbols } = outline
  const member = declaredAt(outline, definition)
  if (!member) return "none"
  const typeName = member.chain.slice(0, -1).join(".")
  const type = symbols.find(({ chain, kind }) => TYPE_KINDS.includes(kind) && chain.join(".") === typeName)
  // A method may be defined apart from its class.
  if (!type) return member.kind === "method" ? "open" : "none"
  const afterName = restOfLine(text, type.nameAt + (type.chain.at(-1)?.length ?? 0)).trimStart()
  const hasNoBase = afterName.startsWith(languageOf(definition.path)?.indentedBlocks ? ":" : "{")
  return type.kind !== "interface" && hasNoBase ? "plain" : "open"
}

/** The keys of the definitions of the other symbols of the name that may be related to a symbol that was found. */
export const possibleRelatives = (
  request: LspRequest,
  { symbols, otherSymbols }: Findings,
): Effect.Effect<ReadonlySet<string>> =>
  Effect.gen(function* () {
    const outlineAt = yield* Effect.cachedFunction((path: string) =>
      withServerFor(request, path, "textDocument/documentSymbol", (session) =>
        session.traits.followsImplementations ? Effect.succeed(undefined) : outlineOf(session, path),
      ).pipe(Effect.orElseSucceed(() => undefined)),
    )
    const ownerOf = (definition: Place): Effect.Effect<Owner> =>
      Effect.map(outlineAt(definition.path), (outline) => (outline ? ownerIn(outline, definition) : "none"))

    const others = [...otherSymbols.values()].filter(({ path }) => isInProject(request, path))
    if (others.length === 0) return new Set()
    const owners = new Set(yield* Effect.forEach(symbols, ({ definition }) => ownerOf(definition)))
    if (!owners.has("plain") && !owners.has("open")) return new Set()

    const relatives = yield* Effect.filter(others, (definition) =>
      Effect.map(ownerOf(definition), (owner) => owner === "open" || (owner === "plain" && owners.has("open"))),
    )
    return new Set(relatives.map(keyOf))
  })
