/** The journal's access to the data folder, as a service so that a test can fail each operation. They throw. */
import * as fs from "node:fs"
import { copyFile, writeFile } from "node:fs/promises"
import * as Context from "effect/Context"
import { removeFolder } from "./data-root.ts"
import { RecordFile } from "./record-file.ts"
import { attempt, entriesOf, statOf, textOf } from "./stat.ts"

export type JournalFile = Pick<RecordFile, "path" | "write" | "truncate" | "sync" | "close">

const live = {
  open: (...args: ConstructorParameters<typeof RecordFile>): JournalFile => new RecordFile(...args),
  /** Empty if the file is gone. */
  read: (path: string): Buffer => attempt(() => fs.readFileSync(path)) ?? Buffer.alloc(0),
  names: (folder: string): ReadonlyArray<string> => entriesOf(folder).map(({ name }) => name),
  exists: (path: string): boolean => fs.existsSync(path),
  timeOf: (path: string): number | undefined => statOf(path)?.mtimeMs,
  /** Makes an empty file with this time, which takes no block of the disk. */
  touch: (path: string, time: number): void => {
    fs.writeFileSync(path, "")
    fs.utimesSync(path, new Date(time), new Date(time))
  },
  /** Stores bytes, or a copy of the file at a path. */
  save: (path: string, content: Uint8Array | string): Promise<void> =>
    typeof content === "string" ? copyFile(content, path) : writeFile(path, content, { mode: 0o600 }),
  rename: (from: string, to: string): void => fs.renameSync(from, to),
  remove: (path: string): void => fs.rmSync(path, { force: true }),
  removeFolder,
  /** Changes when the machine starts again, which may have lost writes that were not synced. */
  bootId: (): string => textOf("/proc/sys/kernel/random/boot_id")?.slice(0, 8) ?? "0",
}

export type JournalOperations = typeof live

export class JournalDisk extends Context.Reference<JournalDisk>()("bezalel/JournalDisk", {
  defaultValue: (): JournalOperations => live,
}) {}
