/** Finds code blocks, and reads the code under a highlighter's markup: its lines, without their numbers. */
import type { Node } from "@mixmark-io/domino"
import { MARK, toLines } from "./code-lines.ts"
import {
  attribute,
  CELLS,
  childrenOf,
  classTest,
  closest,
  elementsOf,
  find,
  HIDDEN,
  isElement,
  isText,
  nameSet,
} from "./dom.ts"
import { addFacts, factsOf } from "./facts.ts"
import { formulaOf } from "./formula.ts"
import { withoutTargets } from "./marks.ts"
import { scriptOf, withSign } from "./sup-sub.ts"

export const CODE_SPANS = nameSet("CODE KBD SAMP TT")
const BLOCKS = nameSet("DIV P LI TR")
const TABLE_PARTS = nameSet("TABLE THEAD TBODY TFOOT TR")
const NUMBER_HOLDERS = nameSet("SPAN A DIV TD TH")

/** An element of our own, for marked code. Misnested tags can move it out of its block, and then it is one itself. */
export const CODE_PIECE = "BEZALEL-CODE"

const BLOCK_STYLE = /display:\s*(?:block|flex|grid|table-row|list-item)/i
const PREFORMATTED_STYLE = /white-space:\s*pre\s*(?:[;!]|$)/i
const GUTTER_CLASS =
  /(?:^|[\s_-])(?:ln|lnt|lnr|gutter|blob-num|lines?[-_]?(?:no|nr|num|number)s?|linenodiv)(?:$|[\s_-])/i
const CODE_CLASS = /(?:^|[\s_-])(?:code|codeblock|highlight|fragment|source|line-content|cm-content)(?:$|[\s_-])/i
const ONLY_NUMBERS = /^[\s\d]*(?:[.:|│]\s*)?$/

const hasLineClass = classTest("line code-line token-line highlight-line ec-line cm-line giallo-l react-code-text")
const hasGutterClass = (element: Node): boolean => GUTTER_CLASS.test(attribute(element, "class"))
const hasCodeClass = (element: Node): boolean => CODE_CLASS.test(attribute(element, "class"))
const isLine = (element: Node): boolean => hasLineClass(element) || element.hasAttribute("data-line")
const isBlock = (element: Node): boolean =>
  BLOCKS.has(element.nodeName) || BLOCK_STYLE.test(attribute(element, "style"))

/** A column of line numbers that stands beside a code block. */
export const isNumberColumn = classTest("line-numbers-wrapper react-line-numbers")

/** Such a row may show that its table is code, so it must be read whole. */
export const isNumberedRow = ({ nodeName, firstElementChild: cell }: Node): boolean =>
  nodeName === "TR" && !!cell && hasGutterClass(cell)

const holdsOnlyCode = ({ firstChild, lastChild }: Node): boolean =>
  firstChild === lastChild && (firstChild?.nodeName === "CODE" || firstChild?.nodeName === "PRE")

/** Its first row has a cell for the line's number, and then one for the code. A diff has two numbers. */
const isCodeTable = (table: Node): boolean => {
  const row = table.firstElementChild?.firstElementChild
  const second = row && isNumberedRow(row) ? row.firstElementChild?.nextElementSibling : undefined
  if (!row || !second) return false
  if (hasCodeClass(second) || hasGutterClass(second)) return true
  return !!row.nextElementSibling && !second.nextElementSibling && holdsOnlyCode(second)
}

/** A code element that was never closed holds blocks too, but starts with its own text. */
const startsWithLines = ({ firstElementChild: first }: Node): boolean => {
  if (!first?.nextElementSibling || first.previousSibling?.textContent.trim()) return false
  return [first, first.nextElementSibling].every(
    (line) => !!line && (line.nodeName === "DIV" || (line.nodeName === "SPAN" && (isLine(line) || isBlock(line)))),
  )
}

const looksLikeCodeBlock = (element: Node): boolean => {
  const name = element.nodeName
  if (name === "TABLE") return isCodeTable(element)
  const style = attribute(element, "style")
  const first = element.firstElementChild
  if (name === "CODE") return startsWithLines(element) || (BLOCK_STYLE.test(style) && /white-space:\s*pre/i.test(style))
  if (PREFORMATTED_STYLE.test(style) && /mono|courier|consolas/i.test(style)) return true
  return !!first && hasLineClass(first) && hasCodeClass(element)
}

export const isCodeBlock = (element: Node): boolean => {
  const name = element.nodeName
  if (name === "PRE" || name === "XMP" || name === CODE_PIECE) return true
  if (name !== "DIV" && name !== "CODE" && name !== "TABLE") return false
  return factsOf(element).language !== undefined || looksLikeCodeBlock(element)
}

