/** Gathers a rename's edits from every root that uses the symbol, and checks them against the text. Changes nothing. */
import { join } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { isWithin } from "../../domain/path/within.ts"
import { nameParts, standsAt } from "../../domain/symbols/name.ts"
import { offsetsIn, type TextEdit } from "../../domain/symbols/text-edits.ts"
import type { LspError, Place } from "../../services/lsp-pool.ts"
import type { Reference, ResolvedSymbol } from "../../services/lsp-symbols.ts"
import { type RenamePlan, RenameRefused } from "../../services/lsp-symbols.ts"
import { nameFault, syntaxOf } from "../../text/syntax.ts"
import { pathOf } from "../lsp/client.ts"
import type { Job } from "../lsp/sites.ts"
import { MARK_WIDTHS, readSource, unreadable } from "../lsp/source.ts"
import { can, keyOf, onePerRoot, positionOf, withCapable } from "./asking.ts"
import { outlineOf } from "./symbols.ts"
import { unseenUses } from "./unseen.ts"

const RENAME = "textDocument/rename"
const INSTALLED = /\/(node_modules|site-packages|dist-packages|pkg\/mod)\//

const refuse = (reason: string): RenameRefused => new RenameRefused({ reason })

const mustBeOwn = ({ workdir }: Job, path: string): Effect.Effect<void, RenameRefused, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const real = yield* Effect.orElseSucceed(fs.realPath(path), () => path)
    if (!isWithin(workdir, real)) return yield* refuse(`it would change ${real}, which is outside the workspace.`)
    const inside = real.slice(workdir.length)
    const vendor = /^.*?\/vendor\//.exec(inside)?.[0]
    const vendored = vendor && (yield* Effect.orElseSucceed(fs.exists(`${workdir}${vendor}modules.txt`), () => true))
    if (vendored || INSTALLED.test(inside))
      return yield* refuse(`it would change ${real}, which is an installed package.`)
  })

/** Not every server checks the name, or that it is free. */
const checkName = (job: Job, at: Place, newName: string): Effect.Effect<void, LspError | RenameRefused> =>
  Effect.gen(function* () {
    const { text, symbols } = yield* withCapable(job, at.path, RENAME, (session) =>
      can(session, "textDocument/documentSymbol")
        ? outlineOf(session, at.path)
        : Effect.succeed({ text: "", symbols: [] }),
    )
    const offset = offsetsIn(text)(positionOf(at))
    const own = symbols.find(({ nameAt }) => nameAt === offset)
    const fault = nameFault(newName, syntaxOf(at.path), /^(method|property|field|enum member)$/.test(own?.kind ?? ""))
    if (fault) return yield* refuse(`new_name "${newName}" ${fault}. Give the bare new name.`)
    const wanted = own && [...own.chain.slice(0, -1), newName].join(".")
    const taken = symbols.find(({ chain }) => chain.join(".") === wanted)
    if (taken) return yield* refuse(`${wanted} is already declared at ${at.path}:${taken.line}. Choose another name.`)
  })

/** Undefined if an edit does not lie on the old name, or two overlap. */
const fitted = (
  text: string,
  edits: ReadonlyArray<Lsp.TextEdit>,
  name: string,
  newName: string,
): Array<TextEdit> | undefined => {
  const offsetOf = offsetsIn(text)
  const unique = new Map<string, TextEdit>()
  for (const { range, newText } of edits) {
    const spans = (range.start.line === 0 ? MARK_WIDTHS : [0]).map((by) => ({
      start: offsetOf({ ...range.start, character: range.start.character - by }),
      end: offsetOf({ ...range.end, character: range.end.character - (range.end.line === 0 ? by : 0) }),
    }))
    const span =
      spans.find(({ start, end }) => text.slice(start, end) === name) ?? (newText === newName ? undefined : spans[0])
    if (!span) return undefined
    unique.set(`${span.start}:${span.end}:${newText}`, { ...span, text: newText })
  }
  const sorted = [...unique.values()].sort((a, b) => a.start - b.start || a.end - b.end)
  return sorted.every(({ start }, i) => start >= (sorted[i - 1]?.end ?? 0)) ? sorted : undefined
}

const gather = (
  answers: ReadonlyArray<Lsp.WorkspaceEdit>,
): Effect.Effect<{ edits: Map<string, Array<Lsp.TextEdit>>; moves: RenamePlan["moves"] }, RenameRefused> =>
  Effect.gen(function* () {
    const edits = new Map<string, Array<Lsp.TextEdit>>()
    const moves = new Map<string, string>()
    for (const { documentChanges, changes = {} } of answers) {
      const origins = new Map<string, string>()
      const steps = documentChanges ?? Object.entries(changes).map(([uri, edits]) => ({ textDocument: { uri }, edits }))
      for (const step of steps) {
        if ("kind" in step && step.kind !== "rename")
          return yield* refuse(`the server asks to ${step.kind} ${step.uri}. Use apply_patch.`)
        const [path, to] = ("kind" in step ? [step.oldUri, step.newUri] : [step.textDocument.uri]).map(pathOf)
        if (!path) return yield* refuse("the server's edit is for a document that is no file.")
        const from = origins.get(path) ?? path
        if (to) {
          origins.set(to, from)
          moves.set(from, to)
        } else if ("edits" in step) edits.set(from, (edits.get(from) ?? []).concat(step.edits as Array<Lsp.TextEdit>))
      }
    }
    return { edits, moves: [...moves].map(([from, to]) => ({ from, to })) }
  })

