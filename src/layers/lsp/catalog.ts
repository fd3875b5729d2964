/** Which servers may be started: those of the config file, or else the known ones that are installed. */
import * as Effect from "effect/Effect"
import { which } from "../../platform/which.ts"
import type { LanguageServerConfig, SidecarSettings } from "../../services/settings.ts"
import { KNOWN_SERVERS } from "./adapters/index.ts"

type Servers = ReadonlyArray<LanguageServerConfig>

/** Gives an effect that looks at PATH each time it runs, so that a server counts as soon as it is installed. */
export const makeCatalog = ({ lsp, readOnly, env }: SidecarSettings): Effect.Effect<Servers> => {
  if (lsp || readOnly) return Effect.succeed(lsp ?? [])
  // To find out may take a process, so it is done once for each program.
  const isServerByProgram = new Map<string, boolean>()

  return Effect.gen(function* () {
    const found = new Map<string, LanguageServerConfig>()
    for (const { presets, isServer } of KNOWN_SERVERS) {
      for (const preset of presets) {
        const program = !found.has(preset.name) && which(preset.command, env)
        if (!program) continue
        if (isServer && !isServerByProgram.has(program)) isServerByProgram.set(program, yield* isServer(program, env))
        if (isServerByProgram.get(program) !== false) found.set(preset.name, preset)
      }
    }
    return [...found.values()]
  })
}
