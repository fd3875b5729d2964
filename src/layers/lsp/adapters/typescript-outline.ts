/** Corrects the outlines of TypeScript's servers. */
import type { Parser } from "@lezer/common"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { loadTypeScriptParser } from "../../../domain/symbols/languages.ts"
import { wordIndexes } from "../../../domain/symbols/name.ts"
import { kindOf, type Outline, type OutlineSymbol } from "../../../domain/symbols/outline.ts"
import { encloses } from "../../../domain/symbols/ranges.ts"
import { offsetsIn } from "../../../domain/symbols/text-edits.ts"
import type { Work } from "../../../domain/text/work.ts"
import { runWork } from "../../../services/run-work.ts"

const TYPE_ALIAS = "type"
/** The most text before a name that is parsed. */
const HEAD_CHARS = 100

/** The protocol has no kind for a type alias. TypeScript 7 calls it a class, and tsserver's wrapper a variable. */
const mayBeAlias = (kind: Lsp.SymbolKind): boolean => ["class", "variable"].includes(kindOf(kind))

/** Whether a name after this text is that of a type alias. To parse the whole of a library's file would take seconds. */
const beginsAlias = (parser: Parser, head: string): boolean => {
  const code = head.slice(-HEAD_CHARS)
  return parser.parse(`${code}Name = 0`).resolve(code.length, 1).parent?.name === "TypeAliasDeclaration"
}

/** The servers' labels for a function with no name, such as `items.map() callback`. */
const isAnonymous = ({ name }: OutlineSymbol): boolean => name === "<function>" || name.endsWith(" callback")

/** For `f.g = () => {}`, the server gives a variable that covers only `f.g`, with the value's symbols as its members. */
const asAssignment = (owner: OutlineSymbol, member: OutlineSymbol): OutlineSymbol => {
  const { children = [], range } = member
  const value = children.find(({ name }) => name === member.name) ?? member
  const end = children.at(-1)?.range.end ?? range.end
  return {
    ...value,
    name: `${owner.name}.${member.name}`,
    range: { ...range, end },
    selectionRange: member.selectionRange,
  }
}

/**
 * TypeScript 7 lists `f.g = 1` under `f`, wherever that statement is. It finds such statements by name alone, so it also
 * puts the symbols in the value of `{ f: … }` under any `f` nearby. Each is moved out to the symbol that its text is in.
 */
const unnest = (symbols: ReadonlyArray<OutlineSymbol>, textOf: (range: Lsp.Range) => string): Array<OutlineSymbol> => {
  const lifted = symbols.flatMap((symbol) => {
    const isAssigned = (member: OutlineSymbol): boolean =>
      kindOf(member.kind) === "variable" &&
      (textOf(member.range).startsWith(`${symbol.name}.`) || member.name.startsWith('"'))
    const given = (symbol.children ?? []).map((member) => (isAssigned(member) ? asAssignment(symbol, member) : member))
    const members = unnest(given, textOf)
    const outside = members.filter(({ range }) => !encloses(symbol.range, range))
    // The blocks of one namespace are merged too, and those members do belong to it.
    if (outside.length === 0 || kindOf(symbol.kind) === "namespace") return [{ ...symbol, children: members }]
    return [{ ...symbol, children: members.filter(({ range }) => encloses(symbol.range, range)) }, ...outside]
  })
  // A member is copied to each symbol of that name.
  return [...new Map(lifted.map((symbol) => [JSON.stringify([symbol.name, symbol.range]), symbol])).values()]
}

function* withKinds(
  symbols: ReadonlyArray<OutlineSymbol>,
  isAlias: (symbol: OutlineSymbol) => boolean,
): Work<Array<OutlineSymbol>> {
  const corrected: Array<OutlineSymbol> = []
  for (const symbol of symbols) {
    const children = yield* withKinds(symbol.children ?? [], isAlias)
    corrected.push({
      ...symbol,
      children,
      isAnonymous: isAnonymous(symbol),
      ...(isAlias(symbol) && { kindName: TYPE_ALIAS }),
    })
    yield
  }
  return corrected
}

export const correctOutline = (outline: Outline, text: string): Effect.Effect<Outline> =>
  Effect.gen(function* () {
    const symbols = outline.filter((symbol) => "range" in symbol)
    if (symbols.length < outline.length) return outline
    const parser = yield* Effect.promise(loadTypeScriptParser)
    const offsetOf = offsetsIn(text)
    const textOf = ({ start, end }: Lsp.Range): string => text.slice(offsetOf(start), offsetOf(end))
    const isAlias = ({ kind, range, selectionRange }: OutlineSymbol): boolean => {
      const head = mayBeAlias(kind) ? textOf({ start: range.start, end: selectionRange.start }) : ""
      return head !== "" && beginsAlias(parser, head)
    }
    return yield* runWork(withKinds(unnest(symbols, textOf), isAlias))
  })

export const correctKind = (
  { kind, name, location }: Lsp.SymbolInformation,
  lines: Effect.Effect<ReadonlyArray<string>>,
): Effect.Effect<string | undefined> =>
  Effect.gen(function* () {
    if (!mayBeAlias(kind)) return undefined
    const { line, character } = location.range.start
    const text = (yield* lines)[line] ?? ""
    const nameAt = wordIndexes(text, name).find((index) => index >= character) ?? 0
    return beginsAlias(yield* Effect.promise(loadTypeScriptParser), text.slice(0, nameAt)) ? TYPE_ALIAS : undefined
  })
