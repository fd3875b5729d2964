/** The small reads that a search makes itself. */
import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { type BytePath, toBytes } from "../../domain/search/bytes.ts"
import { BINARY_SAMPLE_BYTES, isBinary } from "../../domain/text/binary.ts"
import { Disk } from "../../platform/disk.ts"

/** The real path of something that may be read. */
export const readablePath = (path: string): Effect.Effect<string, PlatformError, FileSystem> =>
  Effect.flatMap(FileSystem, (fs) => Effect.zipLeft(fs.realPath(path), fs.access(path, { readable: true })))

/** Empty unless it is a regular file that can be read. Reading a FIFO would wait for a writer. */
export const textOf = (path: string): Effect.Effect<string, never, FileSystem | Disk> =>
  Effect.gen(function* () {
    const status = yield* (yield* Disk).status(toBytes(path))
    if (!status?.isFile()) return ""
    const content = yield* (yield* FileSystem).readFile(path)
    return Buffer.from(content).toString()
  }).pipe(Effect.orElseSucceed(() => ""))

/**
 * Ripgrep is told to read every file as text, since it would stop at any NUL. So binary files are told apart here.
 * A file that cannot be read is left for ripgrep to report.
 */
export const isBinaryFile = (path: BytePath, encoding?: string): Effect.Effect<boolean, never, Disk> =>
  Effect.flatMap(Disk, (disk) => disk.readStart(path, BINARY_SAMPLE_BYTES)).pipe(
    // UTF-16 without a byte order mark is full of NULs until it is decoded.
    Effect.map((start) =>
      encoding?.startsWith("utf-16") ? Buffer.from(new TextDecoder(encoding).decode(start)) : start,
    ),
    Effect.match({ onSuccess: isBinary, onFailure: () => false }),
  )
