/** Reads the outline that a server gives of a file: a tree of symbols, or in the older form a flat list. */
import type * as Lsp from "vscode-languageserver-protocol"
import type { Declared } from "./declaration.ts"
import { nameParts } from "./name.ts"
import { offsetsIn } from "./text-edits.ts"

export interface OutlineSymbol extends Lsp.DocumentSymbol {
  /** For a block that adds members to a type declared elsewhere, as Rust's `impl` does: the name of that type. */
  readonly owner?: string
  /** A kind for which the protocol has no number. */
  readonly kindName?: string
  /** A function with no name, for which the server has made up a label. */
  readonly isAnonymous?: boolean
}

export type Outline = ReadonlyArray<OutlineSymbol | Lsp.SymbolInformation>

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
        const scope = !flat && symbol.owner ? [...outer, symbol.owner] : chain
        const own: Declared = {
          chain,
          scope,
          label: symbol.name,
          kind: (!flat && symbol.kindName) || kindOf(symbol.kind),
          isAnonymous: !flat && symbol.isAnonymous === true,
          depth,
          start: offsetOf(start),
          end: offsetOf(end),
          nameAt: offsetOf(flat ? start : symbol.selectionRange.start),
          line: start.line + 1,
          lastLine: end.line + 1,
        }
        const members = flat ? [] : flatten(symbol.children ?? [], scope, depth + 1)
        return { own, members }
      })
      .sort((a, b) => a.own.start - b.own.start)
      .flatMap(({ own, members }) => [own, ...members])
  return flatten(outline, [], 0)
}
