/** What the servers have said so far about the places where one name is written. */
import type { ServerError } from "../../services/lsp-errors.ts"
import type { Place, Reference } from "../../services/symbols.ts"
import { keyOf } from "./places.ts"

export interface FoundSymbol {
  readonly name: string
  readonly definition: Place
  readonly anchor: Place
  readonly references: Map<string, Reference>
}

/** Places are stored by `keyOf`. */
export interface Findings {
  /** The symbols that the query names. */
  readonly symbols: Array<FoundSymbol>
  /** The symbol that each definition and each reference belongs to. */
  readonly symbolAt: Map<string, FoundSymbol>
  /** For each place that means a symbol which the query does not name, that symbol's definition. */
  readonly otherSymbolAt: Map<string, Reference>
  /** The definitions of those other symbols. */
  readonly otherSymbols: Set<string>
  /** The places that need no more questions. */
  readonly examined: Set<string>
  /** The files of which a server has explained at least one place. */
  readonly explainedFiles: Set<string>
  /** The places that the query points to, whatever they mean. */
  readonly mentions: Set<string>
  readonly warnings: Set<string>
  readonly failures: Array<ServerError>
}

export const noFindings = (): Findings => ({
  symbols: [],
  symbolAt: new Map(),
  otherSymbolAt: new Map(),
  otherSymbols: new Set(),
  examined: new Set(),
  explainedFiles: new Set(),
  mentions: new Set(),
  warnings: new Set(),
  failures: [],
})

export const symbolDefinedAt = (findings: Findings, definitions: ReadonlyArray<Place>): FoundSymbol | undefined =>
  definitions.map((place) => findings.symbolAt.get(keyOf(place))).find((symbol) => symbol !== undefined)

/** The known symbol whose references are all among these. */
export const symbolWithin = (findings: Findings, references: ReadonlyArray<Place>): FoundSymbol | undefined => {
  const keys = new Set(references.map(keyOf))
  return findings.symbols.find((symbol) => [...symbol.references.keys()].every((key) => keys.has(key)))
}

export const addUses = (
  findings: Findings,
  symbol: FoundSymbol,
  definitions: ReadonlyArray<Place>,
  references: ReadonlyArray<Reference>,
): void => {
  if (!findings.symbols.includes(symbol)) findings.symbols.push(symbol)
  for (const place of definitions) findings.symbolAt.set(keyOf(place), symbol)
  for (const reference of references) {
    const key = keyOf(reference)
    symbol.references.set(key, reference)
    findings.examined.add(key)
    findings.explainedFiles.add(reference.path)
    // A declaration apart from the definition, as in a header, names the same symbol.
    if (!findings.symbolAt.has(key)) findings.symbolAt.set(key, symbol)
  }
}

export const addOtherSymbol = (findings: Findings, definition: Reference, uses: ReadonlyArray<Place>): void => {
  findings.otherSymbols.add(keyOf(definition))
  for (const use of uses) {
    findings.otherSymbolAt.set(keyOf(use), definition)
    findings.explainedFiles.add(use.path)
  }
}

/**
 * Whether a server listed the place as a reference, or showed that it means another symbol. That shows nothing if the
 * other symbol may be linked to this one.
 */
export const isExplained = (
  findings: Findings,
  place: Place,
  mayBeLinked: (definition: Reference) => boolean,
): boolean => {
  const key = keyOf(place)
  if (findings.symbols.some(({ references }) => references.has(key))) return true
  const definition = findings.otherSymbolAt.get(key)
  // A later place may have shown that the query names this symbol after all.
  return definition !== undefined && !findings.symbolAt.has(keyOf(definition)) && !mayBeLinked(definition)
}
