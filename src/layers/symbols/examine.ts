/** Asks the servers what a name means at each place of some files, and adds their answers to the findings. */

import * as Effect from "effect/Effect"
import { endsWithParts, isQualifiedBy, writtenQualifiers } from "../../domain/symbols/name.ts"
import type { RequestRefused, ServerError, SessionError } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import type { Place, Reference } from "../../services/symbols.ts"
import { chainAt } from "./file-outline.ts"
import type { FoundSymbol } from "./findings.ts"
import { type Lookup, REFERENCES } from "./lookup.ts"
import { keyOf, positionOf } from "./places.ts"
import { unsupported } from "./requests.ts"

/** Symbols of one name in one answer. */
const MAX_SYMBOLS = 25

/** A search for `symbols` may add new ones. A search for `uses` only adds to those that are known. */
type Goal = "symbols" | "uses"

const hasQualifiers = ({ qualifiers }: Lookup, at: Reference): boolean =>
  endsWithParts(writtenQualifiers(at.text, at.column - 1), qualifiers)

/** The symbol that is used at this place, if the query names it: as it is written here, or as it is declared. */
const newSymbolAt = (
  lookup: Lookup,
  session: Session,
  at: Reference,
  definition: Place,
): Effect.Effect<FoundSymbol | undefined, SessionError> =>
  Effect.gen(function* () {
    const matchesAsWritten = hasQualifiers(lookup, at)
    if (!matchesAsWritten && lookup.findings.otherSymbols.has(keyOf(definition))) return undefined
    const chain = yield* chainAt(session, definition)
    const containers = chain.at(-1) === lookup.name ? chain.slice(0, -1) : chain
    if (!matchesAsWritten && !isQualifiedBy(definition.path, containers, lookup.qualifiers)) return undefined
    return { name: [...containers, lookup.name].join("."), definition, anchor: at, references: new Map() }
  })

const examinePlace = (lookup: Lookup, session: Session, at: Reference, goal: Goal): Effect.Effect<void, SessionError> =>
  Effect.gen(function* () {
    const { findings } = lookup
    const definitions = yield* lookup.definitionsAt(session, at)
    const [definition] = definitions
    if (!definition) return
    const known = findings.symbolDefinedAt(definitions)
    const isNew = !known && !findings.otherSymbols.has(keyOf(definition))
    if (isNew && session.traits.definesBrokenImports && definition.path === at.path) {
      const hover = yield* session.ask("textDocument/hover", at.path, { position: positionOf(definition) })
      if (hover === null) return
    }
    const added = !known && goal === "symbols" ? yield* newSymbolAt(lookup, session, at, definition) : undefined

    // Where a symbol may be declared in many places, only its references show that those are one.
    const redeclares = session.traits.redeclares
    const isWanted = known !== undefined || added !== undefined
    const needsReferences = redeclares || (isWanted && lookup.needed === REFERENCES)
    const references = needsReferences ? yield* lookup.referencesAt(session, at) : [at]
    // A server may guess a definition for a word in a comment or an inactive branch, but gives it no references.
    if (references.length === 0) return

    const symbol = known ?? (redeclares ? findings.symbolWithin(references) : undefined) ?? added
    if (symbol) findings.addUses(symbol, definitions, references)
    else findings.addOtherSymbol(definition, references)
  })

const examineFile = (lookup: Lookup, session: Session, path: string, goal: Goal): Effect.Effect<void, SessionError> =>
  Effect.gen(function* () {
    const { findings, line } = lookup
    for (const at of yield* lookup.placesIn(path)) {
      if (goal === "symbols" && line !== undefined && line !== at.line) continue
      if (goal === "symbols") findings.mentions.add(keyOf(at))
      if (findings.examined.has(keyOf(at))) continue
      const mayBeNamed = goal === "symbols" && hasQualifiers(lookup, at)
      if (findings.otherSymbolAt.has(keyOf(at)) && !mayBeNamed) continue
      if (goal === "symbols" && findings.symbols.length >= MAX_SYMBOLS) {
        findings.warnings.add(`only the first ${MAX_SYMBOLS} symbols were resolved. Narrow with path and line.`)
        return
      }
      yield* examinePlace(lookup, session, at, goal)
      findings.examined.add(keyOf(at))
    }
  })

/** A server or a file that fails is noted among the findings, and the others are still examined. */
export const examineFiles = (lookup: Lookup, files: ReadonlyArray<string>, goal: Goal): Effect.Effect<void> =>
  Effect.gen(function* () {
    const { request, needed, findings } = lookup
    const noteFailure = (error: ServerError): Effect.Effect<unknown> => Effect.sync(() => findings.failures.push(error))
    const refused = new Map<string, RequestRefused>()
    const served = new Set<string>()

    const examineWith = Effect.fnUntraced(function* (session: Session, paths: ReadonlyArray<string>) {
      for (const path of paths) {
        if (!session.supports(needed)) {
          refused.set(path, unsupported(session.server.name, needed))
          continue
        }
        served.add(path)
        yield* Effect.catchTag(
          examineFile(lookup, session, path, goal),
          "RequestRefused",
          "SourceUnreadable",
          noteFailure,
        )
      }
      for (const warning of session.warnings()) findings.warnings.add(warning)
    })

    for (const { root, paths } of request.groupByRoot(files)) {
      const work = request.use(root, (session) => examineWith(session, paths))
      yield* Effect.catchAll(work, noteFailure)
    }
    // A linter beside a full server leaves nothing out.
    for (const [path, error] of refused) {
      if (!served.has(path)) findings.failures.push(error)
    }
  })
