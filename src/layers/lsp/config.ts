/** Reading a server's configuration, and adding to it. */
import { extname } from "node:path"
import type { LanguageServerConfig } from "../../services/settings.ts"

const LANGUAGES: Readonly<Record<string, ReadonlyArray<string>>> = {
  python: ["py", "pyi"],
  typescript: ["ts", "mts", "cts"],
  typescriptreact: ["tsx"],
  javascript: ["js", "mjs", "cjs"],
  javascriptreact: ["jsx"],
  rust: ["rs"],
  c: ["h"],
  cpp: ["cc", "cxx", "hh", "hpp", "hxx"],
  ruby: ["rb"],
  csharp: ["cs"],
  kotlin: ["kt", "kts"],
  shellscript: ["sh", "bash"],
}

/** The protocol's name for the file's language. */
export const languageOf = (server: LanguageServerConfig, path: string): string => {
  const extension = extname(path).slice(1).toLowerCase()
  const usual = Object.keys(LANGUAGES).find((language) => LANGUAGES[language]?.includes(extension)) ?? extension
  // One entry often covers .ts and .tsx, and the server parses JSX only under its own language.
  return server.language_id && usual !== `${server.language_id}react` ? server.language_id : usual
}

/** The environment of the server's process. Of two pairs with one name, the later wins. */
export const environmentOf = (
  server: LanguageServerConfig,
  inherited: Readonly<Record<string, string>>,
): Record<string, string> => {
  const added = (server.env ?? []).map((pair) => pair.split(/=(.*)/s, 2))
  return { ...inherited, ...Object.fromEntries(added) }
}

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value)

/** The part of the settings with a name such as `python.analysis`, whether that is one key or a path of keys. */
export const sectionOf = (settings: unknown, section: string): unknown => {
  const at = (value: unknown, key: string): unknown => (isRecord(value) ? value[key] : undefined)
  return at(settings, section) ?? section.split(".").reduce(at, settings)
}

/** Joins two trees of options. Where both have a value, the second wins, unless it is null. */
export const mergeOptions = (first: unknown, second: unknown): unknown => {
  if (!isRecord(first) || !isRecord(second)) return first === undefined ? second : (second ?? first)
  const keys = Object.keys({ ...first, ...second })
  return Object.fromEntries(keys.map((key) => [key, mergeOptions(first[key], second[key])]))
}

type Defaults = Pick<LanguageServerConfig, "env" | "initialization_options" | "settings">

/** Adds what an adapter needs. Whatever the user has configured wins. */
export const withDefaults = (server: LanguageServerConfig, defaults: Defaults): LanguageServerConfig => ({
  ...server,
  env: [...(defaults.env ?? []), ...(server.env ?? [])],
  initialization_options: mergeOptions(defaults.initialization_options, server.initialization_options),
  settings: mergeOptions(defaults.settings, server.settings),
})
