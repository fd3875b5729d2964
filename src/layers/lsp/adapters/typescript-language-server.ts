/** A wrapper around tsserver, the server of TypeScript before version 7. */
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import type { FileChange } from "../../../services/file-tree.ts"
import { RequestRefused } from "../../../services/lsp-pool.ts"
import type { LanguageServerConfig } from "../../../services/settings.ts"
import { handles, withDefaults } from "../config.ts"
import type { Document } from "../documents.ts"
import { fewEditedSources, type Link, type Pulled, type ServerKind, type UpdatePlan } from "./default.ts"
import { TsconfigAdapter, TYPESCRIPT_PRESET, typescript } from "./typescript.ts"

interface Finding {
  readonly start: { readonly line: number; readonly offset: number }
  readonly text: string
  readonly category: string
  readonly source?: string
}

const STAGES = ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"]
const SEVERITIES: Readonly<Record<string, Lsp.DiagnosticSeverity>> = { error: 1, warning: 2, suggestion: 4 }

const OPTIONS = {
  // Its second process answers from single files while the project loads.
  tsserver: { useSyntaxServer: "never" },
  disableAutomaticTypingAcquisition: true,
}

const diagnosticOf = ({ start: { line, offset }, text, category, source = "ts" }: Finding): Lsp.Diagnostic => {
  const start = { line: line - 1, character: offset - 1 }
  return { range: { start, end: start }, message: text, severity: SEVERITIES[category] ?? 3, source }
}

class TypeScriptLanguageServerAdapter extends TsconfigAdapter {
  override launchConfig(): Effect.Effect<LanguageServerConfig> {
    return Effect.succeed(withDefaults(this.site.server, { initialization_options: OPTIONS }))
  }

  override needsRestart({ path, installed }: FileChange): boolean {
    return installed ? handles(this.site.server, path) : path.endsWith(".json")
  }

  /** It sees changes to files that are not open only after a delay. */
  override planUpdate(changes: ReadonlyArray<FileChange>): UpdatePlan {
    const paths = fewEditedSources(this.site, changes)
    return paths ? { _tag: "EditFiles", paths } : { _tag: "Restart" }
  }

  override canPull(): boolean {
    return true
  }

  /** Straight from tsserver. The wrapper pushes in stages, with no sign of which push is the last. */
  override pull(link: Link, { uri, path }: Document): Pulled {
    const stages = Effect.forEach(STAGES, (method) => this.askTsserver(link, method, uri))
    const items = Effect.map(stages, (found) => found.flat())
    return Effect.tap(items, this.configErrors.awaitPush(link, path))
  }

  private askTsserver({ connection }: Link, method: string, uri: string): Pulled {
    const server = this.site.server.name
    return Effect.gen(function* () {
      const response = yield* connection.request<{ readonly body?: ReadonlyArray<Finding> } | null>(
        "workspace/executeCommand",
        { command: "typescript.tsserverRequest", arguments: [method, { file: uri }] },
      )
      if (response?.body) return response.body.map(diagnosticOf)
      return yield* new RequestRefused({ server, method, reason: "it gave no report, and may need an upgrade" })
    })
  }
}

export const typescriptLanguageServer: ServerKind = {
  ...typescript,
  program: /^typescript-language-server/,
  presets: [{ ...TYPESCRIPT_PRESET, command: "typescript-language-server", args: ["--stdio"] }],
  makeAdapter: (site) => new TypeScriptLanguageServerAdapter(site),
}
