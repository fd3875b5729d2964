/** Tokens among the settings: given in place, or in a file. */
import { resolve } from "node:path"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { readText } from "./config-file.ts"
import { UsageError, usageErrorAbout } from "./errors.ts"
import { SOURCES, type Source } from "./sources.ts"

const checked = (label: string, text: string): Effect.Effect<string, UsageError> => {
  const token = text.trim()
  if (token === "") return new UsageError({ problem: `${label} is empty` })
  if (/[^ -~]/.test(token)) return new UsageError({ problem: `${label} must be one line of ASCII, to fit in a header` })
  return Effect.succeed(token)
}

export const tokenInFile = (label: string, file: string): Effect.Effect<string, UsageError, FileSystem> =>
  readText(file).pipe(
    Effect.mapError(usageErrorAbout(`${label} ${file}`)),
    Effect.flatMap((text) => checked(`${label} ${file}`, text)),
  )

interface Given {
  readonly values: Readonly<Record<string, unknown>>
  readonly sources: Readonly<Record<string, Source | undefined>>
}

/** Of the settings `NAME` and `NAME-file`, the one whose source comes first counts. */
export const findToken = Effect.fnUntraced(function* (
  name: string,
  { values, sources }: Given,
  cwd: string,
): Effect.fn.Return<{ readonly token: string; readonly source: Source } | undefined, UsageError, FileSystem> {
  const inFile = `${name}-file`
  const source = SOURCES.find((each) => each === sources[name] || each === sources[inFile])
  if (!source) return undefined
  if (sources[name] === sources[inFile])
    return yield* new UsageError({ problem: `give ${name} or ${inFile}, not both` })
  const token = yield* source === sources[inFile]
    ? tokenInFile(inFile, resolve(cwd, String(values[inFile])))
    : checked(name, String(values[name]))
  return { token, source }
})

/** `mainToken` opens everything, so the metrics token must differ from it. */
export const findMetricsToken = Effect.fnUntraced(function* (
  given: Given,
  cwd: string,
  mainToken: string | undefined,
): Effect.fn.Return<string | undefined, UsageError, FileSystem> {
  const found = yield* findToken("metrics-token", given, cwd)
  if (found && found.token === mainToken)
    return yield* new UsageError({
      problem: "metrics-token must be a token of its own, or it would open more than /metrics",
    })
  return found?.token
})
