import { lspDiagnostics } from "./diagnostics.ts"
import { lspReferences } from "./references.ts"
import { lspRestart } from "./restart.ts"

export const lspTools = [lspDiagnostics, lspReferences, lspRestart]
