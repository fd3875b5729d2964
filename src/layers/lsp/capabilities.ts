/** What we tell a server that we understand. */
import type * as Lsp from "vscode-languageserver-protocol"

const symbolKind = { valueSet: Array.from({ length: 26 }, (_, i) => (i + 1) as Lsp.SymbolKind) }

const CAPABILITIES: Lsp.ClientCapabilities = {
  general: { positionEncodings: ["utf-16"] },
  window: { workDoneProgress: true },
  workspace: {
    configuration: true,
    workspaceFolders: true,
    symbol: { symbolKind },
    applyEdit: true,
    workspaceEdit: {
      documentChanges: true,
      resourceOperations: ["create", "rename", "delete"],
      failureHandling: "transactional",
    },
    fileOperations: { willRename: true },
    diagnostics: { refreshSupport: true },
    didChangeWatchedFiles: { dynamicRegistration: true, relativePatternSupport: true },
  },
  textDocument: {
    synchronization: { didSave: true },
    diagnostic: { dynamicRegistration: true },
    publishDiagnostics: { versionSupport: true, dataSupport: true },
    documentSymbol: { hierarchicalDocumentSymbolSupport: true, symbolKind },
    definition: { linkSupport: true },
    references: {},
    implementation: { linkSupport: true },
    codeAction: {
      codeActionLiteralSupport: { codeActionKind: { valueSet: ["quickfix", "refactor", "source"] } },
      dataSupport: true,
      resolveSupport: { properties: ["edit"] },
    },
    selectionRange: {},
    hover: { contentFormat: ["markdown", "plaintext"] },
    callHierarchy: {},
    rename: { prepareSupport: true },
  },
  experimental: { serverStatusNotification: true },
}

export const initializeParams = (folder: Lsp.WorkspaceFolder, options: unknown): Lsp.InitializeParams => ({
  processId: process.pid,
  clientInfo: { name: "bezalel" },
  rootUri: folder.uri,
  workspaceFolders: [folder],
  capabilities: CAPABILITIES,
  initializationOptions: options,
})
