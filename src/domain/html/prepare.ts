/** Writes onto elements what their rules need to know of the page around them, since pieces are converted apart. */
import type { Node } from "@mixmark-io/domino"
import { checkDepth, checkSize } from "./limits.ts"

const names = (list: string): ReadonlySet<string> => new Set(list.split(" "))

/** The attribute that holds the text of a piece that is already converted. */
export const CONVERTED = "data-bezalel-converted"
export const UNSEEN = names("SCRIPT STYLE TEMPLATE svg NOEMBED NOFRAMES DATALIST")
export const CODE = names("CODE KBD SAMP TT")
const LISTS = names("UL OL MENU")
const TABLES = names("TABLE")
const SECTIONS = names("H1 H2 H3 H4 H5 H6 PRE")
const CODE_LINES = names("DIV P LI TR")
const SPLITS_CODE = names("A BR PRE DIV P LI TABLE")
const LINKED = names("A IMG IFRAME FRAME VIDEO AUDIO SOURCE EMBED")
/** Highlighters put each line in a block of its own, with or without a newline. Page text never holds a NUL. */
const SOFT_BREAK = "\0"

/** Not `childNodes`: once domino has made that array, each removal from it takes linear time. */
const childrenOf = (node: Node): Array<Node> => {
  const children: Array<Node> = []
  for (let child = node.firstChild; child; child = child.nextSibling) children.push(child)
  return children
}

const closest = ({ parentNode: parent }: Node, wanted: ReadonlySet<string>): Node | null =>
  !parent || wanted.has(parent.nodeName) ? parent : closest(parent, wanted)

export const integer = (node: Node, name: string): number | undefined => {
  const value = Number.parseInt(node.getAttribute(name) ?? "", 10)
  return Number.isSafeInteger(value) ? value : undefined
}

const languageOf = (node: Node | null | undefined): string | undefined =>
  node?.nodeType === 1
    ? (/(?:^|\s)(?:lang(?:uage)?-|highlight-(?:source-)?|brush:\s?)([\w+#-]{1,30})/.exec(
        node.getAttribute("class") ?? "",
      )?.[1] ?? /^[\w+#-]{1,30}$/.exec(node.getAttribute("data-language") ?? node.getAttribute("data-lang") ?? "")?.[0])
    : undefined

export const noteLanguage = (pre: Node): void => {
  const code = childrenOf(pre).find((child) => child.nodeName === "CODE")
  const language = [code, pre, pre.parentNode, pre.parentNode?.parentNode].map(languageOf).find(Boolean)
  pre.setAttribute("data-language", language ?? "")
}

/** The text under a highlighter's markup. */
export const codeOf = (node: Node): string => {
  if (node.nodeType === 3) return node.textContent
  if (node.nodeName === "BR") return "\n"
  const code = UNSEEN.has(node.nodeName) ? "" : childrenOf(node).map(codeOf).join("")
  return CODE_LINES.has(node.nodeName) ? SOFT_BREAK + code + SOFT_BREAK : code
}

const splitsCode = (node: Node): boolean =>
  SPLITS_CODE.has(node.nodeName) ||
  (node.nodeType === 1 && node.hasAttribute(CONVERTED)) ||
  childrenOf(node).some(splitsCode)

/** Markdown has no links or breaks in code, so the code goes inside and between them. */
const pushCodeDown = (parent: Node): void => {
  let run: Node | undefined
  for (const child of childrenOf(parent)) {
    if (splitsCode(child)) {
      run = undefined
      if (child.nodeName !== "PRE" && child.nodeName !== "TABLE") pushCodeDown(child)
    } else {
      run ??= parent.insertBefore(parent.ownerDocument.createElement("code"), child)
      run.appendChild(child)
    }
  }
}

const numberItem = (item: Node): void => {
  const list = closest(item, LISTS)
  if (list?.nodeName !== "OL") return void item.setAttribute("data-bullet", "- ")
  const start = integer(list, "start")
  const number = integer(item, "value") ?? integer(list, "data-next") ?? start ?? 1
  list.setAttribute("data-next", `${number + (start !== undefined && list.hasAttribute("reversed") ? -1 : 1)}`)
  item.setAttribute("data-bullet", `${number}. `)
}

/** To be called on the nodes of one page, in their order, while they are still in its tree. */
export const makePrepare = (url: string): ((node: Node, depth: number) => void) => {
  let base: string | undefined
  let linked = 0

  /** Empty for what a reader cannot follow. */
  const absolute = (href: string | null): string => {
    const target = href === null ? null : URL.parse(href, base ?? url)
    if (!target || /^(?:data|javascript|blob|about):/.test(target.protocol)) return ""
    linked += target.href.length
    checkSize(linked)
    return target.href
  }

  const prepare = (node: Node, depth: number): void => {
    if (node.nodeType !== 1) return
    checkDepth(depth)
    const name = node.nodeName
    if (SECTIONS.has(name)) closest(node, TABLES)?.setAttribute("data-sections", "")
    if (LINKED.has(name)) node.setAttribute("data-url", absolute(node.getAttribute(name === "A" ? "href" : "src")))
    if (UNSEEN.has(name) || name === "IFRAME") node.textContent = ""
    else if (name === "TABLE") closest(node, TABLES)?.setAttribute("data-layout", "")
    else if (name === "LI") numberItem(node)
    else if (name === "BASE") base ??= absolute(node.getAttribute("href")) || undefined
    else if (name === "PRE" || name === "XMP") {
      noteLanguage(node)
      node.setAttribute("data-code", codeOf(node).replace(/\n?\0+(?:\n\0*)?/g, "\n"))
      node.textContent = "code"
    } else if (CODE.has(name) && node.firstElementChild && splitsCode(node)) {
      node.setAttribute("data-split", "")
      pushCodeDown(node)
    }
    for (let child = node.firstChild; child; child = child.nextSibling) prepare(child, depth + 1)
  }
  return prepare
}
