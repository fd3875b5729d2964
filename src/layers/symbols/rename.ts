/** Gathers a rename's edits from every root that uses the symbol, and finds what they leave. Changes nothing. */

import { relative } from "node:path"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { type Coverage, combine, complete, withWarnings } from "../../domain/coverage/coverage.ts"
import { anyHandles } from "../../domain/lsp/files.ts"
import type { EditRefused } from "../../domain/symbols/declaration-edit.ts"
import { nameProblem } from "../../domain/symbols/languages.ts"
import { isWordAt, nameParts } from "../../domain/symbols/name.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { LspError } from "../../services/lsp-errors.ts"
import {
  type FileOutline,
  type FilePlan,
  isEmpty,
  type Mention,
  type Place,
  type RenamePlan,
  type ResolvedSymbol,
} from "../../services/symbols.ts"
import { findPossibleClashes } from "./clash.ts"
import { declaredAt, outlineOf } from "./file-outline.ts"
import { coverageOf } from "./mentions.ts"
import { keyOf, positionOf } from "./places.ts"
import { type Planning, placesLeftBy, planEdits, requireProjectFile } from "./plan.ts"
import { onePerRoot, withServerFor } from "./requests.ts"
import { nameEdits, refuse } from "./workspace-edit.ts"

const RENAME = "textDocument/rename"
const MEMBER_KINDS = ["method", "property", "field", "enum member"]
const NAMED_PLACES = 5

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

const askForChanges = (renaming: Renaming): Planning<FilePlan> =>
  Effect.gen(function* () {
    const { request, name, newName, origin, written } = renaming
    const plan = yield* planEdits(request, {
      expected: written.map(({ path }) => path),
      ask: Effect.forEach(onePerRoot(request, [origin, ...written]), (at) => askForEdit(renaming, at)),
      place: (text, edits) => nameEdits(text, edits, name, newName),
    })
    return isEmpty(plan) ? yield* refuse(`the server has no edits for ${name}. Use edit.`) : plan
  })

export const planRename = Effect.fn("Symbols.planRename")(function* (
  request: LspRequest,
  symbol: ResolvedSymbol,
  newName: string,
  unexplained: ReadonlyArray<Mention>,
): Effect.fn.Return<RenamePlan, LspError | EditRefused, FileSystem> {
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

  const plan = yield* askForChanges(renaming)
  return {
    ...plan,
    coverage: combine([yield* coverageOf(request, placesLeftBy(plan, [...written, ...unexplained])), macros]),
    possibleClashes: yield* findPossibleClashes(request, symbol, plan.files, newName),
  }
})
