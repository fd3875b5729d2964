/** `bezalel memory import DIR`: writes a folder's text files as documents. */
import { isUtf8 } from "node:buffer"
import { extname, join, posix, resolve } from "node:path"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { firstLine, UsageError, usageErrorAbout } from "../../cli/errors.ts"
import type { Inputs } from "../../cli/sources.ts"
import { isBinary } from "../../domain/text/binary.ts"
import { plural } from "../../domain/text/clip.ts"
import { bomLength, encodingOf, toUtf8 } from "../../domain/text/file-encoding.ts"
import { type Dirent, readAtMost, sortedEntries } from "../../platform/folder-transfer.ts"
import { nextTurn } from "../../services/call.ts"
import { inBulk } from "../layers/memory.ts"
import { type Actor, LIMITS, Memory } from "../services/memory.ts"
import { actorOf, flag, optionsOf } from "./settings.ts"

const TEXT_EXTENSIONS = new Set(["", ".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".org"])

interface Skipped {
  /** The reason. */
  readonly skipped: string
  /** The user would expect this file to be imported, so the command fails. */
  readonly failed?: true
}

type Found = { readonly path: string } & (Skipped | { readonly content: string })

const readDocument = (file: string): Skipped | { readonly content: string } => {
  // A file in UTF-16 can be twice as large as its text in UTF-8. The store checks the exact size.
  const bytes = readAtMost(file, 2 * LIMITS.documentBytes)
  if (!bytes) return { skipped: `too large: a document has at most ${LIMITS.documentBytes} bytes`, failed: true }
  if (isBinary(bytes)) return { skipped: "binary" }
  const text = toUtf8(bytes, encodingOf(bytes))
  return text && isUtf8(text)
    ? { content: text.toString("utf8", bomLength(text)) }
    : { skipped: "its encoding is unknown: save it as UTF-8", failed: true }
}

const reasonToSkip = (entry: Dirent): string | undefined => {
  if (entry.name.startsWith(".")) return "hidden"
  if (entry.isDirectory()) return entry.name === "node_modules" ? "installed packages" : undefined
  if (!entry.isFile()) return entry.isSymbolicLink() ? "a link" : "not a regular file"
  return TEXT_EXTENSIONS.has(extname(entry.name).toLowerCase()) ? undefined : "not named as Markdown or text"
}

function* walk(folder: string, entries: ReadonlyArray<Dirent>, prefix: string, root: string): Generator<Found> {
  for (const entry of entries) {
    const file = join(folder, entry.name)
    const path = posix.join(prefix, entry.name)
    const skipped = file === root ? "the memory's own folder" : reasonToSkip(entry)
    try {
      if (skipped) yield { path, skipped }
      else if (entry.isDirectory()) yield* walk(file, sortedEntries(file), path, root)
      else yield { path, ...readDocument(file) }
    } catch (error) {
      yield { path, skipped: firstLine(error), failed: true }
    }
  }
}

/** Two spellings of an accent are one path to the store, so the second file would replace the first. */
function* distinct(files: Iterable<Found>): Generator<Found> {
  const seen = new Set<string>()
  for (const file of files) {
    const path = file.path.normalize("NFC")
    const isRepeated = "content" in file && seen.has(path)
    yield isRepeated ? { path, skipped: "another file has this name", failed: true } : file
    seen.add(path)
  }
}

const store = Effect.fnUntraced(function* (actor: Actor, files: Iterable<Found>) {
  const memory = yield* Memory
  // A space that is closed to the actor is one error, not one for each file.
  yield* memory.list(actor, { prefix: "." })
  const count = { written: 0, unchanged: 0, skipped: 0, failed: 0 }
  const refused = ({ message }: Error): Effect.Effect<Skipped> => Effect.succeed({ skipped: message, failed: true })
  const write = (file: { readonly path: string; readonly content: string }) =>
    Effect.catchTags(memory.write(actor, { ...file, ifChanged: true }), { Denied: refused, BadArgument: refused })
  for (const file of distinct(files)) {
    const outcome = "content" in file ? yield* write(file) : file
    if ("skipped" in outcome) {
      count.skipped++
      if (outcome.failed) count.failed++
      yield* Console.error(`skipped ${JSON.stringify(file.path)}: ${outcome.skipped}`)
    } else count[outcome.unchanged ? "unchanged" : "written"]++
    yield* nextTurn
  }
  return count
})

export const importFolder = Effect.fnUntraced(function* (inputs: Inputs, [name = ""]: ReadonlyArray<string>) {
  const actor = yield* actorOf(inputs)
  if (!actor)
    return yield* new UsageError({ problem: "the documents need an owner: give --principal, or set BEZIAL_MCP_TOKEN" })
  const folder = resolve(inputs.cwd, name)
  const entries = yield* Effect.try({
    try: () => sortedEntries(folder),
    catch: usageErrorAbout(`cannot read the folder ${name}`),
  })
  const options = yield* optionsOf(inputs)
  const files = walk(folder, entries, flag(inputs, "prefix") ?? "", options.root)
  const { written, unchanged, skipped, failed } = yield* inBulk(options, store(actor, files))
  yield* Console.log(
    `Imported into ${actor.space} as ${actor.principal}: ${written} new or changed, ${unchanged} unchanged, ${skipped} skipped.`,
  )
  if (failed > 0)
    return yield* new UsageError({ problem: `${plural(failed, "file")} could not be imported: see above` })
})
