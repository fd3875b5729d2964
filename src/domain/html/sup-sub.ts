/** Superscripts and subscripts where there is no markup for them: without `^`, 2 to the 10th would read 210. */
import type { Node } from "@mixmark-io/domino"

export interface Script {
  readonly tag: string
  /** The character that follows the element. */
  readonly next: string
}

const STYLE = /vertical-align:\s*(sup|sub)/i
/** A number, a word, or something in brackets, such as a footnote's mark. */
const ONE_UNIT = /^(?:[-+−]?\d+(?:\.\d+)?|\p{L}+|.|\[[^[\]]*\]|\([^()]*\))$/u

export const scriptOf = (element: Node): Script | undefined => {
  const name = element.nodeName
  const style = name === "SPAN" ? element.getAttribute("style") : null
  const tag = name === "SUP" || name === "SUB" ? name : style && STYLE.exec(style)?.[1]
  if (!tag) return undefined
  let next = element.nextSibling
  while (next?.firstChild) next = next.firstChild
  return { tag: tag.toLowerCase(), next: next?.textContent.charAt(0) ?? "" }
}

/** Parentheses show where it ends, unless that is clear without them. */
export const withSign = ({ tag, next }: Script, content: string): string => {
  const text = content.trim()
  if (!text) return content
  const joinsNext = /^(?:\d\d|\p{L}[\p{L}\d])/u.test(text.slice(-1) + next)
  return (tag === "sup" ? "^" : "_") + (ONE_UNIT.test(text) && !joinsNext ? text : `(${text})`)
}
