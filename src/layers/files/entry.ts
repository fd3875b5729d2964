/** Describes a locked path, and reads it. */
import { join } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import type { File, FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { type FileError, FileNotFound, FileTooLarge, NotAFile } from "../../domain/files/errors.ts"
import { asTyped, describeLookalikes } from "../../domain/text/lookalikes.ts"
import type { Disk, Stamp } from "../../platform/disk.ts"
import { INLINE_BYTES } from "../../platform/inline-io.ts"
import { type Entry, MAX_FILE_BYTES } from "../../services/files.ts"
import { during, hasCode } from "./failure.ts"
import { nearPaths } from "./locate.ts"

const PIECE_BYTES = 2 ** 20
const UNSIZED_PIECE_BYTES = 2 ** 16

const NOUNS: Readonly<Record<string, string>> = {
  Directory: "directory",
  FIFO: "FIFO",
  Socket: "socket",
  BlockDevice: "device",
  CharacterDevice: "device",
}

export interface Place {
  readonly path: string
  readonly real: string
  readonly itself: boolean
}

/** The ways to the disk. */
export interface Io {
  readonly fs: FileSystem
  readonly disk: Disk["Type"]
}

/** What a plan has looked at, and so depends on. */
interface Seen {
  wasRead: boolean
  content?: Buffer | undefined
  descendants?: ReadonlyArray<string>
}

export interface OpenEntry extends Entry {
  /** Taken before anything was read. Undefined if nothing was there. */
  readonly stamp: Stamp | undefined
  readonly seen: Readonly<Seen>
  readonly owner: { readonly uid: number; readonly gid: number }
  /** The same for all names of a file that has several. */
  readonly inode: string | undefined
}

const scanFile = (
  fs: FileSystem,
  path: string,
  size: number,
  pieceBytes: number,
  visit: (piece: Buffer) => boolean,
): Effect.Effect<void, PlatformError> =>
  size > 0 && size <= INLINE_BYTES
    ? Effect.map(
        fs.readFile(path),
        ({ buffer, byteOffset, length }) => void visit(Buffer.from(buffer, byteOffset, length)),
      )
    : Effect.scoped(
        Effect.gen(function* () {
          const file = yield* fs.open(path)
          const buffer = Buffer.allocUnsafe(size === 0 ? UNSIZED_PIECE_BYTES : Math.min(size + 1, pieceBytes))
          for (let total = 0; ; ) {
            const count = Number(yield* file.read(buffer))
            total += count
            if (count === 0 || !visit(buffer.subarray(0, count))) return
            // A short read that ends at the known size is the end: asking again would cost a round trip.
            if (total === size && count < buffer.length) return
          }
        }),
      )

/** The content, or undefined if it is over the limit. */
const readFile = (fs: FileSystem, path: string, size: number): Effect.Effect<Buffer | undefined, PlatformError> => {
  if (size > MAX_FILE_BYTES) return Effect.succeed(undefined)
  const pieces: Array<Buffer> = []
  let total = 0
  const keep = (piece: Buffer): boolean => {
    total += piece.length
    const whole = pieces.length === 0 && total === size
    pieces.push(whole ? piece : Buffer.from(piece))
    return total <= MAX_FILE_BYTES
  }
  return Effect.map(scanFile(fs, path, size, Infinity, keep), () => {
    if (total > MAX_FILE_BYTES) return undefined
    return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces)
  })
}

const kindOf = (info: File.Info | undefined): Entry["kind"] => {
  if (!info) return "missing"
  if (info.type === "File") return "file"
  return info.type === "Directory" ? "directory" : "special"
}

/** Says how the first near path that looks the same as the missing one differs from it. */
const lookalikeOf = (missing: string, near: ReadonlyArray<string>): string | undefined => {
  const twin = near.find((path) => asTyped(path) === asTyped(missing))
  return twin && describeLookalikes({ name: twin, text: twin }, { name: "your path", text: missing })
}

export const openEntry = (
  { fs, disk }: Io,
  display: (path: string) => string,
  { path, real, itself }: Place,
): Effect.Effect<OpenEntry, FileError> =>
  Effect.gen(function* () {
    const stamp = yield* during("access", path)(disk.stamp(real))
    const isLink = itself && stamp?.isSymbolicLink() === true
    const info = yield* fs.stat(real).pipe(
      Effect.catchIf(
        // The file in the way may be one that the same change removes.
        (error) => isLink || hasCode("ENOENT")(error) || (itself && hasCode("ENOTDIR")(error)),
        () => Effect.succeed(undefined),
      ),
      during("access", path),
    )
    const size = Number(info?.size ?? 0)
    const notFound = Effect.suspend(() =>
      Effect.flatMap(
        nearPaths(fs, real),
        (near) =>
          new FileNotFound({ path, near: near.map(display), lookalike: lookalikeOf(display(real), near.map(display)) }),
      ),
    )
    const mustBeFile = Effect.suspend((): Effect.Effect<void, FileError> => {
      if (!info) return notFound
      return info.type === "File" ? Effect.void : new NotAFile({ path, kind: NOUNS[info.type] ?? "special file" })
    })
    if (info && !itself) yield* mustBeFile

    const seen: Seen = { wasRead: false }
    const startReading = Effect.tap(mustBeFile, () => {
      seen.wasRead = true
    })
    const read = Effect.gen(function* () {
      yield* startReading
      seen.content ??= yield* during("read", path)(readFile(fs, real, size))
      return seen.content ?? (yield* new FileTooLarge({ path, limit: MAX_FILE_BYTES }))
    })
    const descendants = Effect.gen(function* () {
      const names = yield* during("list", path)(fs.readDirectory(real, { recursive: true }))
      seen.descendants = names.map((name) => join(real, name))
      return seen.descendants
    })
    const shared = info?.type === "File" && Option.getOrElse(info.nlink, () => 1) > 1
    return {
      path,
      real,
      size,
      stamp,
      seen,
      read,
      descendants,
      owner: { uid: Number(stamp?.uid ?? -1), gid: Number(stamp?.gid ?? -1) },
      kind: isLink ? "link" : kindOf(info),
      mode: (info?.mode ?? 0) & 0o7777,
      inode: shared ? `/${info.dev}:${Option.getOrUndefined(info.ino)}` : undefined,
      scan: (visit) =>
        Effect.zipRight(startReading, during("read", path)(scanFile(fs, real, size, PIECE_BYTES, visit))),
      mustExist: info || isLink ? Effect.void : notFound,
    }
  })
