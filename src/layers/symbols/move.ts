/** Plans the move of a file or folder with the server's edits to imports, and finds what those leave. Changes nothing. */
import { basename, dirname, extname } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type * as Lsp from "vscode-languageserver-protocol"
import { combine, leftOut } from "../../domain/coverage/coverage.ts"
import { extensionsOf, uriOf } from "../../domain/lsp/files.ts"
import { ancestors } from "../../domain/path/ancestors.ts"
import { isWithin } from "../../domain/path/within.ts"
import type { EditRefused } from "../../domain/symbols/declaration-edit.ts"
import { type PathMention, pathMentions } from "../../domain/symbols/path-mentions.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { Disk } from "../../platform/disk.ts"
import type { LspRequest, RootFiles } from "../../services/lsp.ts"
import type { LspError } from "../../services/lsp-errors.ts"
import type { ServerTraits, Session } from "../../services/lsp-session.ts"
import { Search } from "../../services/search.ts"
import type { CoveredPlan, FilePlan, Move } from "../../services/symbols.ts"
import { DEFINITION } from "./lookup.ts"
import { coverageOf } from "./mentions.ts"
import { type Locations, placesOf, positionOf } from "./places.ts"
import { type Planning, placesLeftBy, planFreeEdits, realPathOf, requireProjectFile } from "./plan.ts"
import { openProjects, unsupported } from "./requests.ts"
import { refuse } from "./workspace-edit.ts"

const WILL_RENAME = "workspace/willRenameFiles"
const EXAMINED_PLACES = 200
const WARNING_CHARS = 1000
/** A file's name is often a common word, so past a few lines only the files are named. */
const NOTE = { advice: "check whether it means the old path there", listedLines: 15 }

interface Mover extends RootFiles {
  readonly traits: ServerTraits
}

const checkEnds = (request: LspRequest, given: string, { from, to }: Move): Planning =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    if (yield* Effect.isSuccess(fs.readLink(given))) return yield* refuse(`${given} is a link. Use mv in bash.`)
    if (yield* Effect.isSuccess(fs.stat(to)))
      return yield* refuse(`${to} exists. Give the whole new path, which must be free.`)
    if (isWithin(from, to)) return yield* refuse(`${from} cannot move into itself.`)
    yield* requireProjectFile(request, request.isFolder ? `${from}/.` : from)
    yield* requireProjectFile(request, to)
  })

/** The roots of these files whose servers can update imports, and the files that have no such server. */
const moversOf = (
  request: LspRequest,
  paths: ReadonlyArray<string>,
): Planning<[ReadonlyArray<Mover>, ReadonlyArray<string>]> =>
  Effect.gen(function* () {
    const groups = request.groupByRoot(paths)
    if (groups.length === 0)
      return yield* refuse(`no language server handles a file in ${request.path}. Use mv in bash.`)
    const movers: Array<Mover> = []
    for (const group of groups) {
      const session = yield* request.use(group.root, Effect.succeed)
      // A linter beside a full server is passed over, and so is a second server for the same files.
      const isTaken = movers.some((mover) => mover.paths[0] === group.paths[0])
      if (session.supports(WILL_RENAME) && !isTaken) movers.push({ ...group, traits: session.traits })
    }
    if (movers.length === 0) {
      const cause = unsupported([...new Set(groups.map(({ root }) => root.server.name))].join(", "), WILL_RENAME)
      return yield* refuse(`${cause.server} cannot update imports for a move: ${cause.reason}. Use apply_patch.`, cause)
    }
    const served = new Set(movers.flatMap((mover) => mover.paths))
    return [movers, paths.filter((path) => !served.has(path))]
  })

/** The folders above a path, outermost first. Those that were missing are there until the scope closes. */
const makeFoldersAbove = Effect.fnUntraced(function* (request: LspRequest, path: string) {
  const fs = yield* FileSystem
  const disk = yield* Disk
  const folders = ancestors(path)
    .filter((folder) => isWithin(request.workdir, dirname(folder)))
    .reverse()
  for (const folder of folders) {
    const make = Effect.acquireRelease(fs.makeDirectory(folder), () => Effect.ignore(disk.removeEmptyFolder(folder)))
    // It may be there already. Any other failure comes again, with its cause, when the move is made.
    yield* Effect.ignore(make)
  }
  return folders
})

