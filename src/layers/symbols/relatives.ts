/**
 * Members of other types that have the symbol's name, and may override or implement it. A server may take them for other
 * symbols, although they must be renamed together: pyright follows neither overrides nor protocols, and TypeScript does
 * not follow a class that fits an interface without saying so.
 */
import * as Effect from "effect/Effect"
import { isWithin } from "../../domain/path/within.ts"
import type { Declared } from "../../domain/symbols/declaration.ts"
import { languageOf } from "../../domain/symbols/languages.ts"
import { restOfLine } from "../../domain/symbols/lines.ts"
import { offsetsIn } from "../../domain/symbols/text-edits.ts"
import type { Place } from "../../services/lsp.ts"
import type { FileOutline } from "../../services/symbols.ts"
import type { Job } from "../lsp/sites.ts"
import { isInstalled, keyOf, positionOf, withCapable } from "./asking.ts"
import { outlineOf } from "./file-outline.ts"
import type { Findings } from "./findings.ts"

/** A `plain` type is a class with no base, so two of them have nothing to do with each other. */
type Owner = "none" | "plain" | "open"

const TYPE_KINDS = ["class", "struct", "interface"]

const hasNoBase = (path: string, text: string, type: Declared): boolean => {
  const afterName = restOfLine(text, type.nameAt + (type.chain.at(-1)?.length ?? 0)).trimStart()
  return afterName.startsWith(languageOf(path)?.indentedBlocks ? ":" : "{")
}

const ownerIn = ({ text, symbols }: FileOutline, definition: Place): Owner => {
  const offset = offsetsIn(text)(positionOf(definition))
  const member = symbols.find(({ nameAt }) => nameAt === offset)
  if (!member) return "none"
  const typeName = member.chain.slice(0, -1).join(".")
  const type = symbols.find(({ chain, kind }) => TYPE_KINDS.includes(kind) && chain.join(".") === typeName)
  // A method may be defined apart from its class.
  if (!type) return member.kind === "method" ? "open" : "none"
  return type.kind !== "interface" && hasNoBase(definition.path, text, type) ? "plain" : "open"
}

/** The keys of the definitions of those namesakes that may be related to a symbol that was found. */
export const possibleRelatives = (job: Job, { symbols, namesakeAt }: Findings): Effect.Effect<ReadonlySet<string>> =>
  Effect.gen(function* () {
    const outlineAt = yield* Effect.cachedFunction((path: string) =>
      withCapable(job, path, "textDocument/documentSymbol", (session) =>
        session.adapter.followsImplementations ? Effect.succeed(undefined) : outlineOf(session, path),
      ).pipe(Effect.orElseSucceed(() => undefined)),
    )
    const ownerOf = (definition: Place): Effect.Effect<Owner> =>
      Effect.map(outlineAt(definition.path), (outline) => (outline ? ownerIn(outline, definition) : "none"))

    const inProject = [...namesakeAt.values()].filter(
      ({ path }) => isWithin(job.workdir, path) && !isInstalled(job, path),
    )
    const namesakes = new Map(inProject.map((definition) => [keyOf(definition), definition]))
    if (namesakes.size === 0) return new Set()
    const owners = new Set(yield* Effect.forEach(symbols, ({ definition }) => ownerOf(definition)))
    if (!owners.has("plain") && !owners.has("open")) return new Set()

    const relatives = yield* Effect.filter(namesakes.values(), (definition) =>
      Effect.map(ownerOf(definition), (owner) => owner === "open" || (owner === "plain" && owners.has("open"))),
    )
    return new Set(relatives.map(keyOf))
  })
