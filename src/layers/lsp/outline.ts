import type * as Lsp from "vscode-languageserver-protocol"
import { nameParts } from "../../text/symbol-name.ts"

export type Outline = ReadonlyArray<Lsp.DocumentSymbol | Lsp.SymbolInformation>

const notAfter = (a: Lsp.Position, b: Lsp.Position): boolean =>
  a.line < b.line || (a.line === b.line && a.character <= b.character)

const covers = ({ start, end }: Lsp.Range, at: Lsp.Position): boolean => notAfter(start, at) && notAfter(at, end)

const chainAt = (outline: Outline, at: Lsp.Position): ReadonlyArray<string> => {
  const chains = outline.map((symbol): ReadonlyArray<string> => {
    if ("location" in symbol) {
      return covers(symbol.location.range, at) ? nameParts(`${symbol.containerName ?? ""}.${symbol.name}`) : []
    }
    // A member can be declared outside the range of its parent, or inside that of a sibling, as `self.x` is.
    const inner = chainAt(symbol.children ?? [], at)
    return inner.length > 0 || covers(symbol.range, at) ? [...nameParts(symbol.name), ...inner] : []
  })
  const declared = outline.findIndex((symbol) => "selectionRange" in symbol && covers(symbol.selectionRange, at))
  return chains[declared] ?? chains.reduce((longest, chain) => (chain.length > longest.length ? chain : longest), [])
}

/** The names of what contains the declaration of `name` at this position, from the outside in. */
export const containersOf = (outline: Outline, at: Lsp.Position, name: string): ReadonlyArray<string> => {
  const chain = chainAt(outline, at)
  return chain.at(-1) === name ? chain.slice(0, -1) : chain
}
