/** Finds where a path really leads, whether or not anything is there yet. */
import { basename, dirname, join } from "node:path"
import { type PlatformError, SystemError } from "@effect/platform/Error"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { distance } from "fastest-levenshtein"
import { hasCode } from "./failure.ts"
import { anchor, climbs } from "./paths.ts"

const MAX_LINKS = 40
const MAX_NAMES_COMPARED = 20_000
const MAX_SUGGESTIONS = 3

/** Undefined if the path is not a link. */
export const linkTarget = (fs: FileSystem, path: string): Effect.Effect<string | undefined, PlatformError> =>
  Effect.catchIf(fs.readLink(path), hasCode("EINVAL", "ENOENT", "ENOTDIR"), () => Effect.succeed(undefined))

/** The real path of the directory entry: links are followed in all parts but the last. */
export const realEntry = (fs: FileSystem, path: string, links = 0): Effect.Effect<string, PlatformError> =>
  path === "/"
    ? Effect.succeed(path)
    : Effect.map(realPath(fs, dirname(path), links), (parent) => join(parent, basename(path)))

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
  const goal = wanted.toLowerCase()
  const tolerance = Math.min(3, Math.ceil(goal.length / 4))
  const score = (name: string): number => {
    if (stem(name) === stem(goal)) return name === goal ? 0 : 1
    return Math.abs(name.length - goal.length) > tolerance ? Infinity : distance(name, goal)
  }
  return names
    .slice(0, MAX_NAMES_COMPARED)
    .map((name) => ({ name, score: score(name.toLowerCase()) }))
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
