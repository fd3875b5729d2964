/** Plans the move of a file or folder with the server's edits to imports, and finds what those leave. Changes nothing. */
import { basename, extname } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { combine, leftOut } from "../../domain/coverage/coverage.ts"
import { extensionsOf, uriOf } from "../../domain/lsp/files.ts"
import { isWithin } from "../../domain/path/within.ts"
import type { EditRefused } from "../../domain/symbols/declaration-edit.ts"
import { pathMentions } from "../../domain/symbols/path-mentions.ts"
import { excerpt } from "../../domain/text/clip.ts"
import type { LspRequest, RootFiles } from "../../services/lsp.ts"
import type { LspError } from "../../services/lsp-errors.ts"
import type { ServerTraits } from "../../services/lsp-session.ts"
import { Search } from "../../services/search.ts"
import type { CoveredPlan, Move } from "../../services/symbols.ts"
import { coverageOf } from "./mentions.ts"
import { type Planning, placesLeftBy, planFreeEdits, realPathOf, requireProjectFile } from "./plan.ts"
import { openProjects, unsupported } from "./requests.ts"
import { refuse } from "./workspace-edit.ts"

const WILL_RENAME = "workspace/willRenameFiles"
const WARNING_CHARS = 1000
const ADVICE = "check whether it means the old path there"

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

/** `importers` are the files that may import what moves. */
const askForEdit = (
  request: LspRequest,
  { root, paths }: Mover,
  move: Lsp.FileRename,
  importers: ReadonlyArray<string>,
): Planning<ReadonlyArray<Lsp.WorkspaceEdit>> =>
  Effect.gen(function* () {
    const inRoot =
      request.groupByRoot(importers, [root.server]).find((group) => group.root.key === root.key)?.paths ?? []
    const { edit, warnings } = yield* request.use(root, (session) =>
      Effect.gen(function* () {
        yield* openProjects(request, session, [...paths, ...inRoot])
        yield* session.whenLoaded()
        const edit = yield* session.askProject<Lsp.WorkspaceEdit>(WILL_RENAME, { files: [move] })
        return { edit, warnings: session.warnings() }
      }),
    )
    if (warnings.length > 0)
      return yield* refuse(`some imports may be missing: ${excerpt(warnings.join(" "), WARNING_CHARS)}`)
    return edit ? [edit] : []
  })

export const planMove = Effect.fn("Symbols.planMove")(function* (
  request: LspRequest,
  given: Move,
): Effect.fn.Return<CoveredPlan, LspError | EditRefused, FileSystem | Search> {
  const search = yield* Search
  const { path: from, workdir, isFolder } = request
  const to = yield* realPathOf(given.to)
  yield* checkEnds(request, given.from, { from, to })
  const sources = (yield* search.files({ path: workdir, extensions: request.servers.flatMap(extensionsOf) })).found
  const [movers, unserved] = yield* moversOf(
    request,
    isFolder ? sources.filter((path) => isWithin(from, path)) : [from],
  )

  const names = isFolder
    ? [basename(from)]
    : [basename(from, extname(from)), ...movers.map(({ traits }) => traits.importName(from))]
  const searches = yield* Effect.forEach(new Set(names), (name) =>
    Effect.map(search.occurrences(name, { path: workdir }), (lines) => ({ name, ...lines })),
  )
  const onlyPaths = unserved.length === 0 && movers.every(({ traits }) => traits.importsByPath)
  const pathExtensions = onlyPaths ? movers.flatMap(({ root }) => extensionsOf(root.server)) : undefined
  const mentions = searches.flatMap(({ name, found }) => pathMentions({ name, from, sources, pathExtensions }, found))
  const importers = [...new Set(mentions.map(({ path }) => path))]

  const move = { oldUri: uriOf(from), newUri: uriOf(to) }
  const edits = Effect.forEach(movers, (mover) => askForEdit(request, mover, move, importers))
  const ask = Effect.map(edits, (answers) => [
    ...answers.flat(),
    { documentChanges: [{ kind: "rename" as const, ...move }] },
  ])
  const plan = yield* planFreeEdits(request, { expected: [], ask })
  const unchanged = unserved.map((path) => to + path.slice(from.length))
  return {
    ...plan,
    coverage: combine([
      yield* coverageOf(request, placesLeftBy(plan, mentions), ADVICE),
      leftOut("not checked", unchanged, "their server cannot update imports"),
      ...searches.slice(0, 1).map(({ coverage }) => coverage),
    ]),
  }
})
