/** `bezalel memory export DIR`: saves the latest version of each document as a plain file. */
import * as fs from "node:fs"
import { dirname, join, resolve } from "node:path"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { firstLine, UsageError } from "../../cli/errors.ts"
import { type Inputs, switchedOn } from "../../cli/sources.ts"
import { plural } from "../../domain/text/clip.ts"
import { nextTurn } from "../../services/call.ts"
import { type Actor, type Content, Memory } from "../services/memory.ts"
import type { MemoryError } from "../services/memory-errors.ts"
import { requireRoot, withMemory } from "./engine.ts"
import { fileNamer } from "./file-names.ts"
import { actorOf, flag } from "./settings.ts"

interface Selection {
  readonly paths: Stream.Stream<string, MemoryError>
  readonly documents: Stream.Stream<Pick<Content, "path" | "content">, MemoryError>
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

/** Step by step, because a link on the way would lead out of the folder. */
const makeFolders = (top: string, name: string): void => {
  let folder = top
  for (const part of name.split("/").slice(0, -1)) {
    folder = join(folder, part)
    const found = fs.lstatSync(folder, { throwIfNoEntry: false })
    if (!found) fs.mkdirSync(folder)
    else if (!found.isDirectory()) throw new Error(`${folder} is a file or a link, where a folder is needed`)
  }
}

const save = (top: string, name: string, content: Buffer, force: boolean): void => {
  makeFolders(top, name)
  const file = join(top, name)
  const found = fs.lstatSync(file, { throwIfNoEntry: false })
  if (found?.isFile() && found.size === content.length && fs.readFileSync(file).equals(content)) return
  if (found?.isDirectory()) throw new Error(`${file} is a folder`)
  if (found && !force) throw new Error(`${file} exists with other content; --force replaces it`)
  // A rename leaves no half-written file, and replaces a link instead of writing through it.
  const staged = join(dirname(file), `.export-${process.pid}`)
  try {
    fs.writeFileSync(staged, content, { flag: "wx" })
    fs.renameSync(staged, file)
  } finally {
    fs.rmSync(staged, { force: true })
  }
}

export const exportFolder = Effect.fnUntraced(function* (inputs: Inputs, [given = ""]: ReadonlyArray<string>) {
  yield* requireRoot(inputs)
  const actor = yield* actorOf(inputs)
  const force = yield* switchedOn(inputs, "force")
  const top = resolve(inputs.cwd, given)
  const count = { saved: 0, failed: 0 }

  const saveAll = Effect.gen(function* () {
    const memory = yield* Memory
    const { paths, documents } = actor ? readableBy(memory, actor) : everything(memory, flag(inputs, "space"))
    const nameOf = fileNamer(yield* Stream.runCollect(paths))
    yield* Effect.try({
      try: () => fs.mkdirSync(top, { recursive: true, mode: 0o700 }),
      catch: (error) => new UsageError({ problem: `cannot make the folder ${given}: ${firstLine(error)}` }),
    })
    yield* Stream.runForEach(documents, ({ path, content }) => {
      const name = nameOf(path)
      return Effect.try({ try: () => save(top, name, Buffer.from(content), force), catch: firstLine }).pipe(
        Effect.matchEffect({
          onSuccess: () => {
            count.saved++
            return name === path ? Effect.void : Console.error(`saved ${JSON.stringify(path)} as ${name}`)
          },
          onFailure: (reason) => {
            count.failed++
            return Console.error(`skipped ${JSON.stringify(path)}: ${reason}`)
          },
        }),
        Effect.zipRight(nextTurn),
      )
    })
  })

  yield* withMemory(inputs, saveAll)
  const which = actor ? ` that ${actor.principal} can read in ${actor.space}` : ""
  yield* Console.log(`Exported ${plural(count.saved, "document")}${which} to ${top}.`)
  if (count.failed > 0)
    return yield* new UsageError({ problem: `${plural(count.failed, "document")} could not be saved: see above` })
})
