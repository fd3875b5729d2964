/** `bezalel memory export DIR`: saves the latest version of each document as a plain file. */

import { resolve } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { firstLine, UsageError, usageErrorAbout } from "../../cli/errors.ts"
import { type Inputs, switchedOn } from "../../cli/sources.ts"
import { plural } from "../../domain/text/clip.ts"
import { saveInside } from "../../platform/folder-transfer.ts"
import { nextTurn } from "../../services/call.ts"
import { type Actor, type Content, Memory } from "../services/memory.ts"
import type { MemoryError } from "../services/memory-errors.ts"
import { requireRoot, withMemory } from "./engine.ts"
import { fileNamer } from "./file-names.ts"
import { actorOf, flag } from "./settings.ts"

type Document = Pick<Content, "path" | "content">

interface Selection {
  readonly paths: Stream.Stream<string, MemoryError>
  readonly documents: Stream.Stream<Document, MemoryError>
}

const readableBy = (memory: Memory["Type"], actor: Actor): Selection => {
  const paths = Stream.paginateEffect(undefined as string | undefined, (cursor) =>
    Effect.map(memory.list(actor, { cursor }), (page) => [page.documents, Option.fromNullable(page.nextCursor)]),
  ).pipe(Stream.mapConcat((page) => page.map(({ path }) => path)))
  return { paths, documents: Stream.mapEffect(paths, (path) => memory.read(actor, { path })) }
}

const everything = (memory: Memory["Type"], only: string | undefined): Selection => {
  const documents = Stream.map(memory.walk({ space: only }), ({ space, path, content }) => ({
    path: only ? path : `${space}/${path}`,
    content,
  }))
  return { paths: Stream.map(documents, ({ path }) => path), documents }
}

/** Saves one document as `name`, and gives whether that worked. What the user should know goes to stderr. */
const save = Effect.fnUntraced(function* (top: string, name: string, { path, content }: Document, force: boolean) {
  const saved = Either.try({ try: () => saveInside(top, name, Buffer.from(content), force), catch: firstLine })
  const problem = Either.isLeft(saved) ? saved.left : undefined
  if (problem) yield* Console.error(`skipped ${JSON.stringify(path)}: ${problem}`)
  else if (name !== path) yield* Console.error(`saved ${JSON.stringify(path)} as ${name}`)
  yield* nextTurn
  return problem === undefined
})

export const exportFolder = Effect.fnUntraced(function* (inputs: Inputs, [given = ""]: ReadonlyArray<string>) {
  yield* requireRoot(inputs)
  const actor = yield* actorOf(inputs)
  const force = yield* switchedOn(inputs, "force")
  const top = resolve(inputs.cwd, given)

  const saveAll = Effect.gen(function* () {
    const [memory, fs] = [yield* Memory, yield* FileSystem]
    const { paths, documents } = actor ? readableBy(memory, actor) : everything(memory, flag(inputs, "space"))
    const nameOf = fileNamer(yield* Stream.runCollect(paths))
    const makeTop = fs.makeDirectory(top, { recursive: true, mode: 0o700 })
    yield* Effect.mapError(makeTop, usageErrorAbout(`cannot make the folder ${given}`))
    return yield* Stream.runCollect(Stream.mapEffect(documents, (each) => save(top, nameOf(each.path), each, force)))
  })

  const outcomes = [...(yield* withMemory(inputs, saveAll))]
  const failed = outcomes.filter((saved) => !saved).length
  const which = actor ? ` that ${actor.principal} can read in ${actor.space}` : ""
  yield* Console.log(`Exported ${plural(outcomes.length - failed, "document")}${which} to ${top}.`)
  if (failed > 0)
    return yield* new UsageError({ problem: `${plural(failed, "document")} could not be saved: see above` })
})
