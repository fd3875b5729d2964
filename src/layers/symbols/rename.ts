/** Gathers a rename's edits from every root that uses the symbol, and finds what they leave. Changes nothing. */

import { relative } from "node:path"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { type Coverage, combine, complete, withWarnings } from "../../domain/coverage/coverage.ts"
import { anyHandles } from "../../domain/lsp/files.ts"
import { nameProblem } from "../../domain/symbols/languages.ts"
import { isWordAt, nameParts } from "../../domain/symbols/name.ts"
import { offsetsIn } from "../../domain/symbols/text-edits.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { LspError } from "../../services/lsp-errors.ts"
import type { FileOutline, Mention, Place, RenamePlan, RenameRefused, ResolvedSymbol } from "../../services/symbols.ts"
import { findPossibleClashes } from "./clash.ts"
import { declaredAt, outlineOf } from "./file-outline.ts"
import { coverageOf } from "./mentions.ts"
import { keyOf, positionOf } from "./places.ts"
import { onePerRoot, withServerFor } from "./requests.ts"
import { checkedEdits, expandFolderMoves, mergeWorkspaceEdits, refuse, requireProjectFile } from "./workspace-edit.ts"

const RENAME = "textDocument/rename"
const MEMBER_KINDS = ["method", "property", "field", "enum member"]
const NAMED_PLACES = 5

type Planning<A = void> = Effect.Effect<A, LspError | RenameRefused, FileSystem>

interface Renaming {
  readonly request: LspRequest
  readonly name: string
  readonly newName: string
  /** The place at which the server is asked first. */
  readonly origin: Place
  /** The references at which the name is written. Others are aliases, or uses through a macro. */
  readonly written: ReadonlyArray<Place>
}

/** Not every server checks the name, or that it is free. */
const checkName = ({ origin, newName }: Renaming, outline: FileOutline): Planning =>
  Effect.gen(function* () {
    const own = declaredAt(outline, origin)
    const problem = nameProblem(newName, origin.path, MEMBER_KINDS.includes(own?.kind ?? ""))
    if (problem) return yield* refuse(`new_name "${newName}" ${problem}. Give the bare new name.`)
    const wanted = own && [...own.chain.slice(0, -1), newName].join(".")
    const taken = outline.symbols.find(({ chain }) => chain.join(".") === wanted)
    if (taken) {
      return yield* refuse(`${wanted} is already declared at ${origin.path}:${taken.line}. Choose another name.`)
    }
  })

/**
 * A use inside a macro is reported at the macro's call, and is not renamed. The caller can change a macro that holds the
 * name. One that pastes the name together could not even be pointed out, so that stops the rename.
 */
const checkMacros = (
  { request, name }: Renaming,
  unwritten: ReadonlyArray<Place>,
  unexplained: ReadonlyArray<Mention>,
): Planning<Coverage> =>
  Effect.gen(function* () {
    const named = unwritten.slice(0, NAMED_PLACES).map(({ path, line }) => `${relative(request.workdir, path)}:${line}`)
    const places = named.join(", ") + (unwritten.length > NAMED_PLACES ? ", …" : "")
    // In C++, such a reference may also be a call that is not written at all.
    const isPlainC = unwritten.some(({ path }) => path.endsWith(".c"))
    if (isPlainC && !unexplained.some(({ path }) => anyHandles(request.servers, path))) {
      return yield* refuse(
        `${name} is used through a macro, which the server cannot change. See ${places}, and use apply_patch.`,
      )
    }
    return withWarnings([`${name} is used through a macro or without its name, and was not renamed there: ${places}`])
  })

const askForEdit = ({ request, name, newName }: Renaming, at: Place): Planning<Lsp.WorkspaceEdit> =>
  Effect.gen(function* () {
    const answer = yield* withServerFor(request, at.path, RENAME, (session) =>
      Effect.zipRight(
        session.whenLoaded(),
        session.ask<Lsp.WorkspaceEdit>(RENAME, at.path, { position: positionOf(at), newName }),
      ),
    ).pipe(
      Effect.catchTag("RequestRefused", (cause) =>
        refuse(`${cause.server} cannot rename ${name}: ${cause.reason}.`, cause),
      ),
    )
    return answer ?? (yield* refuse(`the server cannot rename ${name} at ${keyOf(at)}. Use edit.`))
  })

