/** Diagnostics straight from tsserver. Its wrapper pushes them in stages, with no sign of which push is the last. */
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { RequestRefused } from "../../services/lsp-pool.ts"
import type { Connection, Ending } from "./connection.ts"

interface Finding {
  readonly start: { readonly line: number; readonly offset: number }
  readonly text: string
  readonly category: string
  readonly source?: string
}

const STAGES = ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"]
const SEVERITIES: Readonly<Record<string, Lsp.DiagnosticSeverity>> = { error: 1, warning: 2, suggestion: 4 }

const diagnosticOf = ({ start: { line, offset }, text, category, source = "ts" }: Finding): Lsp.Diagnostic => {
  const start = { line: line - 1, character: offset - 1 }
  return { range: { start, end: start }, message: text, severity: SEVERITIES[category] ?? 3, source }
}

export const askTsserver = (
  { request }: Connection,
  server: string,
  uri: string,
): Effect.Effect<ReadonlyArray<Lsp.Diagnostic>, RequestRefused | Ending> =>
  Effect.forEach(STAGES, (method) =>
    request<{ readonly body?: ReadonlyArray<Finding> } | null>("workspace/executeCommand", {
      command: "typescript.tsserverRequest",
      arguments: [method, { file: uri }],
    }).pipe(
      Effect.flatMap((response) =>
        response?.body
          ? Effect.succeed(response.body.map(diagnosticOf))
          : new RequestRefused({ server, method, reason: "it gave no report, and may need an upgrade" }),
      ),
    ),
  ).pipe(Effect.map((stages) => stages.flat()))
