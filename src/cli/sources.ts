/**
 * Takes each setting from the first source that has it: flag, `BEZALEL_<NAME>`, config file. Effect's ConfigProvider does
 * not tell which source gave a value, and `doctor` and the rules for an untrusted file need that.
 */
import { resolve } from "node:path"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { decoder } from "../domain/schema/decode.ts"
import { isRecord } from "../domain/schema/json.ts"
import * as Param from "../domain/schema/param.ts"
import { type ConfigFile, discoverConfigFiles, readConfigFile } from "./config-file.ts"
import { UsageError } from "./errors.ts"

export const SOURCES = ["flag", "environment", "file"] as const
export type Source = (typeof SOURCES)[number]

export interface Inputs {
  readonly flags: Readonly<Record<string, unknown>>
  readonly env: NodeJS.ProcessEnv
  readonly cwd: string
}

export interface Resolved<F extends Param.Fields> {
  readonly values: Partial<Param.Args<F>>
  readonly sources: { readonly [K in keyof F]?: Source }
  /** Settings that some source gave as an empty string, which counts as not given. */
  readonly blank: ReadonlySet<string>
  readonly file: ConfigFile | undefined
  /** The files found in the standard places, the one in use first. Empty when a file was named. */
  readonly discovered: ReadonlyArray<string>
}

export const configFlag = {
  config: Param.path("The config file (default: bezalel.{yaml,yml,json,toml} in ., ~/.config/bezalel, /etc/bezalel)"),
}

export const decoded = <A>(param: Param.Param<A>, label: string, raw: unknown): Effect.Effect<A, UsageError> =>
  Either.mapLeft(decoder(param, label)(raw), (cause) => new UsageError({ problem: cause.message, cause }))

export const switchedOn = ({ flags }: Inputs, name: string): Effect.Effect<boolean, UsageError> =>
  decoded(Param.boolean(""), `--${name}`, flags[name] ?? false)

export const variableOf = (name: string): string => `BEZALEL_${name.toUpperCase().replaceAll("-", "_")}`

const fromEnvironment = (env: NodeJS.ProcessEnv, name: string): string | undefined => {
  const value = env[variableOf(name)]
  // Kubernetes sets BEZALEL_PORT=tcp://… in every pod beside a Service named bezalel.
  return name === "port" && value?.includes("://") ? undefined : value
}

/** The paths of the keys, at any depth, that the schema does not have. */
export const unknownKeys = (
  value: unknown,
  { items, properties }: Param.JsonSchema,
  at: string,
): ReadonlyArray<string> => {
  if (items) return [value].flat().flatMap((item, index) => unknownKeys(item, items, `${at}[${index}]`))
  if (!properties || !isRecord(value)) return []
  return Object.entries(value).flatMap(([key, inner]) => {
    const name = at ? `${at}.${key}` : key
    return Object.hasOwn(properties, key) ? unknownKeys(inner, properties[key] as Param.JsonSchema, name) : [name]
  })
}

/** Reads the flags, the environment and this file. It looks for no other file. */
export const settingsFrom = Effect.fnUntraced(function* <F extends Param.Fields>(
  fields: F,
  { flags, env }: Inputs,
  file?: ConfigFile,
): Effect.fn.Return<Omit<Resolved<F>, "discovered">, UsageError> {
  const values: Record<string, unknown> = {}
  const sources: Record<string, Source> = {}
  const blank = new Set<string>()
  for (const [name, field] of Object.entries(fields)) {
    const bySource = {
      flag: { raw: flags[name], label: `--${name}` },
      environment: { raw: fromEnvironment(env, name), label: variableOf(name) },
      file: { raw: file?.values[name], label: `config file ${file?.path}: ${name}` },
    }
    for (const source of SOURCES) {
      const { raw, label } = bySource[source]
      if (raw === undefined) continue
      // Templates often leave a variable empty, so that must not empty a list such as the denied ranges.
      const emptyIsValue = field.keepsEmpty && source !== "environment"
      if (raw === null || (raw === "" && !emptyIsValue)) {
        blank.add(name)
        continue
      }
      values[name] = yield* decoded(field as Param.Param<unknown>, label, raw)
      sources[name] = source
      break
    }
  }
  return { values, sources, blank, file } as Omit<Resolved<F>, "discovered">
})

/** Finds the config file, and reads every source. `others` names the file's keys that belong to another program. */
export const resolveSettings = Effect.fnUntraced(function* <F extends Param.Fields>(
  fields: F,
  others: ReadonlyArray<string>,
  inputs: Inputs,
): Effect.fn.Return<Resolved<F>, UsageError, FileSystem> {
  const { flags, env, cwd } = inputs
  const named = flags.config || fromEnvironment(env, "config")
  const discovered = named ? [] : discoverConfigFiles(cwd, env.HOME)
  const path = named ? resolve(cwd, String(named)) : discovered[0]
  const file = path === undefined ? undefined : yield* readConfigFile(path)

  const unknown = file && unknownKeys(file.values, Param.object(fields).json, "").find((key) => !others.includes(key))
  if (unknown) return yield* new UsageError({ problem: `config file ${path}: unknown key ${unknown}` })
  return { ...(yield* settingsFrom(fields, inputs, file)), discovered }
})