/** `importers` are the files that may import what moves, and `folders` those above its new path. */
const askForEdit = (
  request: LspRequest,
  { root, paths }: Mover,
  move: Lsp.FileRename,
  importers: ReadonlyArray<string>,
  folders: ReadonlyArray<string>,
): Planning<ReadonlyArray<Lsp.WorkspaceEdit>> =>
  Effect.gen(function* () {
    const inRoot =
      request.groupByRoot(importers, [root.server]).find((group) => group.root.key === root.key)?.paths ?? []
    const { edit, warnings } = yield* request.use(root, (session) =>
      Effect.gen(function* () {
        yield* openProjects(request, session, [...paths, ...inRoot])
        if (session.traits.needsDestinationFolder) yield* session.announceFolders(folders)
        yield* session.whenLoaded()
        const edit = yield* session.askProject<Lsp.WorkspaceEdit>(WILL_RENAME, { files: [move] })
        return { edit, warnings: session.warnings() }
      }),
    )
    if (warnings.length > 0)
      return yield* refuse(`some imports may be missing: ${excerpt(warnings.join(" "), WARNING_CHARS)}`)
    return edit ? [edit] : []
  })

/**
 * Leaves out the places at which a server finds another file. It also leaves out a bare name of what moves, in a file
 * that the server has edited: the new import covers that.
 */
const withoutExplained = (
  request: LspRequest,
  movers: ReadonlyArray<Mover>,
  plan: FilePlan,
  files: ReadonlySet<string>,
  mentions: ReadonlyArray<PathMention>,
): Effect.Effect<ReadonlyArray<PathMention>> =>
  Effect.gen(function* () {
    const edited = new Set(plan.files.map(({ path }) => path))
    const keepsName = plan.moves.every(({ from, to }) => basename(from) === basename(to))
    const explained = new Set<PathMention>()
    const examine = Effect.fnUntraced(function* (session: Session, mention: PathMention) {
      const { path, line, column, isBare } = mention
      if (!column) return
      const position = positionOf({ path, line, column })
      const [found] = placesOf(yield* session.ask<Locations>(DEFINITION, path, { position }))
      if (!found) return
      const isMoved = isWithin(request.path, found.path)
      // An import may lead to the build output of what moves, and that is not among the project's files.
      const isOther = found.path !== path && files.has(found.path)
      if (isMoved ? isBare && keepsName && edited.has(path) : isOther) explained.add(mention)
    })
    for (const { root } of movers) {
      const own = mentions.filter(({ path }) => request.groupByRoot([path], [root.server])[0]?.root.key === root.key)
      const work = request.use(root, (session) =>
        Effect.forEach(own.slice(0, EXAMINED_PLACES), (mention) => Effect.ignore(examine(session, mention))),
      )
      yield* Effect.ignore(work)
    }
    return mentions.filter((mention) => !explained.has(mention))
  })

export const planMove = Effect.fn("Symbols.planMove")(function* (
  request: LspRequest,
  given: Move,
): Effect.fn.Return<CoveredPlan, LspError | EditRefused, FileSystem | Disk | Search | Scope.Scope> {
  const search = yield* Search
  const { path: from, workdir, isFolder } = request
  const to = yield* realPathOf(given.to)
  yield* checkEnds(request, given.from, { from, to })
  const files = (yield* search.files({ path: workdir })).found
  const [movers, unserved] = yield* moversOf(request, isFolder ? files.filter((path) => isWithin(from, path)) : [from])

  const names = isFolder
    ? [basename(from)]
    : [basename(from, extname(from)), ...movers.map(({ traits }) => traits.importName(from))]
  const searches = yield* Effect.forEach(new Set(names), (name) =>
    Effect.map(search.occurrences(name, { path: workdir }), (lines) => ({ name, ...lines })),
  )
  const onlyPaths = unserved.length === 0 && movers.every(({ traits }) => traits.importsByPath)
  const pathExtensions = onlyPaths ? movers.flatMap(({ root }) => extensionsOf(root.server)) : undefined
  const mentions = searches.flatMap(({ name, found }) =>
    pathMentions({ name, from, files, workdir, pathExtensions }, found),
  )
  const importers = [...new Set(mentions.map(({ path }) => path))]

  const needsFolders = movers.some(({ traits }) => traits.needsDestinationFolder)
  const folders = needsFolders ? yield* makeFoldersAbove(request, to) : []
  const move = { oldUri: uriOf(from), newUri: uriOf(to) }
  const edits = Effect.forEach(movers, (mover) => askForEdit(request, mover, move, importers, folders))
  const ask = Effect.map(edits, (answers) => [
    ...answers.flat(),
    { documentChanges: [{ kind: "rename" as const, ...move }] },
  ])
  const plan = yield* planFreeEdits(request, { expected: [], ask })
  const unchanged = unserved.map((path) => to + path.slice(from.length))
  return {
    ...plan,
    coverage: combine([
      yield* coverageOf(
        request,
        placesLeftBy(plan, yield* withoutExplained(request, movers, plan, new Set(files), mentions)),
        NOTE,
      ),
      leftOut("not checked", unchanged, "their server cannot update imports"),
      ...searches.slice(0, 1).map(({ coverage }) => coverage),
    ]),
  }
}, Effect.scoped)
