/**
 * HTML as Markdown or plain text, by turndown. A whole tree takes up to 100 times the size of its page, so parsing
 * pauses now and then, and the elements that have ended are replaced by their converted text.
 */
import { createIncrementalHTMLParser, type Node } from "@mixmark-io/domino"
import { checkDepth } from "./limits.ts"
import { CODE, CONVERTED, codeOf, makePrepare, noteLanguage, UNSEEN } from "./prepare.ts"
import { replaceEach } from "./replace.ts"
import { makeRender } from "./rules.ts"

const STEPS_PER_PIECE = 4096
/** A code span stays whole, unless so many nodes show that it wraps a page: then they count as ordinary text. */
const MAX_CODE_SPAN_NODES = 200

/** The last child may still grow, and so may the one before a table, where the table's stray content goes. */
const openChildren = ({ lastChild }: Node): Array<Node> => {
  const last = lastChild?.nodeType === 1 ? lastChild : lastChild?.previousElementSibling
  return [last?.nodeName === "TABLE" ? last.previousElementSibling : null, last].filter((node) => !!node)
}

/** The siblings before `open` that are not yet converted, from element to element: space around them needs context. */
const endedBefore = (open: Node): Array<Node> => {
  const last = open.previousElementSibling
  let first: Node | null = null
  for (let node = last; node && !node.hasAttribute(CONVERTED); node = node.previousElementSibling) first = node
  const ended: Array<Node> = []
  for (let node = first; node && ended.at(-1) !== last; node = node.nextSibling) ended.push(node)
  return ended
}

/** Links are resolved against `url`. Throws a RangeError for a page beyond the limits. */
export const convertHtml = (
  html: string,
  url: string,
  format: "markdown" | "text",
  stepsPerPiece: number = STEPS_PER_PIECE,
): string => {
  const prepare = makePrepare(url)
  const render = makeRender(format === "markdown")

  /** Turndown keeps the spaces around a void element, except around a block such as hr. */
  const standIn = (beside: Node, name: "wbr" | "hr", text = ""): Node => {
    const node = beside.ownerDocument.createElement(name)
    node.setAttribute(CONVERTED, text)
    return node
  }

  const convert = (nodes: ReadonlyArray<Node>, beside: Node, depth: number): string => {
    for (const node of nodes) prepare(node, depth)
    const piece = beside.ownerDocument.createElement("div")
    for (const node of [standIn(beside, "wbr"), ...nodes, standIn(beside, "wbr")]) piece.appendChild(node)
    return render(piece)
  }

  const shrink = (parent: Node, depth: number, within?: "pre" | "code" | "unseen"): void => {
    checkDepth(depth)
    const open = openChildren(parent)
    const ended = open[0] ? endedBefore(open[0]) : []
    const next = within === "code" && ended.length <= MAX_CODE_SPAN_NODES ? null : ended.at(-1)?.nextSibling
    if (next && within && within !== "code") {
      const code = parent.ownerDocument.createElement("span")
      code.setAttribute(CONVERTED, "")
      if (within === "pre") code.textContent = ended.map(codeOf).join("")
      for (const node of ended) node.remove()
      parent.insertBefore(code, next)
    } else if (next) {
      const text = convert(ended, parent, depth + 1)
      parent.insertBefore(standIn(parent, "wbr", text), next)
      if (text.endsWith("\n")) parent.insertBefore(standIn(parent, "hr"), next)
    }
    for (const child of open) {
      const name = child.nodeName
      if (name === "PRE") noteLanguage(child)
      const hidden = within === "unseen" || UNSEEN.has(name)
      const kind = hidden ? "unseen" : name === "PRE" ? "pre" : (within ?? (CODE.has(name) ? "code" : undefined))
      shrink(name === "TEMPLATE" ? child.content : child, depth + 1, kind)
    }
  }

  const parser = createIncrementalHTMLParser()
  parser.end(replaceEach(html, /\0/g, () => ""))
  let steps = 0
  while (parser.process(() => ++steps % stepsPerPiece === 0)) {
    const root = parser.document().documentElement
    if (root) shrink(root, 0)
  }
  const root = parser.document().documentElement
  return root ? convert([root], root, 0).trim() : ""
}
