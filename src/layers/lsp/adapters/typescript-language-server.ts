/** A wrapper around tsserver, the server of TypeScript before version 7. */
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { handles, uriOf } from "../../../domain/lsp/files.ts"
import { statOf } from "../../../platform/stat.ts"
import type { FileChange } from "../../../services/file-tree.ts"
import { type ConnectionClosed, RequestRefused } from "../../../services/lsp-errors.ts"
import type { LanguageServerConfig } from "../../../services/settings.ts"
import { withDefaults } from "../config.ts"
import type { Document } from "../documents.ts"
import { fewEditedSources, type Pulled, type RunningServer, type SentEdits, type UpdatePlan } from "./default.ts"
import { TYPESCRIPT_PRESET, TypeScriptBaseAdapter } from "./typescript.ts"

/** Counted from 1. */
interface Point {
  readonly line: number
  readonly offset: number
}

interface Span {
  readonly start: Point
  readonly end: Point
}

interface Refactoring {
  readonly edits: ReadonlyArray<{
    readonly fileName: string
    readonly textChanges: ReadonlyArray<Span & { readonly newText: string }>
  }>
}

interface Finding extends Span {
  readonly code?: number
  readonly text: string
  readonly category: string
  readonly source?: string
}

interface Project {
  readonly info: { readonly projectName: string }
  readonly projectErrors?: ReadonlyArray<{ message: string }>
}

type Answer<A> = Effect.Effect<A, RequestRefused | ConnectionClosed>

const STAGES = ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"]
const SEVERITIES: Readonly<Record<string, Lsp.DiagnosticSeverity>> = { error: 1, warning: 2, suggestion: 4 }

const OPTIONS = {
  // Its second process answers from single files while the project loads.
  tsserver: { useSyntaxServer: "never" },
  disableAutomaticTypingAcquisition: true,
}

const positionOf = ({ line, offset }: Point): Lsp.Position => ({
  line: Math.max(0, line - 1),
  character: Math.max(0, offset - 1),
})

const rangeOf = ({ start, end }: Span): Lsp.Range => ({ start: positionOf(start), end: positionOf(end) })

const diagnosticOf = ({ text, category, code, source = "ts", ...span }: Finding): Lsp.Diagnostic => ({
  range: rangeOf(span),
  message: text,
  severity: SEVERITIES[category] ?? 3,
  source,
  ...(code !== undefined && { code }),
})

const workspaceEditOf = ({ edits }: Refactoring): Lsp.WorkspaceEdit => ({
  documentChanges: edits.flatMap(({ fileName, textChanges }) => {
    const uri = uriOf(fileName)
    const change = {
      textDocument: { uri, version: null },
      edits: textChanges.map(({ newText, ...span }) => ({ range: rangeOf(span), newText })),
    }
    return statOf(fileName) ? [change] : [{ kind: "create" as const, uri }, change]
  }),
})

export class TypeScriptLanguageServerAdapter extends TypeScriptBaseAdapter {
  static override readonly program = /^typescript-language-server/
  static override readonly installHint = "npm install --global typescript-language-server typescript@5"
  static override readonly presets = [
    { ...TYPESCRIPT_PRESET, command: "typescript-language-server", args: ["--stdio"] },
  ]
  override readonly alwaysPulls = true
  override readonly editCommands = ["_typescript.applyRefactoring"]
  /** These do something only for the fix that installs types, which has no edit. */
  override readonly optionalCommands = ["_typescript.applyCodeActionCommand", "_typescript.applyFixAllCodeAction"]

  override launchConfig(): Effect.Effect<LanguageServerConfig> {
    return Effect.succeed(withDefaults(this.server, { initialization_options: OPTIONS }))
  }

  override needsRestart({ path, installed }: FileChange): boolean {
    return installed ? handles(this.server, path) : path.endsWith(".json")
  }

  /** It sees changes to files that are not open only after a delay. */
  override planUpdate(changes: ReadonlyArray<FileChange>): UpdatePlan {
    const paths = fewEditedSources(this.root, changes)
    return paths ? { editFiles: paths } : { restart: true }
  }

  /** Straight from tsserver. The wrapper pushes in stages, with no sign of which push is the last. */
  override pull(running: RunningServer, document: Document): Pulled {
    return Effect.gen(this, function* () {
      const file = document.uri
      const stages = yield* Effect.forEach(STAGES, (method) => this.ask<Array<Finding>>(running, method, { file }))
      const { configFileName: config } = yield* this.ask<{ configFileName: string }>(running, "projectInfo", { file })
      // The error holds until the restart that follows a change to a JSON file.
      if (config.endsWith(".json") && !this.configErrors.has(config)) {
        this.configErrors.set(config, yield* this.firstErrorOf(running, config))
      }
      this.configOfSource.set(document.path, config)
      return stages.flat().map(diagnosticOf)
    })
  }

  /** Straight from tsserver. The wrapper's command would make new files on disk before it sends their content. */
  override editsOfCommand(running: RunningServer, command: Lsp.Command): SentEdits {
    const answer = this.ask<Refactoring>(running, "getEditsForRefactor", command.arguments?.[0] as object)
    return Effect.map(answer, (refactoring) => [workspaceEditOf(refactoring)])
  }

  /** tsserver gives the errors at a place in the file, those of the options and those of loading each in another way. */
  private firstErrorOf(running: RunningServer, config: string): Answer<string | undefined> {
    return Effect.gen(this, function* () {
      const about = { file: config, projectFileName: config }
      const [placed] = yield* this.ask<Array<Finding>>(running, "semanticDiagnosticsSync", about)
      const [ofOptions] = yield* this.ask<Array<{ message: string }>>(running, "compilerOptionsDiagnostics-full", about)
      const projects = yield* this.ask<Array<Project>>(running, "synchronizeProjectList", { knownProjects: [] })
      const ofLoading = projects.find(({ info }) => info.projectName === config)?.projectErrors?.[0]
      return placed?.text ?? (ofOptions ?? ofLoading)?.message
    })
  }

  private ask<A>({ connection }: RunningServer, method: string, args: object): Answer<A> {
    const server = this.server.name
    return Effect.gen(function* () {
      const response = yield* connection.request<{ readonly body?: A } | null>("workspace/executeCommand", {
        command: "typescript.tsserverRequest",
        arguments: [method, args],
      })
      if (response?.body) return response.body
      return yield* new RequestRefused({ server, method, reason: "it gave no report, and may need an upgrade" })
    })
  }
}
