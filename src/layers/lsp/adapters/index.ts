/** The servers that we know. To add one, write its adapter beside these and list it here. */
import { basename } from "node:path"
import type { LanguageServerConfig } from "../../../services/settings.ts"
import { ClangdAdapter } from "./clangd.ts"
import { Adapter } from "./default.ts"
import { GoplsAdapter } from "./gopls.ts"
import { JdtlsAdapter } from "./jdtls.ts"
import { PyrightAdapter } from "./pyright.ts"
import { RustAnalyzerAdapter } from "./rust-analyzer.ts"
import { TypeScriptAdapter } from "./typescript.ts"
import { TypeScriptLanguageServerAdapter } from "./typescript-language-server.ts"

export const KNOWN_SERVERS: ReadonlyArray<typeof Adapter> = [
  GoplsAdapter,
  PyrightAdapter,
  TypeScriptAdapter,
  TypeScriptLanguageServerAdapter,
  RustAnalyzerAdapter,
  ClangdAdapter,
  JdtlsAdapter,
]

/** The program may be an argument of a launcher, such as node or npx. */
export const kindOfServer = ({ command, args = [], name }: LanguageServerConfig): typeof Adapter => {
  const words = [command, ...args, name].map((word) => basename(word))
  return KNOWN_SERVERS.find(({ program }) => words.some((word) => program.test(word))) ?? Adapter
}