/** Each text is read before the server is told of the changes, so a file that still has it later is the one that the server saw. */
const askForChanges = (renaming: Renaming, paths: ReadonlySet<string>): Planning<Pick<RenamePlan, "files" | "moves">> =>
  Effect.gen(function* () {
    const { request, name, newName, origin, written } = renaming
    const texts = new Map<string, string>()
    for (const path of paths) texts.set(path, yield* request.read(path))
    const answers = yield* Effect.forEach(onePerRoot(request, [origin, ...written]), (at) => askForEdit(renaming, at))
    const { edits, moves } = yield* mergeWorkspaceEdits(answers)
    if (edits.size + moves.length === 0) return yield* refuse(`the server has no edits for ${name}. Use edit.`)
    for (const path of [...edits.keys(), ...moves.flatMap(({ from, to }) => [from, to])])
      yield* requireProjectFile(request, path)

    const unread = [...edits.keys()].filter((path) => !paths.has(path))
    if (unread.length > 0) return yield* askForChanges(renaming, new Set([...paths, ...unread]))
    const files = yield* Effect.forEach(edits, ([path, given]) => {
      const text = texts.get(path) ?? ""
      const checked = checkedEdits(text, given, name, newName)
      if (!checked) return refuse(`the server's edits do not fit ${path}. Call again.`)
      return Effect.succeed({ path, text, edits: checked })
    })
    return { files, moves }
  })

/** Those of the places that no edit touches. */
const uneditedPlaces = (places: ReadonlyArray<Mention>, files: RenamePlan["files"]): ReadonlyArray<Mention> => {
  const edited = new Map<string, (place: Place) => boolean>()
  for (const { path, text, edits } of files) {
    const offsetOf = offsetsIn(text)
    const offsets = new Set(edits.flatMap(({ start, end }) => Arr.range(start, end)))
    edited.set(path, (place) => offsets.has(offsetOf(positionOf(place))))
  }
  return places.filter(({ path, line, column }) => !column || !edited.get(path)?.({ path, line, column }))
}

export const planRename = Effect.fn("Symbols.planRename")(function* (
  request: LspRequest,
  symbol: ResolvedSymbol,
  newName: string,
  unexplained: ReadonlyArray<Mention>,
): Effect.fn.Return<RenamePlan, LspError | RenameRefused, FileSystem> {
  const name = nameParts(symbol.name).at(-1) ?? symbol.name
  if (name === newName) return yield* refuse(`it is already named ${name}.`)
  yield* requireProjectFile(request, symbol.definition.path)

  const [unwritten, written] = Arr.partition(symbol.references, ({ text, column }) => isWordAt(text, name, column - 1))
  // Asked at a use, a server may rename only that file's import.
  const origin = written.find((reference) => keyOf(reference) === keyOf(symbol.definition)) ?? symbol.anchor
  const renaming = { request, name, newName, origin, written }
  const { outline, traits } = yield* withServerFor(request, origin.path, RENAME, (session) =>
    Effect.map(outlineOf(session, origin.path), (outline) => ({ outline, traits: session.traits })),
  )
  yield* checkName(renaming, outline)
  const usesMacros = traits.skipsMacros && unwritten.length > 0
  const macros = usesMacros ? yield* checkMacros(renaming, unwritten, unexplained) : complete

  const { files, moves: asked } = yield* askForChanges(renaming, new Set(written.map(({ path }) => path)))
  const { moves, vacated } = yield* expandFolderMoves(asked)
  const movedTo = new Map(moves.map(({ from, to }) => [from, to]))
  const unedited = uneditedPlaces([...written, ...unexplained], files)
  const left = unedited.map((place) => ({ ...place, path: movedTo.get(place.path) ?? place.path }))
  return {
    files,
    moves,
    vacated,
    coverage: combine([yield* coverageOf(request, left), macros]),
    possibleClashes: yield* findPossibleClashes(request, symbol, files, newName),
  }
})
