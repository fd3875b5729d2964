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
        title: alike.size > 1 ? `${title} #${index + 1}` : title,
        kind: action.kind ?? "",
        line: start && start.line + 1,
        action,
      }
    }),
  )
}

export const offerRow = ({ title, kind, line }: Omit<Offer, "action">): string => {
  const about = [kind, line && `line ${line}`].filter(Boolean).join(", ")
  return about ? `${title} [${about}]` : title
}

/** By its title in any case, or else by its kind. The left side says why none was picked, and what there is. */
export const pickOffer = (
  offers: ReadonlyArray<Offer>,
  wanted: string,
  commands: Commands,
): Either.Either<Offer, string> => {
  const runnable = offers.filter(({ action }) => isRunnable(action, commands))
  const candidates = [
    offers.filter(({ title }) => title === wanted),
    offers.filter(({ title }) => title.toLowerCase() === wanted.toLowerCase()),
    runnable.filter(({ kind }) => `${kind}.`.startsWith(`${wanted}.`)),
  ]
  const matches = candidates.find(Arr.isNonEmptyArray)
  if (matches?.length === 1) return Either.right(matches[0])
  const name = `"${excerpt(wanted, TITLE_CHARS)}"`
  const choices = matches ?? runnable
  if (choices.length === 0) return Either.left(`the server offers no action there, and so not ${name}.`)
  const rows = choices.slice(0, LISTED_OFFERS).map((offer) => `\n${offerRow(offer)}`)
  const more = choices.length > rows.length ? "\n[Leave out action for the whole list]" : ""
  return Either.left(
    `${matches ? "several actions are" : "no action there is"} ${name}. Give one of these titles:${rows.join("")}${more}`,
  )
}
