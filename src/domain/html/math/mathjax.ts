/**
 * Reads what MathJax 3 draws, as HTML or as SVG, for pages that leave out its MathML. Both keep the names of the
 * MathML elements, but put the children in the order of drawing, and give characters by their numbers.
 */
import type { Node } from "@mixmark-io/domino"
import { attribute, childrenOf, elementsOf, find, isElement, isText, nameSet } from "../dom.ts"
import { group, type MathNode, TOKENS, token } from "./tex.ts"

const KINDS = nameSet(
  "mi mn mo mtext ms math mrow texatom mstyle mpadded mphantom menclose mfrac msqrt mroot msub msup msubsup munder mover munderover mmultiscripts mtable mtr mlabeledtr mtd mspace",
)
/** A tall bracket is drawn in pieces. These are the first ones. */
const BRACKET_TOPS: Readonly<Record<string, string>> = { "⎛": "(", "⎞": ")", "⎡": "[", "⎤": "]", "⎧": "{", "⎫": "}" }
/** Variables are drawn with Unicode's italic letters. */
const ITALIC = /[\u{1d434}-\u{1d467}\u{1d6e2}-\u{1d714}ℎ]/gu

const isSvg = (element: Node): boolean => element.hasAttribute("data-mml-node")

const kindOf = (element: Node): string | undefined => {
  const name = (element.getAttribute("data-mml-node") ?? element.nodeName.slice("MJX-".length)).toLowerCase()
  // In the HTML of a sum with two limits, an inner mjx-munder only positions the lower one.
  const isLayout = name === "munder" && element.parentNode?.parentNode?.nodeName === "MJX-MUNDEROVER"
  return KINDS.has(name) && !isLayout ? name : undefined
}

const charactersOf = (node: Node): string => {
  if (!isElement(node)) return isText(node) ? node.textContent : ""
  const hex = node.getAttribute("data-c") ?? /\bmjx-c([\dA-F]+)\b/.exec(attribute(node, "class"))?.[1]
  const code = Number.parseInt(hex ?? "", 16)
  return code > 0 && code <= 0x10ffff ? String.fromCodePoint(code) : childrenOf(node).map(charactersOf).join("")
}

const readToken = (kind: string, element: Node): MathNode => {
  const text = charactersOf(element).replace(ITALIC, (letter) => letter.normalize("NFKC"))
  const [first = ""] = text
  const isStretched = kind === "mo" && find(element, ({ nodeName }) => nodeName === "svg") !== undefined
  return token(kind, BRACKET_TOPS[first] ?? (isStretched ? first : text))
}

const readChildren = (element: Node): Array<MathNode> =>
  elementsOf(element).flatMap((child) => {
    // The root sign.
    if (child.nodeName === "MJX-SURD") return []
    const kind = kindOf(child)
    return kind ? [read(kind, child)] : readChildren(child)
  })

const hasFractionLine = (element: Node): boolean =>
  isSvg(element)
    ? elementsOf(element).some(({ nodeName }) => nodeName === "rect")
    : element.firstElementChild?.hasAttribute("atop") === false

const read = (kind: string, element: Node): MathNode => {
  if (TOKENS.has(kind)) return readToken(kind, element)
  const children = readChildren(element)
  const [first, second, third] = children
  const svg = isSvg(element)
  // Limits may be set beside their sign, as a power and an index are.
  const isBeside = svg
    ? third !== undefined && heightOf(element, 1) > heightOf(element, 2)
    : elementsOf(element).some(({ nodeName }) => nodeName === "MJX-SCRIPT")
  switch (kind) {
    case "mfrac":
      return { name: kind, children, attributes: hasFractionLine(element) ? {} : { linethickness: "0" } }
    case "msqrt":
      return { name: kind, children: svg ? children.slice(0, -1) : children }
    case "mroot":
      return svg ? group(kind, first, second) : group(kind, second, first)
    case "msubsup":
      return group(kind, first, third, second)
    case "mover":
      return svg || isBeside ? group(kind, first, second) : group(kind, second, first)
    case "munderover":
      if (isBeside) return group(kind, first, third, second)
      return svg ? group(kind, first, second, third) : group(kind, second, third, first)
    case "menclose":
      return { name: kind, children, attributes: { notation: "?" } }
    case "mmultiscripts":
      // The drawing does not say which script is which.
      return group("apply", token("mi", "scripts"), ...children)
    default:
      return { name: kind, children }
  }
}

/** How far an SVG group's child is raised. */
const heightOf = (element: Node, index: number): number => {
  const child = elementsOf(element)[index]
  return Number(/translate\([^,()]*,([^()]*)\)/.exec(child ? attribute(child, "transform") : "")?.[1] ?? 0)
}

export const readMathJax = (container: Node): MathNode => ({ name: "mrow", children: readChildren(container) })
