/** Writes onto elements what their rules need to know of the page around them, since pieces are converted apart. */
import type { Node } from "@mixmark-io/domino"
import { shortenSamePage } from "../web/url.ts"
import { addCodeBlockFacts, CODE_SPANS, codeOf, isCodeBlock, isGutter, isNumberColumn } from "./code.ts"
import { ContentCheck } from "./content-check.ts"
import {
  append,
  attribute,
  childrenOf,
  closest,
  elementsOf,
  HEADINGS,
  HIDDEN,
  integerAttribute,
  isElement,
  isText,
  nameSet,
  oneLine,
} from "./dom.ts"
import { addFacts, type Facts, factsOf, isConverted } from "./facts.ts"
import { type Formula, formulaOf, holdsTex } from "./formula.ts"
import { prepareIcon, prepareLink, readSvg } from "./icons.ts"
import { checkDepth, checkSize } from "./limits.ts"
import { targetIndex } from "./marks.ts"
import { parseRefresh, type Refresh } from "./refresh.ts"
import { scriptOf } from "./sup-sub.ts"

/** An element of our own, for text that is written as it is. */
export const VERBATIM = "BEZALEL-VERBATIM"

const LISTS = nameSet("UL OL MENU")
const TABLES = nameSet("TABLE")
const NOSCRIPT = nameSet("NOSCRIPT")
const SPLITS_CODE = nameSet("A BR IMG PRE DIV P LI TABLE")
const LINKED = nameSet("A IMG IFRAME FRAME VIDEO AUDIO SOURCE EMBED")
const CONTAINERS = nameSet("HTML BODY MAIN SECTION ARTICLE NAV DIV P DL DT DD UL OL LI TR H2 H3 H4 BLOCKQUOTE")
const MARKED = [nameSet("B STRONG"), nameSet("S DEL STRIKE")]

/** In characters. It is parsed in one piece. */
const MAX_NOSCRIPT = 64 * 1024

const splitsCode = (node: Node): boolean =>
  SPLITS_CODE.has(node.nodeName) || isConverted(node) || childrenOf(node).some(splitsCode)

/** Markdown has no links, images or breaks in code, so the code goes inside and between them. */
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

const prepareCodeSpan = (span: Node): void => {
  if (splitsCode(span)) {
    addFacts(span, { isSplit: true })
    pushCodeDown(span)
  } else {
    span.textContent = codeOf(span)
  }
}

/** Such a list starts at the number of its items, so it must be read whole. */
export const countsDownToOne = (element: Node): boolean =>
  element.nodeName === "OL" && element.hasAttribute("reversed") && integerAttribute(element, "start") === undefined

const firstNumber = (list: Node): number =>
  countsDownToOne(list)
    ? elementsOf(list).filter(({ nodeName }) => nodeName === "LI").length
    : (integerAttribute(list, "start") ?? 1)

const numberItem = (item: Node): void => {
  const list = closest(item, LISTS)
  if (list?.nodeName !== "OL") return void addFacts(item, { bullet: "- " })
  const number = integerAttribute(item, "value") ?? factsOf(list).nextNumber ?? firstNumber(list)
  addFacts(list, { nextNumber: number + (list.hasAttribute("reversed") ? -1 : 1) })
  addFacts(item, { bullet: `${number}. ` })
}

/** Turndown would collapse and escape a text node. It still gets one, to place the spaces around it. */
const makeVerbatim = (beside: Node, text: string): Node => {
  const element = beside.ownerDocument.createElement(VERBATIM)
  addFacts(element, { verbatim: text.trim() })
  element.textContent = text
  return element
}

const showFormula = (element: Node, { text, display }: Formula): void => {
  element.textContent = ""
  if (!text) return
  const parent = display ? append(element, "p") : element
  parent.appendChild(makeVerbatim(element, text))
}

/** Markdown's escapes would change TeX. */
const keepTex = (element: Node): void => {
  for (const child of childrenOf(element).filter(isText)) {
    element.insertBefore(makeVerbatim(element, child.textContent), child)
    child.remove()
  }
}

const addTableFacts = (inside: Node, facts: Facts): void => {
  const table = closest(inside, TABLES)
  if (table) addFacts(table, facts)
}

const showCodeBlock = (block: Node, code: string): void => {
  const isNumbers = isGutter(block, code)
  addTableFacts(block, isNumbers ? { hasGutter: true } : { hasSections: true })
  const isPre = block.nodeName === "PRE" || block.nodeName === "XMP"
  if (!isPre) {
    block.textContent = ""
    addFacts(block, { isSplit: true })
  }
  const pre = isPre ? block : append(block, "pre")
  addFacts(pre, { language: factsOf(block).language, verbatim: isNumbers ? "" : code })
  if (isNumbers && targetIndex(code) >= 0) addFacts(pre, { isTarget: true })
  pre.textContent = "code"
}

