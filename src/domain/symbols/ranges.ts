/** Ranges as the protocol gives them. */
import type * as Lsp from "vscode-languageserver-protocol"

const isAtOrBefore = (a: Lsp.Position, b: Lsp.Position): boolean => (a.line - b.line || a.character - b.character) <= 0

export const encloses = (outer: Lsp.Range, inner: Lsp.Range): boolean =>
  isAtOrBefore(outer.start, inner.start) && isAtOrBefore(inner.end, outer.end)

export const touches = (a: Lsp.Range, b: Lsp.Range): boolean =>
  isAtOrBefore(a.start, b.end) && isAtOrBefore(b.start, a.end)
