/** The lines in brackets that follow a page's text. */
import type { Budget } from "../../domain/budget/budget.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { describeUrl, isSamePage, isWebUrl, withoutCredentials } from "../../domain/web/url.ts"
import { MAX_PAGE_BYTES, type WebPage } from "../../services/web.ts"

export const PARTIAL_NOTE: string = `[Input truncated: only the first ${MAX_PAGE_BYTES / 2 ** 20} MiB were read. Use download for all of it.]`

export const NO_TEXT_NOTE =
  '[The response has no text. If it is a page that scripts fill in, format "html" shows its source.]'

const SCRIPTS_NOTE =
  '[This page looks like a shell that scripts fill in. JavaScript is not run, so its content is missing. Format "html" shows its source.]'

const CHANGED_NOTE = "[The page has changed since its earlier parts were read. Read it again from offset 0.]"

/** The shares of a result that one address and all notes may take, so that there is always room for text. */
const SHARE = { address: 1 / 4, notes: 2 / 3 } as const

export const wasRedirected = (asked: URL, reached: URL): boolean =>
  !isSamePage(withoutCredentials(asked).href, reached.href)

const refreshNote = ({ url, seconds }: NonNullable<WebPage["refresh"]>): string => {
  const target = new URL(url)
  const shown = isWebUrl(target) ? describeUrl(target) : `a ${excerpt(target.protocol, 20)} address`
  return `[Not followed: a refresh to ${shown} after ${seconds} s.]`
}

/** Starts with an empty line, or is empty. */
export const pageNotes = (page: WebPage, asked: URL, hasChanged: boolean, budget: Budget): string => {
  const notes: Array<string> = []
  if (wasRedirected(asked, page.url)) {
    notes.push(`[Redirected to ${excerpt(page.url.href, budget.share(SHARE.address).chars)}]`)
  }
  if (page.refresh) notes.push(refreshNote(page.refresh))
  if (page.needsScripts) notes.push(SCRIPTS_NOTE)
  if (hasChanged) notes.push(CHANGED_NOTE)
  if (page.partial) notes.push(PARTIAL_NOTE)
  return notes.length > 0 ? budget.share(SHARE.notes).head(`\n\n${notes.join("\n")}`) : ""
}