/** In the head, the parser leaves a noscript's markup as text, as a browser that runs scripts does. */
const parseNoscript = (noscript: Node): void => {
  const markup = noscript.parentNode?.nodeName === "HEAD" ? noscript.textContent : ""
  if (!markup.includes("<") || markup.length > MAX_NOSCRIPT) return
  noscript.textContent = ""
  append(noscript, "div").innerHTML = markup
}

/**
 * Turndown joins all the text in each element to see whether it is blank, which our rules do not ask. It has no other
 * use for a block's text, so a fixed answer saves that work at each level: about a fifth of the time for nested prose.
 */
export const skipBlankTest = (element: Node): void => {
  if (CONTAINERS.has(element.nodeName)) Object.defineProperty(element, "textContent", { value: "block" })
}

/** A second pair of marks inside the first would end it. */
const repeatsMarks = (element: Node): boolean =>
  MARKED.some((kind) => kind.has(element.nodeName) && closest(element, kind))

/** Prepares the nodes of one page. It must get them in their order, while they are still in the page's tree. */
export class Preparer {
  readonly content: ContentCheck = new ContentCheck()
  /** The first that the page gives. */
  refresh: Refresh | undefined
  private readonly url: string
  private base: string | undefined
  private urlCharacters = 0

  constructor(url: string) {
    this.url = url
  }

  prepare(node: Node, depth: number): void {
    if (!isElement(node)) {
      if (this.content.hasLittleText && isText(node)) this.content.addText(node, node.textContent)
      return
    }
    checkDepth(depth)
    this.content.addElement(node)
    if (this.replaceContent(node)) return
    this.addContextFacts(node)
    for (let child = node.firstChild; child; child = child.nextSibling) this.prepare(child, depth + 1)
    if (node.nodeName === "A") prepareLink(node)
    else prepareIcon(node)
    skipBlankTest(node)
  }

  /** For elements that are not converted child by child. False for any other. */
  private replaceContent(element: Node): boolean {
    const name = element.nodeName
    const formula = formulaOf(element)
    if (formula) {
      this.content.addText(element, formula.text)
      showFormula(element, formula)
    } else if (isCodeBlock(element)) {
      addCodeBlockFacts(element)
      const code = codeOf(element)
      this.content.addText(element, code)
      showCodeBlock(element, code)
    } else if (name === "svg") {
      const words = oneLine(readSvg(element))
      element.textContent = words && ` ${words} `
      prepareIcon(element)
    } else if (HIDDEN.has(name) || (name === "DIV" && isNumberColumn(element))) {
      element.textContent = ""
    } else {
      return name === VERBATIM
    }
    return true
  }

  private addContextFacts(element: Node): void {
    const name = element.nodeName
    const script = scriptOf(element)
    if (LINKED.has(name)) {
      const url = this.absolute(element.getAttribute(name === "A" ? "href" : "src"))
      addFacts(element, { url: name === "A" ? shortenSamePage(url, this.url) : url })
    }
    if (name === "IFRAME") element.textContent = ""
    else if (name === "TABLE" || HEADINGS.has(name)) addTableFacts(element, { hasSections: true })
    else if (name === "LI") numberItem(element)
    else if (name === "BASE") this.base ??= this.absolute(element.getAttribute("href")) || undefined
    else if (name === "NOSCRIPT") parseNoscript(element)
    else if (name === "META") this.refresh ??= this.refreshOf(element)
    else if (repeatsMarks(element)) addFacts(element, { hasNoMarks: true })
    else if (script) addFacts(element, { script })
    else if (CODE_SPANS.has(name) && element.firstElementChild) prepareCodeSpan(element)
    else if (holdsTex(element)) {
      this.content.addText(element, element.textContent)
      keepTex(element)
    }
  }

  private refreshOf(meta: Node): Refresh | undefined {
    if (attribute(meta, "http-equiv").toLowerCase() !== "refresh") return undefined
    return parseRefresh(attribute(meta, "content"), this.base ?? this.url, closest(meta, NOSCRIPT) !== null)
  }

  /** Empty for what a reader cannot follow. */
  private absolute(href: string | null): string {
    const target = href === null ? null : URL.parse(href, this.base ?? this.url)
    if (!target || /^(?:data|javascript|blob|about):/.test(target.protocol)) return ""
    this.urlCharacters += target.href.length
    checkSize(this.urlCharacters)
    return target.href
  }
}
