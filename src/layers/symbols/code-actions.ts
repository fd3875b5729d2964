/** A server's fixes and refactorings for a place or a file: their list, and the plan of one. Changes nothing. */
import { isDeepStrictEqual } from "node:util"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Lsp from "vscode-languageserver-protocol"
import { withWarnings } from "../../domain/coverage/coverage.ts"
import {
  ambiguity,
  isRunnable,
  listOf,
  matchingOffers,
  type Offer,
  offersOf,
} from "../../domain/symbols/code-action.ts"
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
/** Actions of one title whose edits are compared. */
const MAX_COMPARED = 10

type Edits = Either.Either<ReadonlyArray<Lsp.WorkspaceEdit>, string>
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

interface Offered {
  readonly offers: ReadonlyArray<Offer>
  /** A note, if not all fixes were asked for. */
  readonly cut: ReadonlyArray<string>
  /** Asks for an action again. A server may resolve only those of its latest answer. */
  readonly refresh: (action: Lsp.CodeAction) => Effect.Effect<Lsp.CodeAction | undefined, SessionError>
}

/** `only` gives the kinds for the range as a whole. */
const offeredAt = (
  session: Session,
  path: string,
  range: Lsp.Range,
  only: Array<string> | undefined,
): Effect.Effect<Offered, SessionError> =>
  Effect.gen(function* () {
    // A file that cannot be checked may still have actions, such as one that adds it to the build.
    const all = yield* Effect.catchTag(session.rawDiagnostics(path), "RequestRefused", () => Effect.succeed([]))
    const diagnostics = all.filter((item) => touches(item.range, range))
    yield* session.whenLoaded()
    const again = new Map<Lsp.CodeAction, ReturnType<Offered["refresh"]>>()
    const remember = (ask: Effect.Effect<Actions, SessionError>): Effect.Effect<Actions, SessionError> =>
      Effect.tap(ask, (actions) => {
        for (const [index, action] of actions.entries())
          again.set(
            action,
            Effect.map(ask, (fresh) => fresh[index]),
          )
      })

    // A server may make its fix for the range that it is asked about, so that must be the problem's own.
    const fixes: Array<Lsp.CodeAction> = []
    for (const item of diagnostics.slice(0, MAX_PROBLEMS)) {
      const ask = actionsAt(session, path, item.range, { diagnostics: [item], only: [QUICK_FIX] })
      fixes.push(
        ...(yield* remember(
          Effect.map(
            ask,
            Arr.map((fix) => ({ ...fix, diagnostics: [item] })),
          ),
        )),
      )
    }
    const titles = new Set(fixes.map(({ title }) => title))
    const others = yield* remember(actionsAt(session, path, range, { diagnostics, ...(only && { only }) }))
    return {
      offers: offersOf([
        ...others.filter(({ kind }) => kind?.startsWith("source")),
        ...fixes,
        ...others.filter(({ title }) => !titles.has(title)),
      ]),
      cut:
        diagnostics.length > MAX_PROBLEMS ? [`fixes of only ${MAX_PROBLEMS} problems were asked for. Pass line.`] : [],
      refresh: (action) => again.get(action) ?? Effect.succeed(undefined),
    }
  })

const withOffers = <A>(
  request: LspRequest,
  selection: SelectedCode,
  work: (session: Session, offered: Offered) => Effect.Effect<A, SessionError>,
): Planning<A> =>
  Effect.gen(function* () {
    const { path } = request
    const range = yield* Either.mapLeft(selectedRange(yield* request.read(path), selection), refuse)
    const only = selection.line === undefined && selection.text === undefined ? FILE_KINDS : undefined
    return yield* withServerFor(request, path, CODE_ACTION, (session) =>
      Effect.flatMap(offeredAt(session, path, range, only), (offered) => work(session, offered)),
    )
  })

export const codeActions = (request: LspRequest, selection: SelectedCode): Planning<CodeActions> =>
  withOffers(request, selection, (session, { offers, cut }) => {
    const [withheld, runnable] = Arr.partition(offers, ({ action }) => isRunnable(action, session.traits))
    return Effect.succeed({
      found: listOf(runnable),
      withheld: withheld.length,
      coverage: withWarnings([...cut, ...session.warnings()]),
    })
  })

/** The edits, or why there are none. A command is run only if it does nothing but send an edit. */
const editsOf = (session: Session, { refresh }: Offered, listed: Lsp.CodeAction): Effect.Effect<Edits, SessionError> =>
  Effect.gen(function* () {
    const { traits } = session
    const resolves = !listed.edit && listed.data !== undefined && session.supports(RESOLVE)
    const fresh = resolves ? yield* refresh(listed) : listed
    if (fresh?.title !== listed.title) return Either.left("the server's actions changed meanwhile. Call again.")
    const action = (resolves && (yield* session.askProject<Lsp.CodeAction>(RESOLVE, fresh))) || fresh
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
    const answer = withOffers(request, selection, (session, offered) =>
      Effect.gen(function* () {
        const matches = matchingOffers(offered.offers, wanted, session.traits)
        if (Either.isLeft(matches)) return Either.left(matches.left)
        const offers = matches.right
        title = offers[0].title
        warnings = session.warnings()
        const isAmbiguous: Edits = Either.left(ambiguity(offers))
        if (offers.length > MAX_COMPARED || offers.some((offer) => offer.title !== title)) return isAmbiguous
        // One import is offered for each use of the name. Only the edits show that those are the same.
        const [first = isAmbiguous, ...others] = yield* Effect.forEach(offers, ({ action }) =>
          editsOf(session, offered, action),
        )
        return others.every((other) => isDeepStrictEqual(other, first)) ? first : isAmbiguous
      }),
    )
    const ask = Effect.flatMap(answer, Either.mapLeft(refuse))
    const plan = yield* planFreeEdits(request, { expected: [request.path], ask })
    return { ...plan, title, coverage: withWarnings(warnings) }
  })
