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
export class Findings {
  /** The symbols that the query names. */
  readonly symbols: Array<FoundSymbol> = []
  /** For each place that means a symbol which the query does not name, that symbol's definition. */
  readonly otherSymbolAt = new Map<string, Reference>()
  /** The definitions of those other symbols. */
  readonly otherSymbols = new Map<string, Reference>()
  /** The places that need no more questions. */
  readonly examined = new Set<string>()
  /** The files of which a server has explained at least one place. */
  readonly explainedFiles = new Set<string>()
  /** The places that the query points to, whatever they mean. */
  readonly mentions = new Set<string>()
  readonly warnings = new Set<string>()
  readonly failures: Array<ServerError> = []
  /** The symbol that each definition and each reference belongs to. */
  private readonly symbolAt = new Map<string, FoundSymbol>()

  symbolDefinedAt(definitions: ReadonlyArray<Place>): FoundSymbol | undefined {
    return definitions.map((place) => this.symbolAt.get(keyOf(place))).find((symbol) => symbol !== undefined)
  }

  /** The known symbol whose references are all among these. */
  symbolWithin(references: ReadonlyArray<Place>): FoundSymbol | undefined {
    const keys = new Set(references.map(keyOf))
    return this.symbols.find((symbol) => [...symbol.references.keys()].every((key) => keys.has(key)))
  }

  addUses(symbol: FoundSymbol, definitions: ReadonlyArray<Place>, references: ReadonlyArray<Reference>): void {
    if (!this.symbols.includes(symbol)) this.symbols.push(symbol)
    for (const place of definitions) this.symbolAt.set(keyOf(place), symbol)
    for (const reference of references) {
      const key = keyOf(reference)
      symbol.references.set(key, reference)
      this.examined.add(key)
      this.explainedFiles.add(reference.path)
      // A declaration apart from the definition, as in a header, names the same symbol.
      if (!this.symbolAt.has(key)) this.symbolAt.set(key, symbol)
    }
  }

  addOtherSymbol(definition: Reference, uses: ReadonlyArray<Place>): void {
    this.otherSymbols.set(keyOf(definition), definition)
    for (const use of uses) {
      this.otherSymbolAt.set(keyOf(use), definition)
      this.explainedFiles.add(use.path)
    }
  }

  /**
   * Whether a server listed the place as a reference, or showed that it means another symbol. That shows nothing if the
   * other symbol may be linked to this one.
   */
  isExplained(place: Place, mayBeLinked: (definition: Reference) => boolean): boolean {
    const key = keyOf(place)
    if (this.symbols.some(({ references }) => references.has(key))) return true
    const definition = this.otherSymbolAt.get(key)
    // A later place may have shown that the query names this symbol after all.
    return definition !== undefined && !this.symbolAt.has(keyOf(definition)) && !mayBeLinked(definition)
  }
}
