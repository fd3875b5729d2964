/** Finds where a path really leads, whether or not anything is there yet. */
import { basename, dirname, join } from "node:path"
import { type PlatformError, SystemError } from "@effect/platform/Error"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { distance } from "fastest-levenshtein"
import { anchor, climbs } from "../../domain/path/forms.ts"
import { asTyped } from "../../domain/text/lookalikes.ts"
import { hasCode } from "./failure.ts"

const MAX_LINKS = 40
const MAX_NAMES_COMPARED = 20_000
const MAX_SUGGESTIONS = 3

/** Undefined if the path is not a link. */
export const linkTarget = (fs: FileSystem, path: string): Effect.Effect<string | undefined, PlatformError> =>
  Effect.catchIf(fs.readLink(path), hasCode("EINVAL", "ENOENT", "ENOTDIR"), () => Effect.succeed(undefined))

/**
 * The path of `name` in a folder. `é` may be one code point, or `e` and a combining accent. If only another such
 * spelling of the name exists, that is the file meant.
 */
const asOnDisk = (fs: FileSystem, folder: string, name: string): Effect.Effect<string, PlatformError> =>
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
    const cause = { code: "ENOTUNIQ" }
    return yield* new SystemError({
      module: "FileSystem",
      method: "realPath",
      reason: "BadResource",
      description,
      cause,
    })
  })

/** An absolute path with each name spelled as on the disk. Links stay as they are. */
export const spelledAsOnDisk = (fs: FileSystem, path: string): Effect.Effect<string> =>
  Effect.reduce(path.split("/"), "/", (folder, name) =>
    Effect.orElseSucceed(asOnDisk(fs, folder, name), () => join(folder, name)),
  )

/** The real path of the directory entry: links are followed in all parts but the last. */
export const realEntry = (fs: FileSystem, path: string, links = 0): Effect.Effect<string, PlatformError> =>
  path === "/"
    ? Effect.succeed(path)
    : Effect.flatMap(realPath(fs, dirname(path), links), (parent) =>
        // The target of a link is spelled as the kernel needs it, or the link dangles.
        links > 0 ? Effect.succeed(join(parent, basename(path))) : asOnDisk(fs, parent, basename(path)),
      )

export const realPath = (fs: FileSystem, path: string, links = 0): Effect.Effect<string, PlatformError> => {
  const stepwise = Effect.gen(function* () {
    if (links > MAX_LINKS) {
      const cause = { code: "ELOOP" }
      return yield* new SystemError({ module: "FileSystem", method: "realPath", reason: "BadResource", cause })
    }
    const entry = yield* realEntry(fs, path, links)
    const target = yield* linkTarget(fs, entry)
    return target === undefined ? entry : yield* realPath(fs, anchor(target, dirname(entry)), links + 1)
  })
  // Node's realpath may cancel `link/..` as text, where the kernel goes to the parent of the link's target.
  return climbs(path) ? stepwise : Effect.catchIf(fs.realPath(path), hasCode("ENOENT", "ENOTDIR"), () => stepwise)
}

const stem = (name: string): string => name.replace(/(?<=.)\.[^.]*$/, "")

const similar = (wanted: string, names: ReadonlyArray<string>): Array<string> => {
  const goal = asTyped(wanted).toLowerCase()
  const tolerance = Math.min(3, Math.ceil(goal.length / 4))
  const score = (name: string): number => {
    if (stem(name) === stem(goal)) return name === goal ? 0 : 1
    return Math.abs(name.length - goal.length) > tolerance ? Infinity : distance(name, goal)
  }
  return names
    .slice(0, MAX_NAMES_COMPARED)
    .map((name) => ({ name, score: score(asTyped(name).toLowerCase()) }))
    .filter(({ name, score }) => score <= tolerance && name !== wanted)
    .sort((a, b) => a.score - b.score)
    .slice(0, MAX_SUGGESTIONS)
    .map(({ name }) => name)
}

/** Existing paths that differ a little from a missing one, in its name or in that of a directory. */
export const nearPaths = (fs: FileSystem, path: string): Effect.Effect<Array<string>> =>
  Effect.matchEffect(fs.readDirectory(dirname(path)), {
    onSuccess: (names) => Effect.succeed(similar(basename(path), names).map((name) => join(dirname(path), name))),
    onFailure: () =>
      Effect.flatMap(dirname(path) === "/" ? Effect.succeed([]) : nearPaths(fs, dirname(path)), (folders) =>
        Effect.filter(
          folders.map((folder) => join(folder, basename(path))),
          (candidate) => Effect.isSuccess(fs.access(candidate)),
        ),
      ),
  })
