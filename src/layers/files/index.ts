/** The live Workspace: every read and change finds its real paths, locks them, and only then looks at them. */
import { homedir } from "node:os"
import { resolve } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { ChangedByAnother, type FileError, ProtectedPath, TrailingSlash } from "../../domain/files/errors.ts"
import { versioner } from "../../domain/files/version.ts"
import { ancestors } from "../../domain/path/ancestors.ts"
import { anchor, climbs, expandHome, holdsAny, relativeTo } from "../../domain/path/forms.ts"
import { Disk, DiskLive } from "../../platform/disk.ts"
import { type Change, type Entries, type Entry, type Plan, type Target, Workspace } from "../../services/files.ts"
import { Settings } from "../../services/settings.ts"
import { commit } from "./commit.ts"
import { type Io, type OpenEntry, openEntry, type Place } from "./entry.ts"
import { during } from "./failure.ts"
import { realEntry, realPath, spelledAsOnDisk } from "./locate.ts"
import { type Access, makeLock } from "./locks.ts"
import { sameStamp } from "./other-writers.ts"
import { mustBeWritable } from "./permissions.ts"
import { append, makeTempFiles, makeTemporary } from "./temp-files.ts"

/** How often a change is planned again because another process wrote to one of its files. */
const REDOS = 4

const redoIfChanged = <A, E, R>(attempt: Effect.Effect<A, E, R>, left = REDOS): Effect.Effect<A, E, R> =>
  Effect.catchIf(
    attempt,
    (error) => left > 0 && error instanceof ChangedByAnother,
    () => redoIfChanged(attempt, left - 1),
  )

