/** The code actions that a server offers: their titles, which of them may be run, and which one a caller means. */
import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import type * as Lsp from "vscode-languageserver-protocol"
import { excerpt } from "../text/clip.ts"

const TITLE_CHARS = 200
const LISTED_OFFERS = 20

interface Commands {
  readonly editCommands: ReadonlyArray<string>
  readonly optionalCommands: ReadonlyArray<string>
}

export interface Offer {
  readonly title: string
  /** The title, with a number if other actions have it too. */
  readonly label: string
  readonly kind: string
  readonly line: number | undefined
  readonly action: Lsp.CodeAction
}

/** Whether all that the action does is an edit, which we can make whole or not at all. */
export const isRunnable = ({ command, edit }: Lsp.CodeAction, { editCommands, optionalCommands }: Commands): boolean =>
  !command || optionalCommands.includes(command.command) || (!edit && editCommands.includes(command.command))

/** An action that is offered for several problems is kept once. Different actions with one title are numbered. */
export const offersOf = (actions: ReadonlyArray<Lsp.CodeAction>): ReadonlyArray<Offer> => {
  const byTitle = new Map<string, Map<string, Lsp.CodeAction>>()
  for (const action of actions) {
    const title = excerpt(action.title, TITLE_CHARS)
    const effect = JSON.stringify(action.edit ?? [action.data, action.command])
    const alike = byTitle.get(title) ?? new Map<string, Lsp.CodeAction>()
    if (!alike.has(effect)) byTitle.set(title, alike.set(effect, action))
  }
  return [...byTitle].flatMap(([title, alike]) =>
    [...alike.values()].map((action, index) => {
      const start = action.diagnostics?.[0]?.range.start
      return {
        title,
        label: alike.size > 1 ? `${title} #${index + 1}` : title,
        kind: action.kind ?? "",
        line: start && start.line + 1,
        action,
      }
    }),
  )
}

export interface Listed {
  readonly title: string
  readonly kind: string
  /** Of the problems that it fixes. */
  readonly lines: ReadonlyArray<number>
}

/** Each title once. */
export const listOf = (offers: ReadonlyArray<Offer>): ReadonlyArray<Listed> => {
  const byTitle = new Map<string, Listed>()
  for (const { title, kind, line } of offers) {
    const known = byTitle.get(title) ?? { title, kind, lines: [] }
    byTitle.set(title, { ...known, lines: Arr.union(known.lines, line ? [line] : []) })
  }
  return [...byTitle.values()]
}

export const listedRow = ({ title, kind, lines }: Listed): string => {
  const about = [kind, lines.length > 0 && `line ${lines.join(", ")}`].filter(Boolean).join(", ")
  return about ? `${title} [${about}]` : title
}

const choose = (problem: string, choices: ReadonlyArray<Listed>): string => {
  const rows = choices.slice(0, LISTED_OFFERS).map((choice) => `\n${listedRow(choice)}`)
  const more = choices.length > rows.length ? `\n[${choices.length - rows.length} more]` : ""
  return `${problem}. Give one of these as action:${rows.join("")}${more}`
}

export const ambiguity = (offers: ReadonlyArray<Offer>): string =>
  choose("several actions fit", listOf(offers.map((offer) => ({ ...offer, title: offer.label }))))

/** The offers with this title in any case, or else of this kind. The left side says that there are none, and what there is. */
export const matchingOffers = (
  offers: ReadonlyArray<Offer>,
  wanted: string,
  commands: Commands,
): Either.Either<Arr.NonEmptyArray<Offer>, string> => {
  const runnable = offers.filter(({ action }) => isRunnable(action, commands))
  const candidates = [
    offers.filter(({ title, label }) => title === wanted || label === wanted),
    offers.filter(({ title }) => title.toLowerCase() === wanted.toLowerCase()),
    runnable.filter(({ kind }) => `${kind}.`.startsWith(`${wanted}.`)),
  ]
  const matches = candidates.find(Arr.isNonEmptyArray)
  if (matches) return Either.right(matches)
  const problem = `the server does not offer "${excerpt(wanted, TITLE_CHARS)}" there`
  return Either.left(runnable.length > 0 ? choose(problem, listOf(runnable)) : `${problem}, nor any other action.`)
}
