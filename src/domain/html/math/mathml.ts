/** Reads MathML elements. */
import type { Node } from "@mixmark-io/domino"
import { attribute, childrenOf, elementsOf, isElement, isText } from "../dom.ts"
import { type MathNode, TOKENS, token } from "./tex.ts"

const TEX_ENCODING = /^(?:(?:application|text)\/(?:x-)?)?(?:la)?tex$/i
const ATTRIBUTES: ReadonlyMap<string, ReadonlyArray<string>> = new Map([
  ["mi", ["mathvariant"]],
  ["mfrac", ["linethickness"]],
  ["mfenced", ["open", "close", "separators"]],
  ["menclose", ["notation"]],
  ["maction", ["selection"]],
])

/** XHTML pages put a prefix before the name, as in `mml:mfrac`. */
const localName = ({ nodeName }: Node): string => nodeName.slice(nodeName.indexOf(":") + 1).toLowerCase()

export const isMathml = ({ nodeName }: Node): boolean => nodeName === "math" || nodeName.endsWith(":MATH")

const isAnnotation = (element: Node): boolean => localName(element).startsWith("annotation")

const isTexAnnotation = (element: Node): boolean =>
  isAnnotation(element) && TEX_ENCODING.test(attribute(element, "encoding")) && element.textContent.trim() !== ""

const readChild = (node: Node): Array<MathNode> => {
  if (isText(node)) return node.textContent.trim() ? [token("mo", node.textContent)] : []
  return isElement(node) && !isAnnotation(node) ? [readMathml(node)] : []
}

export const readMathml = (element: Node): MathNode => {
  const name = localName(element)
  const annotation = elementsOf(element).find(isTexAnnotation)
  if (annotation) return token("tex", annotation.textContent)
  if (name === "mglyph") return token("mtext", attribute(element, "alt"))
  const wanted = ATTRIBUTES.get(name) ?? []
  const attributes = Object.fromEntries(wanted.map((key) => [key, element.getAttribute(key) ?? undefined]))
  if (TOKENS.has(name) && !element.firstElementChild) return { ...token(name, element.textContent), attributes }
  return { name, attributes, children: childrenOf(element).flatMap(readChild) }
}
