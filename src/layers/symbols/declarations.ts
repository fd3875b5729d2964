/** Where declarations begin and end, by the server's outline and selection ranges. */
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { type Candidate, type Declared, extentOf, joinOverloads } from "../../domain/symbols/declaration.ts"
import { languageOf } from "../../domain/symbols/languages.ts"
import type { Span } from "../../domain/symbols/lines.ts"
import { endsWithParts, nameParts } from "../../domain/symbols/name.ts"
import { pythonExtents } from "../../domain/symbols/python-declaration.ts"
import { loadGrammar, parseSource } from "../../domain/symbols/syntax.ts"
import { offsetsIn, positionsIn } from "../../domain/symbols/text-edits.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { LspError, SessionError } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import { runWork } from "../../services/run-work.ts"
import type { Declarations, FileOutline } from "../../services/symbols.ts"
import { withOutline } from "./file-outline.ts"

const SELECTION = "textDocument/selectionRange"

/** To `show` a declaration, its comments and strings need not be known, which saves parsing a large library file. */
type Purpose = "show" | "edit"

/** The declarations that some symbols of an outline stand for. */
export const declarationsOf = (
  session: Session,
  path: string,
  outline: FileOutline,
  symbols: ReadonlyArray<Declared>,
  purpose: Purpose,
): Effect.Effect<Declarations, SessionError> =>
  Effect.gen(function* () {
    const { text } = outline
    const positionAt = positionsIn(text)
    const offsetOf = offsetsIn(text)
    const positions = symbols.map(({ nameAt }) => positionAt(nameAt))
    const asks = positions.length > 0 && session.supports(SELECTION)
    const selections = asks ? yield* session.ask<Array<Lsp.SelectionRange>>(SELECTION, path, { positions }) : null
    const byName = new Map<string, Array<Candidate>>()
    for (const [index, symbol] of symbols.entries()) {
      const enclosing: Array<Span> = []
      for (let selection = selections?.[index]; selection; selection = selection.parent) {
        enclosing.push({ start: offsetOf(selection.range.start), end: offsetOf(selection.range.end) })
      }
      const name = symbol.chain.join(".")
      byName.set(name, [...(byName.get(name) ?? []), { symbol, enclosing }])
    }

    const language = languageOf(path)
    const needsGrammar = language && (purpose === "edit" || language.indentedBlocks)
    const grammar = needsGrammar ? yield* Effect.promise(() => loadGrammar(language)) : undefined
    const source = grammar ? yield* runWork(parseSource({ text, language }, grammar)) : { text, language }
    const found = [...byName.values()].flatMap((group) => {
      const parts = group.flatMap((candidate) =>
        source.language?.indentedBlocks
          ? pythonExtents(source, candidate.symbol)
          : extentOf(source, candidate, outline.symbols),
      )
      return joinOverloads(source, parts).map((extent) => ({ chain: group[0]?.symbol.chain ?? [], extent }))
    })
    return { source, found }
  })

export const declarations = (request: LspRequest, symbol: string): Effect.Effect<Declarations, LspError> =>
  withOutline(request, (session, outline) => {
    const parts = nameParts(symbol)
    const named = parts.length > 0 ? outline.symbols.filter(({ chain }) => endsWithParts(chain, parts)) : []
    return declarationsOf(session, request.path, outline, named, "edit")
  })