const make = Effect.gen(function* () {
  const fs = yield* FileSystem
  const io: Io = { fs, disk: yield* Disk }
  const { workdir: root, env } = yield* Settings
  const home = resolve(env.HOME || homedir())
  const lockPaths = makeLock()
  const lockInodes = makeLock()
  const display = (path: string): string => relativeTo(root, path)

  const locate = ({ path: given, itself = false }: Target): Effect.Effect<Place, FileError> => {
    const absolute = anchor(expandHome(given, home), root)
    return during(
      "access",
      given,
    )((itself ? realEntry : realPath)(fs, absolute)).pipe(
      Effect.map((real) => ({ real, itself, path: display(climbs(absolute) ? real : absolute) })),
    )
  }

  const withEntries = <A, E, R>(
    targets: ReadonlyArray<Target>,
    access: Access,
    use: (entries: ReadonlyArray<OpenEntry>) => Effect.Effect<A, E, R>,
  ): Effect.Effect<A, E | FileError, R> =>
    Effect.flatMap(Effect.forEach(targets, locate), (places) => {
      const open = Effect.suspend(() => {
        const opened = new Map<string, OpenEntry>()
        return Effect.forEach(places, (place, index) =>
          Effect.gen(function* () {
            const known = opened.get(place.real)
            const entry =
              known && (place.itself || known.kind === "file" || known.kind === "missing")
                ? known
                : yield* openEntry(io, display, place)
            opened.set(place.real, entry)
            const given = targets[index]?.path ?? ""
            const isFile = entry.kind === "file" || (entry.kind === "missing" && !place.itself)
            return isFile && /\/\.?$/.test(given) ? yield* new TrailingSlash({ path: given }) : entry
          }),
        )
      })
      // Hard links share no path, so their inodes are locked too, always after the paths, and looked at again.
      const work = Effect.flatMap(open, (entries) => {
        const inodes = entries.flatMap(({ inode }) => inode ?? [])
        return inodes.length === 0 ? use(entries) : lockInodes(inodes, access, Effect.flatMap(open, use))
      })
      return lockPaths(
        places.map(({ real }) => real),
        access,
        work,
      )
    })

  const withFile = <A, E, R>(
    path: string,
    access: Access,
    use: (entry: OpenEntry) => Effect.Effect<A, E, R>,
  ): Effect.Effect<A, E | FileError, R> => withEntries([{ path }], access, ([entry]) => use(entry as OpenEntry))

  /** Home may lie behind links, and losing any of them loses it. */
  const kept = Effect.forEach([home, ...ancestors(home)], (path) =>
    Effect.orElseSucceed(Effect.all([realEntry(fs, path), realPath(fs, path)]), () => [path]),
  ).pipe(Effect.map((paths) => [root, ...paths.flat()]))

  const guard = ({ _tag, entry }: Change): Effect.Effect<void, FileError> =>
    Effect.gen(function* () {
      if ((_tag !== "Remove" && _tag !== "Move") || (entry.kind !== "directory" && entry.kind !== "link")) return
      // Where letter case is ignored, only the file system knows a directory's true spelling.
      const real = entry.kind === "link" ? entry.real : yield* during("access", entry.path)(realPath(fs, entry.real))
      if (holdsAny(real, yield* kept)) return yield* new ProtectedPath({ path: entry.path })
    })

  const inspect = Effect.fn("Workspace.inspect")(
    <A, E, R>(path: string, use: (entry: Entry) => Effect.Effect<A, E, R>) => withFile(path, "shared", use),
  )

  const change = Effect.fn("Workspace.change")(
    <const T extends ReadonlyArray<Target>, P extends Plan, E, R>(
      targets: T,
      plan: (entries: Entries<T>) => Effect.Effect<P, E, R>,
    ) =>
      withEntries(targets, "exclusive", (entries) =>
        plan(entries as unknown as Entries<T>).pipe(
          Effect.tap(({ changes }) => Effect.forEach(changes, guard)),
          Effect.tap(({ changes }) => commit(io, changes)),
        ),
      ).pipe(redoIfChanged),
  )

  /** The transfer holds no lock: a slow one must not keep others from the file. */
  const receive = Effect.fn("Workspace.receive")(function* <E, R>(
    path: string,
    content: Stream.Stream<Uint8Array, E, R>,
  ) {
    const target = yield* withFile(path, "shared", Effect.succeed)
    const writing = during("write", target.path)
    yield* writing(mustBeWritable(io, target))
    const tempFiles = makeTempFiles(fs)
    const replaces = target.kind === "file"
    const version = versioner()
    let bytes = 0
    const transfer = Effect.gen(function* () {
      const temporary = yield* writing(
        makeTemporary(tempFiles, target.real, { replaces, isPrivate: replaces }, fs.open),
      )
      yield* Stream.runForEach(content, (piece) => {
        bytes += piece.length
        version.update(piece)
        return Effect.uninterruptible(writing(append(temporary.file, piece)))
      })
      return temporary.path
    })
    const putInPlace = (entry: OpenEntry, staged: string): Effect.Effect<void, FileError> =>
      entry.real === target.real && sameStamp(entry.stamp, target.stamp)
        ? commit(io, [{ _tag: "Write", entry, content: staged }])
        : new ChangedByAnother({ path: entry.path })
    yield* Effect.scoped(transfer).pipe(
      // The long wait for a large file comes before the lock. The commit's own sync then has little to do.
      Effect.tap((staged) => writing(io.disk.sync(staged))),
      Effect.flatMap((staged) => withFile(path, "exclusive", (entry) => putInPlace(entry, staged))),
      Effect.ensuring(tempFiles.removeAll),
    )
    return { bytes, version: version.digest() }
  })

  const find = (path: string): Effect.Effect<string> => spelledAsOnDisk(fs, resolve(root, expandHome(path, home)))

  return Workspace.of({
    find,
    root,
    display,
    inspect,
    change,
    receive,
    resolve: (path) => resolve(root, expandHome(path, home)),
  })
})

export const WorkspaceLive: Layer.Layer<Workspace, never, FileSystem | Settings> = Layer.effect(Workspace, make).pipe(
  Layer.provide(DiskLive),
)
