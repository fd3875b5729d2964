import { lspCallHierarchy } from "../symbols/call-hierarchy.ts"
import { lspDefinition } from "../symbols/definition.ts"
import { lspReferences } from "../symbols/references.ts"
import { lspRename } from "../symbols/rename.ts"
import { lspReplaceSymbol } from "../symbols/replace-symbol.ts"
import { lspSymbols } from "../symbols/symbols.ts"
import { lspDiagnostics } from "./diagnostics.ts"
import { lspRestart } from "./restart.ts"

export const lspTools = [
  lspDiagnostics,
  lspReferences,
  lspDefinition,
  lspSymbols,
  lspCallHierarchy,
  lspRename,
  lspReplaceSymbol,
  lspRestart,
]
