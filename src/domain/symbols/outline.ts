/** Reads the outline that a server gives of a file: a tree of symbols, or in the older form a flat list. */
import type * as Lsp from "vscode-languageserver-protocol"
import type { Declared } from "./declaration.ts"
import { nameParts } from "./name.ts"
import { offsetsIn } from "./text-edits.ts"

export interface OutlineSymbol extends Lsp.DocumentSymbol {
  /** For a block that adds members to a type declared elsewhere, as Rust's `impl` does: the name of that type. */
  readonly owner?: string
}

export type Outline = ReadonlyArray<OutlineSymbol | Lsp.SymbolInformation>

/** What qualifies the names of the symbol's members. */
const qualifiersOf = ({ owner, name }: OutlineSymbol): ReadonlyArray<string> => (owner ? [owner] : nameParts(name))

const notAfter = (a: Lsp.Position, b: Lsp.Position): boolean =>
  a.line < b.line || (a.line === b.line && a.character <= b.character)

const covers = ({ start, end }: Lsp.Range, at: Lsp.Position): boolean => notAfter(start, at) && notAfter(at, end)

/** The qualified name of the innermost symbol at this position, within one symbol of an outline. */
const chainIn = (symbol: Outline[number], at: Lsp.Position): ReadonlyArray<string> => {
  if ("location" in symbol) {
    return covers(symbol.location.range, at) ? nameParts(`${symbol.containerName ?? ""}.${symbol.name}`) : []
  }
  // A member can be declared outside the range of its parent, or inside that of a sibling, as `self.x` is.
  const inner = chainAt(symbol.children ?? [], at)
  return inner.length > 0 || covers(symbol.range, at) ? [...qualifiersOf(symbol), ...inner] : []
}

/** The symbol whose own name is at the position wins, and otherwise the deepest. */
const chainAt = (outline: Outline, at: Lsp.Position): ReadonlyArray<string> => {
  const named = outline.find((symbol) => "selectionRange" in symbol && covers(symbol.selectionRange, at))
  if (named) return chainIn(named, at)
  const chains = outline.map((symbol) => chainIn(symbol, at))
  return chains.reduce((longest, chain) => (chain.length > longest.length ? chain : longest), [])
}

/** The names of what contains the declaration of `name` at this position, from the outside in. */
export const containersOf = (outline: Outline, at: Lsp.Position, name: string): ReadonlyArray<string> => {
  const chain = chainAt(outline, at)
  return chain.at(-1) === name ? chain.slice(0, -1) : chain
}

const KINDS = (
  "file,module,namespace,package,class,method,property,field,constructor,enum,interface,function,variable,constant," +
  "string,number,boolean,array,object,key,null,enum member,struct,event,operator,type parameter"
).split(",")

export const kindOf = (kind: Lsp.SymbolKind): string => KINDS[kind - 1] ?? "symbol"

/** The outline as one list, in the order of the text, each symbol before its members. */
export const declaredIn = (outline: Outline, text: string): ReadonlyArray<Declared> => {
  const offsetOf = offsetsIn(text)
  const flatten = (symbols: Outline, outer: ReadonlyArray<string>, depth: number): ReadonlyArray<Declared> =>
    symbols
      .map((symbol) => {
        const flat = "location" in symbol
        const { start, end } = flat ? symbol.location.range : symbol.range
        const chain = [...(flat ? nameParts(symbol.containerName ?? "") : outer), ...nameParts(symbol.name)]
        const own: Declared = {
          chain,
          label: symbol.name,
          kind: kindOf(symbol.kind),
          depth,
          start: offsetOf(start),
          end: offsetOf(end),
          nameAt: offsetOf(flat ? start : symbol.selectionRange.start),
          line: start.line + 1,
          lastLine: end.line + 1,
        }
        const members = flat ? [] : flatten(symbol.children ?? [], [...outer, ...qualifiersOf(symbol)], depth + 1)
        return { own, members }
      })
      .sort((a, b) => a.own.start - b.own.start)
      .flatMap(({ own, members }) => [own, ...members])
  return flatten(outline, [], 0)
}
