/** Finds and parses the config file. */

import { extname, join, resolve } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { isRecord } from "../domain/schema/json.ts"
import { statOf } from "../platform/stat.ts"
import { firstLine, UsageError, usageErrorAbout } from "./errors.ts"

export interface ConfigFile {
  readonly path: string
  readonly values: Readonly<Record<string, unknown>>
}

/** A parser's own message quotes the faulty text, which may be a token, so only the line is kept, and no cause. */
const syntaxError = (format: string, line: unknown): UsageError =>
  new UsageError({ problem: `not valid ${format}${line ? ` at line ${line}` : ""}` })

/** Keys whose values go to a language server with the types that the file gives them. */
const PASSED_ON = ["settings", "initialization_options"]

const yaml = async (text: string): Promise<unknown> => {
  const { parseDocument, visit } = (await import("yaml")).default
  const document = parseDocument(text)
  const [error] = document.errors
  if (error) throw syntaxError(`YAML (${error.code.toLowerCase().replaceAll("_", " ")})`, error.linePos?.[0].line)
  // A token such as 007, 1.10 or 12e3 is not the number that YAML takes it for. Numeric settings read their text as well.
  visit(document, {
    Pair: (_, { key }) => (PASSED_ON.includes(String(key)) ? visit.SKIP : undefined),
    Scalar: (_, node) => {
      const isPlainInteger = Number.isSafeInteger(node.value) && String(node.value) === node.source
      if (typeof node.value === "number" && !isPlainInteger) node.value = node.source
    },
  })
  return document.toJS()
}

const toml = async (text: string): Promise<unknown> => {
  const { parse } = await import("smol-toml")
  try {
    return parse(text)
  } catch (error) {
    throw syntaxError("TOML", (error as { line?: number }).line)
  }
}

const json = async (text: string): Promise<unknown> => {
  try {
    return text.trim() === "" ? {} : JSON.parse(text)
  } catch (error) {
    const position = /position (\d+)/.exec(firstLine(error))?.[1]
    throw syntaxError("JSON", position && text.slice(0, Number(position)).split("\n").length)
  }
}

const parsers: Readonly<Record<string, (text: string) => Promise<unknown>>> = { yaml, yml: yaml, json, toml }

/** Every config file in the standard places, in order of precedence. */
export const discoverConfigFiles = (cwd: string, home: string | undefined): ReadonlyArray<string> =>
  [cwd, ...(home ? [join(home, ".config/bezalel")] : []), "/etc/bezalel"]
    .flatMap((folder) => Object.keys(parsers).map((extension) => resolve(folder, `bezalel.${extension}`)))
    .filter((path) => statOf(path) !== undefined)

/** UTF-8, or the encoding that a byte order mark names. */
export const readText = Effect.fnUntraced(function* (
  path: string,
): Effect.fn.Return<string, PlatformError, FileSystem> {
  const fs = yield* FileSystem
  const bytes = yield* fs.readFile(path)
  const { legacyHookDecode } = yield* Effect.promise(() => import("@exodus/bytes/encoding-lite.js"))
  return legacyHookDecode(bytes)
})

const parseFile = Effect.fnUntraced(function* (path: string) {
  const parse = parsers[extname(path).slice(1).toLowerCase()]
  if (!parse) return yield* new UsageError({ problem: "its name must end in .yaml, .yml, .json or .toml" })
  // The YAML parser does not end a line at a lone CR, so a first comment would hide every setting.
  const text = (yield* readText(path)).replace(/\r(?!\n)/g, "\n")
  const parsed = (yield* Effect.tryPromise({ try: () => parse(text), catch: (cause) => cause })) ?? {}
  if (!isRecord(parsed)) return yield* new UsageError({ problem: "it must hold keys and values" })
  return { path, values: Record.mapKeys(parsed, (key) => key.toLowerCase()) }
})

export const readConfigFile = (path: string): Effect.Effect<ConfigFile, UsageError, FileSystem> =>
  Effect.mapError(parseFile(path), usageErrorAbout(`config file ${path}`))
