/** What a page says about its own parts, by their tags, roles and usual class names. */
import type { Node } from "@mixmark-io/domino"
import { attribute, byName, nameSet } from "./dom.ts"

export type Landmark =
  | "main"
  | "article"
  | "navigation"
  /** The site's header or footer, by its role. */
  | "banner"
  /** A header or footer, which may belong to the site or to the text. */
  | "edge"
  | "dialog"
  | "aside"
  /** Only its class or id calls it a menu, a sidebar or the like. */
  | "menu"
  /** A table of contents. */
  | "contents"
  /** A footnote or an admonition. */
  | "note"
  /** Leads to the next page of the same text. */
  | "pager"

const BY_ROLE = byName<Landmark>({
  main: "main",
  article: "article",
  "navigation search menubar": "navigation",
  "banner contentinfo": "banner",
  "dialog alertdialog": "dialog",
  complementary: "aside",
  "note alert doc-footnote doc-endnote doc-endnotes doc-bibliography doc-notice doc-tip": "note",
  "doc-toc": "contents",
  "doc-pagelist": "pager",
})

const BY_TAG = byName<Landmark>({
  MAIN: "main",
  ARTICLE: "article",
  "NAV SEARCH": "navigation",
  "HEADER FOOTER": "edge",
  DIALOG: "dialog",
  ASIDE: "aside",
})

/** Only on these does a class say what a part is. */
const NAMED = nameSet("DIV SECTION DETAILS UL OL P")

/** Tests for a word of a class or id, such as `nav` in `site-nav`. */
const anyWord = (list: string): RegExp => new RegExp(`(?:^|[\\s_-])(?:${list.replaceAll(" ", "|")})(?:$|[\\s_-])`, "i")

const NOTE = anyWord("(?:foot|end|side)?notes? admonition callout warning caution deprecated seealso references")
const PAGER = anyWord("pagination pager")
const MENU = anyWord(
  "(?:top|site|main|sub)?(?:nav|navbar|navigation|menu) sidebar breadcrumbs? header footer masthead share sharing social",
)
const CONTENTS = anyWord("toc table-of-contents")
const NEXT = anyWord("next")

export const landmarkOf = (element: Node): Landmark | undefined => {
  const name = element.nodeName
  if (name === "A") return NEXT.test(attribute(element, "rel")) ? "pager" : undefined
  const marked = BY_ROLE.get(attribute(element, "role")) ?? BY_TAG.get(name)
  if (marked === "main") return element.hasAttribute("hidden") ? undefined : marked
  if (!marked && !NAMED.has(name)) return undefined
  const names = `${attribute(element, "class")} ${attribute(element, "id")}`
  if (PAGER.test(names)) return "pager"
  if (marked !== "navigation" && NOTE.test(names)) return "note"
  if (marked) return marked
  if (CONTENTS.test(names)) return "contents"
  return name !== "P" && MENU.test(names) ? "menu" : undefined
}
