/** Superscripts and subscripts where there is no markup for them: without a sign, 2 to the 10th would read 210. */
import type { Node } from "@mixmark-io/domino"

export type Position = "sup" | "sub"

const STYLE = /vertical-align:\s*(sup|sub)/i
/** A number, a word, or something in brackets, such as a footnote's mark. */
const ONE_UNIT = /^(?:[-+−]?\d+(?:\.\d+)?|\p{L}+|.|\[[^[\]]*\]|\([^()]*\))$/u

export const positionOf = (element: Node): Position | undefined => {
  const name = element.nodeName
  if (name === "SUP") return "sup"
  if (name === "SUB") return "sub"
  const style = name === "SPAN" ? element.getAttribute("style") : null
  return style ? (STYLE.exec(style)?.[1]?.toLowerCase() as Position | undefined) : undefined
}

export const characterAfter = (element: Node): string => {
  let next = element.nextSibling
  while (next?.firstChild) next = next.firstChild
  return next?.textContent.charAt(0) ?? ""
}

/** Parentheses show where it ends, unless that is clear without them. `next` is the character that follows. */
export const withSign = (position: Position, content: string, next: string): string => {
  const text = content.trim()
  if (!text) return content
  const joinsNext = /^(?:\d\d|\p{L}[\p{L}\d])/u.test(text.slice(-1) + next)
  return (position === "sup" ? "^" : "_") + (ONE_UNIT.test(text) && !joinsNext ? text : `(${text})`)
}
