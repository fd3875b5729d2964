/** The servers that we know. To add one, write its adapter beside these and list it here. */
import { basename } from "node:path"
import type { LanguageServerConfig } from "../../../services/settings.ts"
import { clangd } from "./clangd.ts"
import { defaultKind, type ServerKind } from "./default.ts"
import { gopls } from "./gopls.ts"
import { pyright } from "./pyright.ts"
import { rustAnalyzer } from "./rust-analyzer.ts"
import { typescript } from "./typescript.ts"
import { typescriptLanguageServer } from "./typescript-language-server.ts"

export const KNOWN_SERVERS: ReadonlyArray<ServerKind> = [
  gopls,
  pyright,
  typescript,
  typescriptLanguageServer,
  rustAnalyzer,
  clangd,
]

/** The program may be an argument of a launcher, such as node or npx. */
export const kindOfServer = ({ command, args = [], name }: LanguageServerConfig): ServerKind => {
  const words = [command, ...args, name].map((word) => basename(word))
  return KNOWN_SERVERS.find(({ program }) => words.some((word) => program.test(word))) ?? defaultKind
}
