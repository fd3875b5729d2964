/** Runs a tree of commands on @effect/cli, which parses and gives help and completions. */
import * as Args from "@effect/cli/Args"
import * as CliConfig from "@effect/cli/CliConfig"
import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as ValidationError from "@effect/cli/ValidationError"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import * as NodeTerminal from "@effect/platform-node/NodeTerminal"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type { Fields, JsonSchema } from "../domain/schema/param.ts"
import { version } from "../version.ts"
import { UsageError } from "./errors.ts"
import type { Inputs } from "./sources.ts"
import { prepareWords } from "./words.ts"

/** Any error that can end a command. Its message is printed. */
export interface Failure {
  readonly message: string
}

type Run = (inputs: Inputs, operands: ReadonlyArray<string>) => Effect.Effect<void, Failure, FileSystem>

export interface CommandSpec {
  readonly name: string
  readonly description: string
  /** They reach `run` as given, for it to decode beside the environment and the config file. */
  readonly flags?: Fields
  /** Names of the positional arguments. One in [brackets] may be left out. */
  readonly operands?: ReadonlyArray<string>
  readonly subcommands?: ReadonlyArray<CommandSpec>
  readonly run?: Run
}

/** Loads a command's code when it runs, so that no program loads the code of another. */
export const lazily =
  (load: () => Promise<Run>): Run =>
  (inputs, operands) =>
    Effect.flatMap(Effect.promise(load), (run) => run(inputs, operands))

/** Gives the text as typed, or undefined if the flag is absent. */
const optionOf = (name: string, { type, description = "" }: JsonSchema): Options.Options<unknown> => {
  const option: Options.Options<unknown> =
    type === "boolean"
      ? Options.map(Options.boolean(name), (on) => on || undefined)
      : Options.map(Options.optional(Options.text(name)), Option.getOrUndefined)
  return Options.withDescription(option, description)
}

type Built = Command.Command<string, FileSystem, Failure, unknown>

/** `ownInputs` gives the environment, and the flags that the library does not get. */
const build = (spec: CommandSpec, ownInputs: () => Inputs): Built => {
  const options = Object.entries(spec.flags ?? {}).map(([name, { json }]) => [name, optionOf(name, json)] as const)
  const operands = (spec.operands ?? []).map((name) => Args.optional(Args.text({ name: name.replace(/[[\]]/g, "") })))
  const command = Command.make(spec.name, { flags: Object.fromEntries(options), operands }, (parsed) => {
    const own = ownInputs()
    const inputs = { ...own, flags: { ...parsed.flags, ...own.flags } }
    return spec.run?.(inputs, parsed.operands.flatMap(Option.toArray)) ?? Effect.void
  }).pipe(Command.withDescription(spec.description))
  const [first, ...others] = (spec.subcommands ?? []).map((subcommand) => build(subcommand, ownInputs))
  return (first ? Command.withSubcommands(command, [first, ...others]) : command) as Built
}

const libraryLayer = Layer.mergeAll(
  NodeFileSystem.layer,
  NodePath.layer,
  NodeTerminal.layer,
  CliConfig.layer({ showBuiltIns: false, showTypes: false }),
)

export const runCommand = Effect.fnUntraced(function* (
  root: CommandSpec,
  words: ReadonlyArray<string>,
  { env, cwd }: Pick<NodeJS.Process, "env" | "cwd">,
): Effect.fn.Return<void, Failure> {
  // The library follows the version with an empty line, which scripts would have to trim.
  if (words[0] === "--version") return yield* Console.log(version)
  const { argv, heldBack } = yield* prepareWords(root, words)
  const ownInputs = (): Inputs => ({ flags: heldBack, env, cwd: cwd() })
  const run = Command.run(build(root, ownInputs), { name: root.name, version, executable: root.name })
  // The library skips two words, as for process.argv.
  yield* run(["", "", ...argv]).pipe(
    Effect.mapError((cause) =>
      ValidationError.isValidationError(cause) ? new UsageError({ problem: `see ${root.name} --help`, cause }) : cause,
    ),
    Effect.provide(libraryLayer),
  )
})
