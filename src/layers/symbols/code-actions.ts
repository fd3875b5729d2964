/** A server's fixes and refactorings for a place or a file: their list, and the plan of one. Changes nothing. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Lsp from "vscode-languageserver-protocol"
import { withWarnings } from "../../domain/coverage/coverage.ts"
import { isRunnable, offersOf, pickOffer } from "../../domain/symbols/code-action.ts"
import { touches } from "../../domain/symbols/ranges.ts"
import { selectedRange } from "../../domain/symbols/selection.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { SessionError } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import type { CodeActions, CoveredPlan, SelectedCode } from "../../services/symbols.ts"
import { type Planning, planFreeEdits } from "./plan.ts"
import { withServerFor } from "./requests.ts"
import { refuse } from "./workspace-edit.ts"

const CODE_ACTION = "textDocument/codeAction"
const RESOLVE = "codeAction/resolve"
const INVOKED = 1
const QUICK_FIX = "quickfix"
/** A refactoring needs a place. Some servers give the actions on a whole file only when they are asked for by kind. */
const FILE_KINDS = [QUICK_FIX, "source"]

/** Problems whose fixes are asked for one by one. */
const MAX_PROBLEMS = 50

type Actions = ReadonlyArray<Lsp.CodeAction>

const actionsAt = (
  session: Session,
  path: string,
  range: Lsp.Range,
  context: Lsp.CodeActionContext,
): Effect.Effect<Actions, SessionError> =>
  Effect.gen(function* () {
    const params = { range, context: { ...context, triggerKind: INVOKED } }
    const answer = yield* session.ask<Array<Lsp.CodeAction | Lsp.Command>>(CODE_ACTION, path, params)
    const actions = (answer ?? []).map((item) =>
      typeof item.command === "string" ? { title: item.title, command: item as Lsp.Command } : (item as Lsp.CodeAction),
    )
    return actions.filter(({ disabled }) => !disabled)
  })

/** Does the work with the server's actions for the selection, and a note if not all were asked for. */
const withActions = <A>(
  request: LspRequest,
  selection: SelectedCode,
  work: (session: Session, actions: Actions, cut: ReadonlyArray<string>) => Effect.Effect<A, SessionError>,
): Planning<A> =>
  Effect.gen(function* () {
    const { path } = request
    const range = yield* Either.mapLeft(selectedRange(yield* request.read(path), selection), refuse)
    const isWholeFile = selection.line === undefined && selection.text === undefined
    return yield* withServerFor(request, path, CODE_ACTION, (session) =>
      Effect.gen(function* () {
        // A file that cannot be checked may still have actions, such as one that adds it to the build.
        const all = yield* Effect.catchTag(session.rawDiagnostics(path), "RequestRefused", () => Effect.succeed([]))
        const diagnostics = all.filter((item) => touches(item.range, range))
        yield* session.whenLoaded()
        // A server may make its fix for the range that it is asked about, so that must be the problem's own.
        const fixes: Array<Lsp.CodeAction> = []
        for (const item of diagnostics.slice(0, MAX_PROBLEMS)) {
          const found = yield* actionsAt(session, path, item.range, { diagnostics: [item], only: [QUICK_FIX] })
          fixes.push(...found.map((fix) => ({ ...fix, diagnostics: [item] })))
        }
        const titles = new Set(fixes.map(({ title }) => title))
        const others = yield* actionsAt(session, path, range, { diagnostics, ...(isWholeFile && { only: FILE_KINDS }) })
        const actions = [
          ...fixes,
          ...others.filter(({ title, kind }) => !titles.has(title) || kind?.startsWith("source")),
        ]
        const cut =
          diagnostics.length > MAX_PROBLEMS ? [`fixes of only ${MAX_PROBLEMS} problems were asked for. Pass line.`] : []
        return yield* work(session, actions, cut)
      }),
    )
  })

export const codeActions = (request: LspRequest, selection: SelectedCode): Planning<CodeActions> =>
  withActions(request, selection, (session, actions, cut) => {
    const [withheld, runnable] = Arr.partition(offersOf(actions), ({ action }) => isRunnable(action, session.traits))
    return Effect.succeed({
      found: runnable,
      withheld: withheld.length,
      coverage: withWarnings([...cut, ...session.warnings()]),
    })
  })

/** The edits, or why there are none. A command is run only if it does nothing but send an edit. */
const editsOf = (
  session: Session,
  offered: Lsp.CodeAction,
): Effect.Effect<Either.Either<ReadonlyArray<Lsp.WorkspaceEdit>, string>, SessionError> =>
  Effect.gen(function* () {
    const { traits } = session
    const resolves = !offered.edit && offered.data !== undefined && session.supports(RESOLVE)
    const action = (resolves && (yield* session.askProject<Lsp.CodeAction>(RESOLVE, offered))) || offered
    const { title, edit, command } = action
    if (!isRunnable(action, traits)) {
      return Either.left(
        `"${title}" runs the command ${command?.command}, whose effect could not be taken back. Use edit or bash.`,
      )
    }
    if (edit) return Either.right([edit])
    const edits = command && traits.editCommands.includes(command.command) ? yield* session.editsOfCommand(command) : []
    // A second edit would count on the first having been made.
    return edits.length > 1
      ? Either.left(`"${title}" takes several steps, which cannot be made as one. Use edit.`)
      : Either.right(edits)
  })

export const planCodeAction = (
  request: LspRequest,
  selection: SelectedCode,
  wanted: string,
): Planning<CoveredPlan & { readonly title: string }> =>
  Effect.gen(function* () {
    let title = wanted
    let warnings: ReadonlyArray<string> = []
    const answer = withActions(request, selection, (session, actions) => {
      const offer = pickOffer(offersOf(actions), wanted, session.traits)
      if (Either.isLeft(offer)) return Effect.succeed(Either.left(offer.left))
      title = offer.right.title
      warnings = session.warnings()
      return editsOf(session, offer.right.action)
    })
    const ask = Effect.flatMap(answer, Either.mapLeft(refuse))
    const plan = yield* planFreeEdits(request, { expected: [request.path], ask })
    return { ...plan, title, coverage: withWarnings(warnings) }
  })
