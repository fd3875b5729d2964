/** Finds where a path really leads, whether or not anything is there yet. */
import { basename, dirname, join } from "node:path"
import { SystemError } from "@effect/platform/Error"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { hasCode } from "../../domain/errors/errno.ts"
import { hasDotDot, toAbsolute } from "../../domain/path/forms.ts"
import { similarNames } from "../../domain/path/similar-names.ts"
import type { DiskEffect } from "./io.ts"

const MAX_LINKS = 40
const isNoLink = hasCode("EINVAL", "ENOENT", "ENOTDIR")

const cannotResolve = (code: "ELOOP" | "ENOTUNIQ", description?: string): SystemError =>
  new SystemError({ module: "FileSystem", method: "realPath", reason: "BadResource", description, cause: { code } })

/**
 * The path of `name` in a folder. `é` may be one code point, or `e` and a combining accent. If only another such
 * spelling of the name exists, that is the file meant.
 */
const asOnDisk = (fs: FileSystem, folder: string, name: string): DiskEffect<string> =>
  Effect.gen(function* () {
    const path = join(folder, name)
    const composed = name.normalize("NFC")
    if (composed === name && name.normalize("NFD") === name) return path
    if (yield* Effect.isSuccess(fs.stat(path))) return path
    const names = yield* Effect.orElseSucceed(fs.readDirectory(folder), () => [])
    const spellings = names.filter((other) => other.normalize("NFC") === composed)
    if (spellings.length === 0 || spellings.includes(name)) return path
    if (spellings.length === 1) return join(folder, spellings[0] as string)
    const description = `${spellings.length} entries have this name, with its accents stored in different ways. Copy one from ls`
    return yield* cannotResolve("ENOTUNIQ", description)
  })

/** An absolute path with each name spelled as on the disk. Links stay as they are. */
export const spelledAsOnDisk = (fs: FileSystem, path: string): Effect.Effect<string> =>
  Effect.reduce(path.split("/"), "/", (folder, name) =>
    Effect.orElseSucceed(asOnDisk(fs, folder, name), () => join(folder, name)),
  )

/** The real path of the directory entry: links are followed in all parts but the last. */
export const realEntry = (fs: FileSystem, path: string, links = 0): DiskEffect<string> =>
  path === "/"
    ? Effect.succeed(path)
    : Effect.flatMap(realPath(fs, dirname(path), links), (parent) =>
        // The target of a link is spelled as the kernel needs it, or the link dangles.
        links > 0 ? Effect.succeed(join(parent, basename(path))) : asOnDisk(fs, parent, basename(path)),
      )

/** The path with all links followed. `links` counts those that were followed on the way here. */
export const realPath = (fs: FileSystem, path: string, links = 0): DiskEffect<string> => {
  const partByPart = Effect.gen(function* () {
    if (links > MAX_LINKS) return yield* cannotResolve("ELOOP")
    const entry = yield* realEntry(fs, path, links)
    const target = yield* Effect.catchIf(fs.readLink(entry), isNoLink, () => Effect.succeed(undefined))
    return target === undefined ? entry : yield* realPath(fs, toAbsolute(target, dirname(entry)), links + 1)
  })
  // Node's realpath may cancel `link/..` as text, where the kernel goes to the parent of the link's target.
  return hasDotDot(path)
    ? partByPart
    : Effect.catchIf(fs.realPath(path), hasCode("ENOENT", "ENOTDIR"), () => partByPart)
}

/** Existing paths that differ a little from a missing one, in its name or in that of a directory. */
export const nearPaths = (fs: FileSystem, path: string): Effect.Effect<Array<string>> =>
  Effect.gen(function* () {
    const folder = dirname(path)
    const name = basename(path)
    const names = yield* Effect.orElseSucceed(fs.readDirectory(folder), () => undefined)
    if (names) return similarNames(name, names).map((other) => join(folder, other))
    if (folder === "/") return []
    const candidates = (yield* nearPaths(fs, folder)).map((other) => join(other, name))
    return yield* Effect.filter(candidates, (candidate) => Effect.isSuccess(fs.access(candidate)))
  })
