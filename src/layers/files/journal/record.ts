/** The record of one change. It reaches the page cache, which outlasts a killed process, before the disk is touched. */
import { dirname, join } from "node:path"
import { type PlatformError, SystemError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import { plainReason } from "../../../domain/errors/errno.ts"
import type { DataFolderFailed } from "../../../services/data-folder.ts"
import type { Outcome } from "../../../services/files.ts"
import type { DiskEffect } from "../io.ts"
import type { Content } from "../transaction.ts"
import { type Header, type Item, type LineFile, lineOf, type Mark } from "./format.ts"
import { awaitIn, noteGap, type Stored, tryIn, withRoom } from "./store.ts"
import type { Writer } from "./writer.ts"

const HEADER_POSITION = 0

/** It has a code of its own, so that no step takes it for a failure in the workspace and tries another way. */
const notRecorded = ({ path, cause }: DataFolderFailed): PlatformError =>
  new SystemError({
    module: "FileSystem",
    method: "journal",
    reason: "Unknown",
    description: `the change cannot be recorded in the data folder ${path}: ${plainReason((cause as Error).message)}. Free some space there or check its permissions, and try again`,
    cause: { code: "ENOTRECOVERABLE", cause },
  })

export class ChangeRecord {
  /** Undefined if nothing is recorded. */
  readonly #writer: Writer | undefined
  readonly #header: Header
  /** The change goes on if it cannot be recorded. */
  readonly #isOptional: boolean
  #slot: LineFile | undefined
  #hasFailed = false
  #unwritten: Array<string>
  #copyCount = 0

  constructor(writer: Writer | undefined, header: Header, isOptional: boolean) {
    this.#writer = writer
    this.#header = header
    this.#isOptional = isOptional
    this.#unwritten = [lineOf("open", header)]
  }

  /** The change goes on without a record. */
  get hasFailed(): boolean {
    return this.#hasFailed
  }

  /** It is written by the next `flush`. */
  add(item: Item): void {
    this.#unwritten.push(lineOf("open", item))
  }

  /** Gives the position of the last item. */
  flush(): DiskEffect<number | undefined> {
    return this.#write((slot, { store }) =>
      tryIn(store, () => {
        const position = slot.append(this.#unwritten)
        this.#unwritten = []
        return position
      }),
    )
  }

  mark(position: number | undefined, mark: Mark): DiskEffect {
    if (position === undefined || !this.#slot) return Effect.void
    return this.#write((slot, { store }) => tryIn(store, () => slot.mark(position, mark)))
  }

  /** Keeps a copy in the data folder. `list` is given its path first, and must see to its removal. */
  saveCopy(content: Content, list: (path: string) => void): DiskEffect<string | undefined> {
    const name = `copy-${this.#header.id}-${this.#copyCount++}`
    return Effect.gen(this, function* () {
      const path = yield* this.#write((slot) => Effect.succeed(join(dirname(slot.file.path), name)))
      if (path === undefined) return undefined
      list(path)
      yield* this.flush()
      yield* this.#write((_, { store }) => awaitIn(store, () => store.files.save(path, content)))
      return path
    })
  }

  /** After this, recovery undoes nothing. */
  decide(outcome: Outcome): DiskEffect {
    return this.mark(HEADER_POSITION, outcome)
  }

  sync(): Effect.Effect<void> {
    if (!this.#slot) return Effect.void
    return Effect.ignoreLogged(this.#write((slot, { store }) => awaitIn(store, () => slot.file.sync())))
  }

  /** Unless all is cleaned up, the record stays for the next recovery. */
  close(outcome: Outcome, isCleanedUp: boolean): Effect.Effect<void> {
    const slot = this.#slot
    const writer = this.#writer
    if (!slot || !writer) return Effect.void
    const leave = Effect.ignoreLogged(tryIn(writer.store, () => slot.file.close()))
    if (!isCleanedUp) return leave
    const line = this.#header.keyId && outcome !== "absent" ? lineOf(outcome, this.#header) : undefined
    return Effect.orElse(withRoom(writer.store, writer.giveBack(slot, line)), () => leave)
  }

  #write<A>(write: (slot: LineFile, writer: Writer) => Stored<A>): DiskEffect<A | undefined> {
    const writer = this.#writer
    if (!writer || this.#hasFailed) return Effect.succeed(undefined)
    const work = Effect.suspend(() => {
      if (this.#slot) return write(this.#slot, writer)
      return Effect.flatMap(writer.takeSlot(this.#header.keyId !== undefined), (slot) => {
        this.#slot = slot
        return write(slot, writer)
      }).pipe(Effect.uninterruptible)
    })
    return Effect.catchAll(withRoom(writer.store, work), (error) => this.#fail(writer, error))
  }

  #fail(writer: Writer, error: DataFolderFailed): DiskEffect<undefined> {
    if (!this.#isOptional) return Effect.fail(notRecorded(error))
    this.#hasFailed = true
    const warn = Effect.logWarning(`${error.message}. A removal goes on without a record.`)
    return Effect.as(Effect.zipRight(warn, this.#header.keyId ? noteGap(writer.store) : Effect.void), undefined)
  }
}
