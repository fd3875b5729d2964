/** The tools that ask language servers about symbols, in the order of their listing. */
import { lspCallHierarchy } from "./call-hierarchy.ts"
import { lspCodeAction } from "./code-action.ts"
import { lspDefinition } from "./definition.ts"
import { lspMove } from "./move.ts"
import { lspReferences } from "./references.ts"
import { lspRename } from "./rename.ts"
import { lspReplaceSymbol } from "./replace-symbol.ts"
import { lspSymbols } from "./symbols.ts"

export const symbolTools = [
  lspReferences,
  lspDefinition,
  lspSymbols,
  lspCallHierarchy,
  lspRename,
  lspMove,
  lspCodeAction,
  lspReplaceSymbol,
]