/** Those of the places that no edit touches. */
const untouched = (places: ReadonlyArray<Place>, files: RenamePlan["files"]): ReadonlyArray<Place> => {
  const edited = new Map(
    files.map(({ path, text, edits }) => {
      const offsetOf = offsetsIn(text)
      const covered = new Set(
        edits.flatMap(({ start, end }) => Array.from({ length: end - start + 1 }, (_, i) => start + i)),
      )
      return [path, (place: Place): boolean => covered.has(offsetOf(positionOf(place)))]
    }),
  )
  return places.filter((place) => !edited.get(place.path)?.(place))
}

/** A folder moves as its files, so that each is locked and can be both edited and moved. */
const fileByFile = (
  given: RenamePlan["moves"],
): Effect.Effect<Pick<RenamePlan, "moves" | "vacated">, LspError, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const moves: Array<RenamePlan["moves"][number]> = []
    const vacated: Array<string> = []
    const queue = [...given]
    for (const move of queue) {
      const { from, to } = move
      const isLink = yield* Effect.isSuccess(fs.readLink(from))
      const names = yield* Effect.gen(function* () {
        return !isLink && (yield* fs.stat(from)).type === "Directory" ? yield* fs.readDirectory(from) : undefined
      }).pipe(Effect.mapError((error) => unreadable(from, error)))
      if (!names) moves.push(move)
      else if (given.includes(move)) vacated.push(from)
      for (const name of names ?? []) queue.push({ from: join(from, name), to: join(to, name) })
    }
    return { moves, vacated }
  })

export const planRename = Effect.fn("LspPool.planRename")(function* (
  job: Job,
  symbol: ResolvedSymbol,
  newName: string,
): Effect.fn.Return<RenamePlan, LspError | RenameRefused, FileSystem> {
  const name = nameParts(symbol.name).at(-1) ?? symbol.name
  if (name === newName) return yield* refuse(`it is already named ${name}.`)
  yield* mustBeOwn(job, symbol.definition.path)
  const isWritten = ({ text, column }: Reference): boolean => standsAt(text, name, column - 1)
  const written = symbol.references.filter(isWritten)
  // Asked at a use, TypeScript renames only that file's import.
  const origin = written.find((reference) => keyOf(reference) === keyOf(symbol.definition)) ?? symbol.anchor
  yield* checkName(job, origin, newName)

  const { places: unseen, certain: textual } = yield* unseenUses(symbol, name)
  // The server reports a use inside a macro at the macro's name. In C++ it also reports calls that are not written at all.
  const expanded = syntaxOf(origin.path) === "c" ? symbol.references.filter((at) => !isWritten(at)) : []
  const pasted = textual.length === 0 && expanded.some(({ path }) => path.endsWith(".c"))
  if (pasted || (expanded.length > 0 && textual.length < unseen.length)) {
    const see = [...unseen, ...expanded].slice(0, 5).map(keyOf).join(", ")
    return yield* refuse(
      `${name} is used through a macro, which the server cannot change. See ${see}, and use apply_patch.`,
    )
  }

  const texts = new Map<string, string>()
  let unread = new Set(written.map(({ path }) => path))
  while (true) {
    // Each text is read before the server catches up, so a file that still has it later is the one that the server saw.
    for (const path of unread) texts.set(path, yield* readSource(path))
    const answers = yield* Effect.forEach(onePerRoot(job, [origin, ...written]), (at) =>
      withCapable(job, at.path, RENAME, (session) =>
        Effect.zipRight(
          session.loaded,
          session.ask<Lsp.WorkspaceEdit>(RENAME, at.path, { position: positionOf(at), newName }),
        ),
      ).pipe(
        Effect.catchTag("RequestRefused", ({ server, reason }) =>
          refuse(`${server} cannot rename ${name}: ${reason}.`),
        ),
        Effect.flatMap((answer) =>
          answer ? Effect.succeed(answer) : refuse(`the server cannot rename ${name} at ${keyOf(at)}. Use edit.`),
        ),
      ),
    )
    const { edits, moves } = yield* gather(answers)
    for (const place of textual) {
      const start = positionOf(place)
      const range = { start, end: { ...start, character: start.character + name.length } }
      edits.set(place.path, [...(edits.get(place.path) ?? []), { range, newText: newName }])
    }
    for (const path of [...edits.keys(), ...moves.flatMap(({ from, to }) => [from, to])]) yield* mustBeOwn(job, path)
    unread = new Set([...edits.keys()].filter((path) => !texts.has(path)))
    if (unread.size > 0) continue
    if (edits.size + moves.length === 0) return yield* refuse(`the server has no edits for ${name}. Use edit.`)

    const files = yield* Effect.forEach(edits, ([path, given]) => {
      const text = texts.get(path) ?? ""
      const edits = fitted(text, given, name, newName)
      return edits
        ? Effect.succeed({ path, text, edits })
        : refuse(`the server's edits do not fit ${path}. Call again.`)
    })
    const kept = untouched([...written, ...unseen], files)
    return { files, ...(yield* fileByFile(moves)), kept, textual }
  }
})
