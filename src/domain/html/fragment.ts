/** Finds the place that a URL's fragment names: first in the page, and then in its converted text. */
import { unescape as percentDecode } from "node:querystring"
import type { Node } from "@mixmark-io/domino"
import { attribute, closest, isElement, nameSet } from "./dom.ts"
import { addFacts, factsOf } from "./facts.ts"
import { isFormula } from "./formula.ts"
import { TARGET, targetIndex, withoutTargets } from "./marks.ts"

/** GitHub and GitLab put this before the ids in a user's text, and a script of theirs finds them. */
const USER_PREFIX = "user-content-"
/** Space, and the marks with which a table's rows and cells start. */
const BEFORE_WORDS = /^(?:\s|\0r|\0T[HD]\d+,\d+;)*/
/** How source listings name a range, such as `12-30` or `L12-L30`. */
const LINE_RANGE = /^(L?\d+)-L?\d+$/
const PRE = nameSet("PRE")

export interface Fragment {
  /** The ids that it may mean. */
  readonly ids: ReadonlySet<string>
  /** If it may be a range of lines, the id of the first. */
  readonly firstLine: string | undefined
}

/** What follows `:~:` is for the browser, such as a text to highlight. */
export const fragmentOf = (url: string): Fragment | undefined => {
  const [name] = new URL(url).hash.slice(1).split(":~:")
  if (!name) return undefined
  const decoded = percentDecode(name)
  return { ids: new Set([name, decoded, USER_PREFIX + decoded]), firstLine: LINE_RANGE.exec(name)?.[1] }
}

/** For a page without a target. As in a browser, `#top` needs none. */
export const missingStart = (fragment: Fragment | undefined): "not found" | undefined =>
  !fragment || fragment.ids.has("top") ? undefined : "not found"

const isNamed = (element: Node, { ids, firstLine }: Fragment): boolean => {
  const id = attribute(element, "id")
  if (ids.has(id) || (element.nodeName === "A" && ids.has(attribute(element, "name")))) return true
  return id === firstLine && closest(element, PRE) !== null
}

/** A drawing or a formula is converted as one, so it stands for its parts. */
const outermostWhole = (element: Node): Node => {
  let whole = element
  for (let at = element.parentNode; at && isElement(at); at = at.parentNode) {
    if (at.nodeName === "svg" || isFormula(at)) whole = at
  }
  return whole
}

export const findTargets = (node: Node, fragment: Fragment): void => {
  if (!isElement(node)) return
  if (isNamed(node, fragment)) addFacts(outermostWhole(node), { isTarget: true })
  for (let child = node.firstChild; child; child = child.nextSibling) findTargets(child, fragment)
}

/** Converts an element and marks it if it is the target. A mark at the start of its content moves out before it. */
export const withTarget = (content: string, node: Node, convert: (content: string, node: Node) => string): string => {
  const startsWithTarget = content.trimStart().startsWith(TARGET)
  if (!startsWithTarget && !factsOf(node).isTarget) return convert(content, node)
  const text = convert(startsWithTarget ? content.replace(TARGET, "") : content, node)
  return text.replace(BEFORE_WORDS, (before) => before + TARGET)
}

const lineStart = (text: string, index: number): number => (index > 0 ? text.lastIndexOf("\n", index - 1) + 1 : 0)

/** The text without marks, and the start of the first target's line. */
export const takeTarget = (marked: string): { readonly text: string; readonly start: number | undefined } => {
  const index = targetIndex(marked)
  if (index < 0) return { text: marked, start: undefined }
  const before = marked.slice(0, index)
  const after = withoutTargets(marked.slice(index))
  const isAlone = (!before || before.endsWith("\n")) && (!after || after.startsWith("\n"))
  if (!isAlone) return { text: before + after, start: lineStart(before, index) }

  // An empty anchor leaves no line. It names what follows it, or the heading that it is the link to.
  const above = before.replace(/\n{1,2}$/, "")
  const below = after.replace(/^\n+/, "")
  const gap = above && below ? "\n".repeat(Math.max(index - above.length, after.length - below.length)) : ""
  const lastLine = lineStart(above, above.length)
  const namesLastLine = !below || /^#+ /.test(above.slice(lastLine))
  return { text: above + gap + below, start: namesLastLine ? lastLine : above.length + gap.length }
}
