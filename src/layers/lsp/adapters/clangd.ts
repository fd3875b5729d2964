/** clangd, for C and C++. */
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { handles } from "../../../domain/lsp/files.ts"
import { entriesOf, statOf, textOf } from "../../../platform/stat.ts"
import type { FileChange } from "../../../services/file-tree.ts"
import type { LanguageServerConfig } from "../../../services/settings.ts"
import { Adapter, type UpdatePlan } from "./default.ts"

const COMMANDS = "compile_commands.json"
const FLAGS = "compile_flags.txt"
const OWN_CONFIG = ".clangd"
const CONFIG_FILES = [COMMANDS, FLAGS, OWN_CONFIG, ".clang-tidy"]
const COMMANDS_OPTION = "--compile-commands-dir"

/** Such as build, _build, builddir, cmake-build-debug and out. Any other folder may be a project of its own. */
const BUILD_FOLDER = /build|^(out|bin|obj|target|debug|release)$/i
/** Deep enough for out/build/x64-debug and build/gcc/debug. */
const LEVELS_IN_BUILD_FOLDER = 2

const subfoldersOf = (folder: string): ReadonlyArray<string> =>
  entriesOf(folder)
    .filter((entry) => entry.isDirectory() || entry.isSymbolicLink())
    .map(({ name }) => join(folder, name))

/** The compile commands in a folder, or else in the folders below it. */
const commandsBelow = (folder: string, levels: number): ReadonlyArray<string> => {
  const file = join(folder, COMMANDS)
  if (statOf(file)) return [file]
  return levels === 0 ? [] : subfoldersOf(folder).flatMap((inner) => commandsBelow(inner, levels - 1))
}

const modifiedAt = (path: string): number => statOf(path)?.mtimeMs ?? 0

/** By itself, clangd looks only in a source's folders and in their `build`. Of several builds, the latest counts. */
const compileCommandsIn = (folder: string, isInWorkspace: boolean): string | undefined => {
  if (!isInWorkspace) return undefined
  const ownConfig = join(folder, OWN_CONFIG)
  if (textOf(ownConfig)?.includes("CompilationDatabase")) return ownConfig
  const direct = [COMMANDS, FLAGS].map((name) => join(folder, name)).find(statOf)
  if (direct) return direct
  const builds = subfoldersOf(folder).filter((inner) => BUILD_FOLDER.test(basename(inner)))
  const found = builds.flatMap((build) => commandsBelow(build, LEVELS_IN_BUILD_FOLDER))
  return found.sort((a, b) => modifiedAt(b) - modifiedAt(a))[0]
}

export class ClangdAdapter extends Adapter {
  static override readonly program = /^clangd/
  static override readonly installHint = "apt-get install clangd, or brew install llvm"
  static override readonly presets = [
    {
      name: "clangd",
      command: "clangd",
      args: ["--log=error"],
      extensions: [".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"],
      root_markers: [COMMANDS, FLAGS, OWN_CONFIG],
    },
  ]
  static override readonly toolchainFileIn = compileCommandsIn
  override readonly needsSave = false
  override readonly needsReopen = true
  override readonly editCommands = ["clangd.applyFix", "clangd.applyTweak"]
  override readonly redeclares = true
  override readonly skipsMacros = true
  override readonly maxMatches = 100
  override readonly pushesInStages = false
  /** Such a push only clears the diagnostics of a file that was closed. */
  override readonly acceptsUnversionedPush = false
  override readonly extraChangeParams = { wantDiagnostics: true }

  override launchConfig(): Effect.Effect<LanguageServerConfig> {
    const { server, toolchainFile } = this.root
    const args = server.args ?? []
    const isChosen = args.some((arg) => arg.includes(COMMANDS_OPTION.slice(1)))
    if (isChosen || !toolchainFile?.endsWith(COMMANDS)) return Effect.succeed(server)
    return Effect.succeed({ ...server, args: [...args, `${COMMANDS_OPTION}=${dirname(toolchainFile)}`] })
  }

  override needsRestart({ path, installed }: FileChange): boolean {
    return !installed && CONFIG_FILES.includes(basename(path))
  }

  /** A source may include a file of any name. clangd's own index is none of them. */
  override dependsOn({ path }: FileChange): boolean {
    return !/\/\.cache(\/clangd(\/|$)|$)/.test(path)
  }

  /** It indexes a changed file only when the file is opened. */
  override planUpdate(changes: ReadonlyArray<FileChange>): UpdatePlan {
    for (const { path } of changes) if (handles(this.server, path)) this.unindexed.add(path)
    return {}
  }
}
