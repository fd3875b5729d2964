/**
 * The journal's files. Each holds lines of JSON, and then zeros, which keep room for a full disk. A line starts with a
 * one-byte mark, which is changed in place and so needs no more room.
 *
 * - `slot-N` holds one change while it is under way: its header, and then each temporary file and each undo, written
 *   before the disk is touched. It is zeroed when the change is over, and used again.
 * - `outcomes-TIME-BOOT` holds the headers of the keyed changes that are over.
 */
import type { Outcome } from "../../../domain/files/entry.ts"
import type { JournalFile } from "../../../platform/disk-journal.ts"
import type { Undo } from "../undo.ts"

export interface Header {
  readonly id: string
  readonly keyId?: string | undefined
  readonly hasOneStep: boolean
  readonly takesBack?: boolean | undefined
}

/** A change is open until it has an outcome. An undo is open until it has been run, or was not needed, or was given up. */
export const MARKS = { open: "o", made: "m", absent: "a", unknown: "u", over: "-", left: "!" } as const
export type Mark = keyof typeof MARKS
const MARK_NAMES = new Map(Object.entries(MARKS).map(([name, byte]) => [byte as string, name as Mark]))

export type Item = Header | { readonly temporary: string } | { readonly undo: Undo }

export interface Line {
  readonly position: number
  readonly mark: Mark
  readonly item: Item
}

export const SLOT = "slot-"
export const OUTCOMES = "outcomes-"

export const outcomesName = (time: number, bootId: string, suffix: string): string =>
  `${OUTCOMES}${time}-${bootId}-${suffix}`

export const parseOutcomesName = (name: string): { readonly time: number; readonly bootId: string | undefined } => {
  const [, time, bootId] = name.split("-")
  return { time: Number(time), bootId }
}

export const lineOf = (mark: Mark, item: Item): string => `${MARKS[mark]}${JSON.stringify(item)}\n`

/** Stops at the zeros, or at a line that a crash has torn. */
export const parseLines = (bytes: Buffer): Array<Line> => {
  const lines: Array<Line> = []
  for (let position = 0; ; ) {
    const end = bytes.indexOf("\n", position)
    const mark = MARK_NAMES.get(bytes.toString("latin1", position, position + 1))
    if (end === -1 || !mark) return lines
    try {
      lines.push({ position, mark, item: JSON.parse(bytes.toString("utf8", position + 1, end)) })
    } catch {
      return lines
    }
    position = end + 1
  }
}

export const outcomeIn = (mark: Mark): Outcome => (mark === "made" || mark === "absent" ? mark : "unknown")

/** Enough for a change to some 80 files, or for 500 outcomes. */
export const RESERVED_BYTES: number = 64 * 1024

/** Writes one of the files. The methods throw. */
export class LineFile {
  readonly file: JournalFile
  #end = 0
  /** Past `#end` after a write that failed half way. */
  #dirtyEnd = 0

  constructor(file: JournalFile) {
    this.file = file
  }

  get isFull(): boolean {
    return this.#dirtyEnd >= RESERVED_BYTES
  }

  /** Gives the position of the last line. */
  append(lines: ReadonlyArray<string>): number {
    const bytes = Buffer.from(lines.join(""))
    const end = this.#end + bytes.length
    this.#dirtyEnd = Math.max(this.#dirtyEnd, end)
    this.file.write(bytes, this.#end)
    this.#end = end
    return end - Buffer.byteLength(lines.at(-1) ?? "")
  }

  mark(position: number, mark: Mark): void {
    this.file.write(Buffer.from(MARKS[mark]), position)
  }

  clear(): void {
    this.file.write(Buffer.alloc(Math.min(this.#dirtyEnd, RESERVED_BYTES)), 0)
    if (this.isFull) this.file.truncate(RESERVED_BYTES)
    this.#end = 0
    this.#dirtyEnd = 0
  }
}
