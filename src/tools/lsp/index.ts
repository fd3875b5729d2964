import { lspCallHierarchy } from "./call-hierarchy.ts"
import { lspDefinition } from "./definition.ts"
import { lspDiagnostics } from "./diagnostics.ts"
import { lspReferences } from "./references.ts"
import { lspRename } from "./rename.ts"
import { lspReplaceSymbol } from "./replace-symbol.ts"
import { lspRestart } from "./restart.ts"
import { lspSymbols } from "./symbols.ts"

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
