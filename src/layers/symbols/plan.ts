/** From a server's workspace edits to a checked plan, for renames, moves and code actions alike. Changes nothing. */
import { basename, dirname, join } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { plainReason } from "../../domain/errors/errno.ts"
import { isWithin } from "../../domain/path/within.ts"
import type { EditRefused } from "../../domain/symbols/declaration-edit.ts"
import { offsetsIn, type TextEdit } from "../../domain/symbols/text-edits.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { LspError } from "../../services/lsp-errors.ts"
import type { FilePlan, Mention, Move } from "../../services/symbols.ts"
import { isInProject, positionOf } from "./places.ts"
import { mergeWorkspaceEdits, placedEdits, refuse } from "./workspace-edit.ts"

export type Planning<A = void> = Effect.Effect<A, LspError | EditRefused, FileSystem>

interface Question {
  /** Files that the answer is likely to edit. Any other costs a second question. */
  readonly expected: ReadonlyArray<string>
  readonly ask: Planning<ReadonlyArray<Lsp.WorkspaceEdit>>
  /** Undefined if the edits do not fit the text. Without it, they are taken as they are. */
  readonly place?: (text: string, edits: ReadonlyArray<Lsp.TextEdit>) => ReadonlyArray<TextEdit> | undefined
}

/** The path need not exist. */
export const realPathOf = (path: string): Effect.Effect<string, never, FileSystem> =>
  Effect.flatMap(FileSystem, (fs) => fs.realPath(path)).pipe(
    Effect.orElse(() =>
      dirname(path) === path
        ? Effect.succeed(path)
        : Effect.map(realPathOf(dirname(path)), (folder) => join(folder, basename(path))),
    ),
  )

/** Refuses a file outside the workspace or in an installed package. */
export const requireProjectFile = (request: LspRequest, path: string): Planning =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const { workdir } = request
    const real = yield* realPathOf(path)
    if (!isWithin(workdir, real)) return yield* refuse(`it would change ${real}, which is outside the workspace.`)
    const vendor = /^.*?\/vendor\//.exec(real.slice(workdir.length))?.[0]
    const isVendored = vendor && (yield* Effect.orElseSucceed(fs.exists(`${workdir}${vendor}modules.txt`), () => true))
    if (isVendored || !isInProject(request, real)) {
      return yield* refuse(`it would change ${real}, which is an installed package.`)
    }
  })

/** A folder moves as its files, so that each is locked and can be both edited and moved. Installed packages move whole. */
const expandFolderMoves = (
  request: LspRequest,
  given: ReadonlyArray<Move>,
): Planning<Pick<FilePlan, "moves" | "vacated">> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const moves: Array<Move> = []
    const vacated: Array<Move> = []
    const queue = [...given]
    for (const move of queue) {
      const { from, to } = move
      const isLink = yield* Effect.isSuccess(fs.readLink(from))
      const isFolder = !isLink && (yield* fs.stat(from)).type === "Directory"
      const names = isFolder && isInProject(request, `${from}/`) ? yield* fs.readDirectory(from) : []
      if (names.length === 0) moves.push(move)
      else if (given.includes(move)) vacated.push(move)
      for (const name of names) queue.push({ from: join(from, name), to: join(to, name) })
    }
    return { moves, vacated }
  }).pipe(Effect.mapError((cause) => refuse(`a file to move cannot be read: ${plainReason(cause.message)}.`, cause)))

/** Each text is read before the server is told of the changes, so a file that still has it later is the one that the server saw. */
export const planEdits = (request: LspRequest, question: Question): Planning<FilePlan> =>
  Effect.gen(function* () {
    const { expected, ask, place = placedEdits } = question
    const texts = new Map<string, string>()
    for (const path of new Set(expected)) texts.set(path, yield* request.read(path))
    const { edits, moves, created, removed } = yield* mergeWorkspaceEdits(yield* ask)
    for (const path of [...edits.keys(), ...[...moves].flat(), ...removed]) yield* requireProjectFile(request, path)

    const unread = [...edits.keys()].filter((path) => !texts.has(path) && !created.has(path))
    if (unread.length > 0) return yield* planEdits(request, { ...question, expected: [...expected, ...unread] })
    const files = yield* Effect.forEach(edits, ([path, given]) => {
      const isNew = created.has(path)
      const text = isNew ? "" : (texts.get(path) ?? "")
      const placed = place(text, given)
      if (!placed) return refuse(`the server's edits do not fit ${path}. Call again.`)
      return Effect.succeed({ path, text, edits: placed, isNew })
    })
    return {
      files: files.filter(({ edits, isNew }) => isNew || edits.length > 0),
      ...(yield* expandFolderMoves(
        request,
        [...moves].map(([from, to]) => ({ from, to })),
      )),
      removed: [...removed],
    }
  })

/** Those of the places that no edit touches, by their paths after the moves. */
export const placesLeftBy = ({ files, moves }: FilePlan, places: ReadonlyArray<Mention>): ReadonlyArray<Mention> => {
  const edited = new Map(files.map(({ path, text, edits }) => [path, { offsetOf: offsetsIn(text), edits }]))
  const isEdited = ({ path, line, column }: Mention): boolean => {
    const file = edited.get(path)
    if (!file || !column) return false
    const at = file.offsetOf(positionOf({ path, line, column }))
    return file.edits.some(({ start, end }) => start <= at && at <= end)
  }
  const movedTo = new Map(moves.map(({ from, to }) => [from, to]))
  return places
    .filter((place) => !isEdited(place))
    .map((place) => ({ ...place, path: movedTo.get(place.path) ?? place.path }))
}

const BYTE_ORDER_MARKS = ["efbb", "fffe", "feff"]

/**
 * As `planEdits`, for edits that cannot be checked against a name. A server that reads a file itself may count its byte
 * order mark, so it is given the text of each such file, and is asked again.
 */
export const planFreeEdits = (request: LspRequest, question: Question): Planning<FilePlan> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const hasMark = (path: string): Effect.Effect<boolean> =>
      Effect.match(fs.readFile(path), {
        onFailure: () => false,
        onSuccess: (bytes) => BYTE_ORDER_MARKS.includes(Buffer.from(bytes.subarray(0, 2)).toString("hex")),
      })
    const plan = yield* planEdits(request, question)
    const expected = plan.files.filter(({ isNew }) => !isNew).map(({ path }) => path)
    const marked = yield* Effect.filter(expected, hasMark)
    if (marked.length === 0) return plan
    for (const { root, paths } of request.groupByRoot(marked)) {
      yield* request.use(root, (session) => Effect.forEach(paths, (path) => Effect.ignore(session.outline(path))))
    }
    return yield* planEdits(request, { ...question, expected })
  })
