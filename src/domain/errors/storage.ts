/** How a database file can fail. Nothing of a failed transaction is kept. */
import * as Data from "effect/Data"

export class StorageFailed extends Data.TaggedError("StorageFailed")<{
  readonly file: string
  /** The file's content is broken or gone, so trying again cannot help. */
  readonly isDamaged: boolean
  readonly cause: Error
}> {
  override get message(): string {
    return `cannot use ${this.file}: ${this.cause.message}. Check the file, its permissions and the free space on its disk.`
  }
}

export class StorageBusy extends Data.TaggedError("StorageBusy")<{
  readonly file: string
  readonly seconds: number
  readonly cause: unknown
}> {
  override get message(): string {
    return `another process has kept ${this.file} locked for ${this.seconds} seconds. Try again.`
  }
}

export class NewerFormat extends Data.TaggedError("NewerFormat")<{
  readonly file: string
  readonly found: number
  readonly known: number
}> {
  override get message(): string {
    return `${this.file} has format version ${this.found}, which is newer than this program's (${this.known}). Upgrade bezalel to open it.`
  }
}

export type StorageError = StorageFailed | StorageBusy | NewerFormat
