/** Words for what a page shows as a picture: the labels of icons, and the text in drawings. */
import type { Node } from "@mixmark-io/domino"
import { append, attribute, CELLS, childrenOf, closest, HEADINGS, isElement, isText, nameSet, oneLine } from "./dom.ts"
import { addFacts, factsOf, isConverted } from "./facts.ts"

const HOLDERS = nameSet("A TD TH")
const CONTROLS = nameSet("A BUTTON SUMMARY LABEL")
/** These have a rule of their own, or their title is not a label. */
const NOT_ICONS = nameSet("IMG IFRAME FRAME VIDEO AUDIO SOURCE EMBED INPUT TEXTAREA SELECT LINK META STYLE SCRIPT TR")
const PICTURES = nameSet("svg I")
const SVG = nameSet("svg")
const SVG_TEXTS = nameSet("text foreignObject")
const SVG_HIDDEN = nameSet("defs symbol style script metadata desc STYLE SCRIPT")
/** Icon fonts use private code points. */
const NO_WORDS = /^[\s\u200b\ue000-\uf8ff]*$/
const IMAGE_WITHOUT_LABEL = /!\[\]\([^\s()]*\)/g
const MAX_ICONS_LENGTH = 1000

export const labelOf = (element: Node): string =>
  oneLine(attribute(element, "alt") || attribute(element, "aria-label") || attribute(element, "title"))

/** Whether a part of a drawing must be read whole. */
export const isSvgText = ({ nodeName }: Node): boolean => SVG_TEXTS.has(nodeName) || nodeName === "title"
export const isSvgHidden = ({ nodeName }: Node): boolean => SVG_HIDDEN.has(nodeName)

const wordsOf = (node: Node): string => {
  if (!isElement(node)) return isText(node) ? node.textContent : ""
  if (isSvgHidden(node) || node.nodeName === "title") return ""
  const words = childrenOf(node).map(wordsOf).join("")
  // A tspan with a position of its own starts a new line.
  return node.nodeName === "tspan" && !node.hasAttribute("x") && !node.hasAttribute("dy") ? words : ` ${words} `
}

/** The text in a part of a drawing. The first title becomes the drawing's label, if it has none. */
export const readSvg = (node: Node): string => {
  if (!isElement(node) || isSvgHidden(node)) return ""
  if (SVG_TEXTS.has(node.nodeName) || isConverted(node)) return wordsOf(node)
  if (node.nodeName !== "title") return childrenOf(node).map(readSvg).join("")
  const svg = closest(node, SVG)
  if (svg && !labelOf(svg)) svg.setAttribute("aria-label", node.textContent)
  return ""
}

/** Whether the text beside an icon already says what its label does, as text for screen readers often does. */
const isRepeated = (icon: Node, label: string): boolean =>
  [icon.previousSibling, icon.previousElementSibling, icon.nextSibling, icon.nextElementSibling].some(
    (sibling) => sibling !== null && oneLine(sibling.textContent).toLowerCase() === label.toLowerCase(),
  )

/** The link beside a heading that leads to that heading. */
const isPermalink = (link: Node): boolean =>
  attribute(link, "href").startsWith("#") &&
  (closest(link, HEADINGS) !== null || HEADINGS.has(link.previousElementSibling?.nodeName ?? ""))

const isEmpty = (element: Node): boolean => {
  for (let child = element.firstChild; child; child = child.nextSibling) {
    if (isText(child) && !NO_WORDS.test(child.textContent)) return false
    if (child.nodeName === "IMG" && labelOf(child)) return false
    if (isElement(child) && (factsOf(child).converted?.trim() || !isEmpty(child))) return false
  }
  return true
}

/** The wrapper's label says what the picture means there, and the picture's own only what it shows. */
const isInLabelledIcon = ({ parentNode: wrapper }: Node): boolean =>
  wrapper?.nodeName === "SPAN" && wrapper.hasAttribute("aria-label") && wrapper.firstChild === wrapper.lastChild

export const mayBeIcon = (element: Node): boolean => element.hasAttribute("aria-label") || element.hasAttribute("title")

/** Shows the label of an element that has no text, or leaves it with the link or cell around it. */
export const prepareIcon = (element: Node): void => {
  if (!mayBeIcon(element)) return
  const name = element.nodeName
  if (NOT_ICONS.has(name) || HOLDERS.has(name) || !isEmpty(element)) return
  const label = labelOf(element)
  if (!label || isInLabelledIcon(element)) return
  // What text it has is a glyph of an icon font. And an `i` element is not for italics here.
  for (const glyph of childrenOf(element).filter(isText)) glyph.textContent = glyph.textContent.replace(/\S/g, "")
  addFacts(element, { hasNoMarks: true })
  const holder = closest(element, HOLDERS)
  const isPicture =
    PICTURES.has(name) || attribute(element, "role") === "img" || PICTURES.has(element.firstChild?.nodeName ?? "")
  const isDecoration = attribute(element, "aria-hidden") === "true" || CONTROLS.has(name) || closest(element, CONTROLS)
  const isInCell = holder !== null && CELLS.has(holder.nodeName)
  if (!isDecoration && (isPicture || isInCell) && !isRepeated(element, label)) {
    append(element, "span").textContent = ` ${label} `
  } else if (holder) {
    const { icons = "" } = factsOf(holder)
    if (icons.length < MAX_ICONS_LENGTH) addFacts(holder, { icons: `${icons} ${label}` })
  }
}

/** To be called after the link's icons are prepared. */
export const prepareLink = (link: Node): void => {
  if (!(mayBeIcon(link) || factsOf(link).icons) || !isEmpty(link)) return
  // A permalink's label would only repeat its heading.
  if (isPermalink(link)) addFacts(link, { isPermalink: true })
  // Turndown drops the space after an empty element, but not after a void one.
  else append(link, "wbr")
}

/** The label to show for a link or cell whose converted content has no words. Empty if it has words, or no label. */
export const missingLabel = (content: string, holder: Node): string => {
  const words = content.includes("![]") ? content.replace(IMAGE_WITHOUT_LABEL, "") : content
  const { icons = "", isPermalink } = factsOf(holder)
  return NO_WORDS.test(words) && !isPermalink ? labelOf(holder) || oneLine(icons) : ""
}
