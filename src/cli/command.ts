/** Runs a tree of commands on @effect/cli, which parses and gives help and completions. */
import * as Args from "@effect/cli/Args"
import * as CliConfig from "@effect/cli/CliConfig"
import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as ValidationError from "@effect/cli/ValidationError"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import * as NodeTerminal from "@effect/platform-node/NodeTerminal"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type { Fields } from "../domain/schema/param.ts"
import { version } from "../version.ts"
import { UsageError } from "./errors.ts"
import type { Inputs } from "./sources.ts"

export interface Failure {
  readonly message: string
}

export interface CommandSpec {
  readonly name: string
  readonly description: string
  /** They reach `run` as given, for it to decode beside the environment and the config file. */
  readonly flags?: Fields
  /** Names of the positional arguments. One in [brackets] may be left out. */
  readonly operands?: ReadonlyArray<string>
  readonly subcommands?: ReadonlyArray<CommandSpec>
  readonly run?: (inputs: Inputs, operands: ReadonlyArray<string>) => Effect.Effect<void, Failure>
}

type Run = NonNullable<CommandSpec["run"]>

/** Loads a command's code when it runs, so that no program pays for another's. */
export const lazily =
  (load: () => Promise<Run>): Run =>
  (inputs, operands) =>
    Effect.flatMap(Effect.promise(load), (run) => run(inputs, operands))

interface Tidied {
  readonly argv: ReadonlyArray<string>
  /** Flags that the library would lose: it has a `--log-level` of its own, and no empty or explicit switch values. */
  readonly lifted: Readonly<Record<string, string>>
}

/**
 * The library reports an unknown flag as an invalid subcommand, and takes a flag's value for a subcommand of that
 * name. So flags are checked here first, and each is joined to its value.
 */
const tidy = (root: CommandSpec, words: ReadonlyArray<string>): Either.Either<Tidied, string> => {
  const rest = [...words]
  const path: Array<string> = []
  const flags = new Map<string, string>()
  const operands: Array<string> = []
  const lifted: Record<string, string> = {}
  let command = root
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (/^(-h|--help|--version|--completions(=.*)?)$/.test(word))
      return Either.right({ argv: [...path, word, ...rest], lifted })
    const [, name, joined] = /^--?([^=]+)(?:=(.*))?$/s.exec(word) ?? []
    if (name === undefined) {
      const subcommand = command.subcommands?.find((each) => each.name === word)
      if (subcommand && flags.size + Object.keys(lifted).length > 0)
        return Either.left(`write the flags after the command ${word}`)
      if (subcommand) command = subcommand
      else if (operands.length >= (command.operands?.length ?? 0))
        return Either.left(`unknown command or argument ${word}`)
      ;(subcommand ? path : operands).push(word)
      continue
    }
    const flag = command.flags && Object.hasOwn(command.flags, name) ? command.flags[name] : undefined
    if (!flag) return Either.left(`unknown flag ${word.split("=", 1)[0]}`)
    const isSwitch = flag.json.type === "boolean"
    const value = joined ?? (isSwitch ? undefined : rest.shift())
    if (value === undefined ? !isSwitch : joined === undefined && value.startsWith("--"))
      return Either.left(`--${name} needs a value`)
    // Of a flag that is given twice, the last counts.
    delete lifted[name]
    if (value === undefined) flags.set(name, `--${name}`)
    else if (name === "log-level" || isSwitch || !/^.+$/.test(value)) lifted[name] = value
    else flags.set(name, `--${name}=${value}`)
  }
  const missing = command.operands?.slice(operands.length).find((name) => !name.startsWith("["))
  if (missing) return Either.left(`${missing} is required`)
  return Either.right({ argv: [...path, ...flags.values(), ...operands, ...(command.run ? [] : ["--help"])], lifted })
}

type Built = Command.Command<string, never, Failure, unknown>

const build = (spec: CommandSpec, lifted: Tidied["lifted"]): Built => {
  const options = Object.entries(spec.flags ?? {}).map(([name, { json }]) => {
    const option: Options.Options<unknown> =
      json.type === "boolean"
        ? Options.map(Options.boolean(name), (on) => on || undefined)
        : Options.map(Options.optional(Options.text(name)), Option.getOrUndefined)
    return [name, Options.withDescription(option, json.description ?? "")] as const
  })
  const operands = (spec.operands ?? []).map((name) => Args.optional(Args.text({ name: name.replace(/[[\]]/g, "") })))
  const command = Command.make(
    spec.name,
    { flags: Object.fromEntries(options), operands },
    (parsed) =>
      spec.run?.(
        { flags: { ...parsed.flags, ...lifted }, env: process.env, cwd: process.cwd() },
        parsed.operands.flatMap(Option.toArray),
      ) ?? Effect.void,
  ).pipe(Command.withDescription(spec.description))
  const [first, ...others] = (spec.subcommands ?? []).map((subcommand) => build(subcommand, lifted))
  return (first ? Command.withSubcommands(command, [first, ...others]) : command) as Built
}

export const runCommand = (root: CommandSpec, words: ReadonlyArray<string>): Effect.Effect<void, Failure> =>
  // The library follows the version with an empty line, which scripts would have to trim.
  words[0] === "--version"
    ? Console.log(version)
    : Either.match(tidy(root, words), {
        onLeft: (problem) => Effect.fail(new UsageError({ problem: `${problem}; see ${root.name} --help` })),
        onRight: ({ argv, lifted }) =>
          Command.run(build(root, lifted), { name: root.name, version, executable: root.name })(["", "", ...argv]).pipe(
            Effect.mapError((error) =>
              ValidationError.isValidationError(error) ? new UsageError({ problem: `see ${root.name} --help` }) : error,
            ),
            Effect.provide(
              Layer.mergeAll(
                NodeFileSystem.layer,
                NodePath.layer,
                NodeTerminal.layer,
                CliConfig.layer({ showBuiltIns: false, showTypes: false }),
              ),
            ),
          ),
      })
