/** Which servers may be started: those of the config file, or else the known ones that are installed. */
import { dirname, join } from "node:path"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { handles } from "../../domain/lsp/files.ts"
import { isWithin } from "../../domain/path/within.ts"
import { entriesOf, statOf } from "../../platform/stat.ts"
import { isProgram, searchPath } from "../../platform/which.ts"
import type { LanguageServerConfig, SidecarSettings } from "../../services/settings.ts"
import type { Adapter } from "./adapters/default.ts"
import { KNOWN_SERVERS } from "./adapters/index.ts"

type Servers = ReadonlyArray<LanguageServerConfig>

/** Where package managers put a project's own programs. */
const PROGRAM_FOLDERS = ["node_modules/.bin", ".venv/bin"]
/** For a call about a folder, so many of the folders in it are looked at too. A clone usually lies one level down. */
const MAX_SUBFOLDERS = 50
/** A program that was no server is tried again after this long, since it may be a launcher for one. */
const RETRY_MS = 30_000

const foldersUpTo = (top: string, folder: string): ReadonlyArray<string> =>
  folder === top || !isWithin(top, folder) ? [top] : [folder, ...foldersUpTo(top, dirname(folder))]

/** The project's own come first, from the nearest to the farthest, since its build uses those. */
const programFolders = ({ workdir, env }: SidecarSettings, path: string): ReadonlyArray<string> => {
  const entries = isWithin(workdir, path) ? entriesOf(path) : []
  const subfolders = entries.filter((entry) => entry.isDirectory()).slice(0, MAX_SUBFOLDERS)
  const inside = (projects: ReadonlyArray<string>): ReadonlyArray<string> =>
    projects.flatMap((project) => PROGRAM_FOLDERS.map((name) => join(project, name))).filter(statOf)
  return [
    ...inside(foldersUpTo(workdir, path)),
    ...searchPath(env),
    ...inside(subfolders.map(({ name }) => join(path, name))),
  ]
}

/** To find out may take a process, so the answer is kept. `isNeeded` tries a program again at once. */
const makeServerTest = (env: SidecarSettings["env"]) => {
  const answers = new Map<string, { readonly isServer: boolean; readonly at: number }>()
  return Effect.fnUntraced(function* (kind: typeof Adapter, program: string, isNeeded: boolean) {
    if (!kind.isServer) return true
    const now = yield* Clock.currentTimeMillis
    const key = `${statOf(program)?.ctimeMs} ${program}`
    const known = answers.get(key)
    if (known && (known.isServer || (!isNeeded && now - known.at < RETRY_MS))) return known.isServer
    const isServer = yield* kind.isServer(program, env)
    answers.set(key, { isServer, at: now })
    return isServer
  })
}

/** Gives the servers for a call about a path. It looks each time, so that a server counts as soon as it is installed. */
export const makeCatalog = (settings: SidecarSettings): ((path: string) => Effect.Effect<Servers>) => {
  const { lsp, readOnly, env } = settings
  if (lsp || readOnly) return () => Effect.succeed(lsp ?? [])
  const isServer = makeServerTest(env)
  const presets = KNOWN_SERVERS.flatMap((kind) => kind.presets.map((preset) => ({ kind, preset })))

  return Effect.fnUntraced(function* (path) {
    const found = new Map<string, LanguageServerConfig>()
    for (const folder of programFolders(settings, path)) {
      for (const { kind, preset } of presets) {
        const command = join(folder, preset.command)
        if (found.has(preset.name) || !isProgram(command)) continue
        if (yield* isServer(kind, command, handles(preset, path))) found.set(preset.name, { ...preset, command })
      }
    }
    return [...new Set(presets.flatMap(({ preset }) => found.get(preset.name) ?? []))]
  })
}

/** How to install the known server for a file, if there is one. */
export const installHintFor = (path: string): string | undefined => {
  const kind = KNOWN_SERVERS.find(({ presets }) => presets.some((preset) => handles(preset, path)))
  return kind?.installHint
}