const languageOf = (node: Node | null | undefined): string | undefined => {
  if (!node || !isElement(node)) return undefined
  const inClass = /(?:^|\s)(?:lang(?:uage)?-|highlight-(?:source-)?|brush:\s?)([\w+#-]{1,30})/.exec(
    attribute(node, "class"),
  )
  return inClass?.[1] ?? /^[\w+#-]{1,30}$/.exec(attribute(node, "data-language") || attribute(node, "data-lang"))?.[0]
}

/** Writes onto a code block what its children tell, before they are replaced. */
export const addCodeBlockFacts = (block: Node): void => {
  const isCode = ({ nodeName }: Node): boolean => nodeName === "CODE"
  const code = block.nodeName === "TABLE" ? find(block, isCode) : childrenOf(block).find(isCode)
  const wrapper = block.parentNode
  const around = [block, wrapper, wrapper?.parentNode]
  const language = languageOf(code) || factsOf(block).language || around.map(languageOf).find(Boolean)
  addFacts(block, { language: language ?? "" })
  if (code) addFacts(block, { hasCodeElement: true })
}

/** The marked number, if the element shows only a line's number. */
const lineNumberOf = (element: Node, code: string): string | undefined => {
  // For speed: nearly every token ends here.
  if (!/^\s*(?:[\d\0]|$)/.test(code)) return undefined
  const name = element.nodeName
  if (!NUMBER_HOLDERS.has(name) || isLine(element)) return undefined
  const style = attribute(element, "style")
  const cannotBeCopied = /user-select:\s*none/i.test(style) || attribute(element, "aria-hidden") === "true"
  const isSure =
    hasGutterClass(element) || element.hasAttribute("data-nosnippet") || (cannotBeCopied && /\d/.test(code))
  const isFirstCell = CELLS.has(name) && !element.previousElementSibling && !!element.nextElementSibling
  const isPossible = isFirstCell || attribute(element, "href").startsWith("#") || /padding|margin/.test(style)
  if (!isSure && !(isPossible && /\d/.test(code))) return undefined
  const number = code.replace(/\0./g, "")
  return ONLY_NUMBERS.test(number) ? (isSure ? MARK.number : MARK.possibleNumber) + number + MARK.text : undefined
}

/** GitHub draws the + or - of a diff's line from an attribute. */
const diffSignOf = (cell: Node): string => {
  const signed = [cell, ...elementsOf(cell)].find((element) => element.hasAttribute("data-code-marker"))
  return signed ? attribute(signed, "data-code-marker") : ""
}

/** The text of a part of a code block, with marks for its lines and their numbers. */
const markedCodeOf = (node: Node): string => {
  if (isText(node)) return node.textContent
  if (!isElement(node)) return ""
  const name = node.nodeName
  if (name === "BR") return "\n"
  // Text that was converted before the block showed itself to be code.
  if (name === "WBR") return factsOf(node).converted ?? ""
  const formula = formulaOf(node)
  if (formula) return formula.text
  if (HIDDEN.has(name) || name === "svg" || name === "BUTTON") return ""
  const code = (factsOf(node).isTarget ? MARK.target : "") + markedCodeIn(node)
  const script = scriptOf(node)
  if (script) return withSign(script, code)
  const number = lineNumberOf(node, code)
  if (number) return code.includes(MARK.target) ? MARK.target + number : number
  if (CELLS.has(name)) return MARK.cell + diffSignOf(node) + code
  if (!isBlock(node)) return isLine(node) ? MARK.lineStart + code + MARK.lineEnd : code
  const isDecoration = code === "" && node.hasAttribute("class") && !isLine(node) && name === "DIV"
  return isDecoration ? "" : MARK.blockStart + code + MARK.blockEnd
}

/** The same for children of `parent`. Between a table's rows and cells there is only the source's indentation. */
export const markedCodeIn = (parent: Node, children: ReadonlyArray<Node> = childrenOf(parent)): string => {
  let code = ""
  for (const child of TABLE_PARTS.has(parent.nodeName) ? children.filter(isElement) : children)
    code += markedCodeOf(child)
  return code
}

/** Highlighters indent with no-break spaces, which no compiler takes. */
export const codeOf = (element: Node): string => toLines(markedCodeIn(element)).replaceAll("\u00a0", " ")

/** Whether a block that holds `code` is only the line numbers of the block beside it. */
export const isGutter = (block: Node, code: string): boolean => {
  if (!ONLY_NUMBERS.test(withoutTargets(code))) return false
  // Prism has such a class on the block of code itself, but always with a code element inside.
  if (hasGutterClass(block) && !factsOf(block).hasCodeElement) return true
  const cell = closest(block, CELLS)
  return !!cell && (hasGutterClass(cell) || (!!block.parentNode && hasGutterClass(block.parentNode)))
}
