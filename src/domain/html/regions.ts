/**
 * Tells a page's main content from what is around it. Each element is measured when it has ended, and becomes a region
 * if it might be left out. Which regions are left out is decided at the page's end. What is in doubt stays.
 */
import type { Node } from "@mixmark-io/domino"
import { HEADINGS, isElement, isText, nameSet } from "./dom.ts"
import { addFacts, factsOf } from "./facts.ts"
import { type Landmark, landmarkOf } from "./landmarks.ts"

/** In characters: a few paragraphs. A part with so much prose is content, whatever it is marked as. */
const MUCH_PROSE = 500
/** Less than a sentence. */
const LITTLE_PROSE = 60
/** Links to the next and previous pages stay, unless they are part of a longer menu. */
const MAX_PAGER = 300
/** So many links make a menu of a part that is named as one, and of an aside within the content. */
const MIN_LINKS = { menu: 5, aside: 10 } as const
/** Bounds the memory. Later parts all stay. */
const MAX_REGIONS = 50_000

const CONTROLS = nameSet("BUTTON SELECT LABEL")
/** A part of these cannot be cut out: it belongs to a sentence or a list, or their rules rewrite its text. */
const UNCUT = nameSet("HEAD P LI DL TABLE BLOCKQUOTE A B STRONG I EM S DEL STRIKE SUP SUB CODE H1 H2 H3 H4 H5 H6")

/** Where an element is, and what it holds. Sizes are in characters. */
export class Measure {
  readonly landmark: Landmark | undefined
  readonly isInMain: boolean
  readonly isInSection: boolean
  readonly canBeCut: boolean
  /** The text of links and controls. */
  linked = 0
  links = 0
  /** Other text, outside headings, and outside the parts that are marked as not being content. */
  prose = 0
  hasOwnText = false
  hasMain = false
  hasCode = false
  /** A title, a table of data or a note. */
  hasContent = false
  hasPager = false

  constructor(element?: Node, outer?: Measure) {
    this.landmark = element && landmarkOf(element)
    this.isInMain = this.landmark === "main" || !!outer?.isInMain
    this.isInSection = this.isInMain || this.landmark === "section" || !!outer?.isInSection
    this.canBeCut = !element || (!!outer?.canBeCut && this.landmark !== "note" && !UNCUT.has(element.nodeName))
  }

  get isMostlyLinks(): boolean {
    return this.linked > this.prose
  }

  add(part: Measure): void {
    this.linked += part.linked
    this.links += part.links
    this.prose += part.prose
    this.hasMain ||= part.hasMain
    this.hasCode ||= part.hasCode
    this.hasContent ||= part.hasContent
    this.hasPager ||= part.hasPager
  }
}

/** When a region is left out: always, if the page has a main element, or if it stands right beside the main element. */
type Condition = "always" | "with main" | "beside main"

interface Region {
  readonly condition: Condition
  readonly parent: Measure
}

const mustStay = (part: Measure): boolean =>
  part.hasMain ||
  part.hasCode ||
  (part.hasContent && part.landmark !== "navigation") ||
  (part.hasPager && part.linked + part.prose <= MAX_PAGER) ||
  (part.prose >= MUCH_PROSE && !part.isMostlyLinks)

/** Undefined for a part that always stays. */
const conditionOf = (part: Measure, parent: Measure, name: string): Condition | undefined => {
  const { landmark, links, isMostlyLinks } = part
  if (!parent.canBeCut || name === "HEAD" || name === "BODY" || name === "HTML" || mustStay(part)) return undefined
  if (landmark === "navigation") return "always"
  if (parent.isInSection) {
    if (landmark === "aside" && links >= MIN_LINKS.aside && part.linked > 4 * part.prose) return "always"
  } else {
    if (landmark === "banner") return "always"
    if (landmark === "edge" || landmark === "dialog") return isMostlyLinks ? "always" : "with main"
    if (landmark === "aside" && isMostlyLinks) return links >= MIN_LINKS.menu ? "always" : "with main"
    if (landmark === "menu" && isMostlyLinks) return links >= MIN_LINKS.menu ? "always" : "with main"
  }
  if (parent.isInMain) return undefined
  const isScrap = part.prose < LITTLE_PROSE && landmark !== "aside" && name !== "P" && !HEADINGS.has(name)
  return isMostlyLinks || isScrap ? "beside main" : undefined
}

/** Adds what the element itself means to what its children hold. */
const finish = (part: Measure, element: Node): void => {
  const name = element.nodeName
  const { url, verbatim } = factsOf(element)
  if ((name === "A" && url) || CONTROLS.has(name)) {
    part.linked += part.prose
    part.prose = 0
    part.links++
  }
  // An h1 that is only a link is the site's name.
  part.hasContent ||= part.landmark === "note" || name === "TH" || (name === "H1" && part.prose > 0)
  if (HEADINGS.has(name) || name === "TITLE") part.prose = 0
  if (verbatim) {
    part.hasCode = true
    part.prose = verbatim.length
  }
  part.hasMain ||= part.landmark === "main"
  part.hasPager ||= part.landmark === "pager"
}

/** The regions of one page. It must get each node once, when that is prepared and still in the page's tree. */
export class Regions {
  private readonly regions: Array<Region> = []
  private readonly page = new Measure()
  private readonly main = new Measure()

  add(node: Node): void {
    this.measure(node, this.measureOfOpen(node.parentNode))
  }

  isLeftOut(id: number): boolean {
    const { condition, parent } = this.regions[id] as Region
    const { main, page } = this
    const hasMain = main.prose + main.linked > 0
    // Where there is little but links, the links are the content.
    const scope = hasMain && parent.isInMain ? main : page
    const isListOfLinks = scope.prose < MUCH_PROSE && scope.isMostlyLinks
    if (isListOfLinks && (parent.isInMain || !hasMain)) return false
    if (condition === "always") return true
    // A main element that holds less than half of the prose was put around the wrong part.
    if (!hasMain || main.prose < page.prose / 2) return false
    return condition === "with main" || (parent.hasMain && !parent.hasOwnText)
  }

  /** An element that has not ended keeps its measure, since its children are replaced as they end. */
  private measureOfOpen(node: Node | null): Measure {
    if (!node || !isElement(node)) return this.page
    const measure = factsOf(node).measure ?? new Measure(node, this.measureOfOpen(node.parentNode))
    addFacts(node, { measure })
    return measure
  }

  private measure(node: Node, parent: Measure): void {
    if (!isElement(node)) {
      const size = isText(node) ? node.textContent.trim().length : 0
      parent.prose += size
      parent.hasOwnText ||= size > 0
      return
    }
    const part = factsOf(node).measure ?? new Measure(node, parent)
    for (let child = node.firstChild; child; child = child.nextSibling) this.measure(child, part)
    finish(part, node)
    const condition = conditionOf(part, parent, node.nodeName)
    if (condition && node.firstChild && this.regions.length < MAX_REGIONS) {
      addFacts(node, { region: this.regions.push({ condition, parent }) - 1 })
    }
    if (condition && condition !== "beside main") part.prose = 0
    if (part.isInMain && !parent.isInMain) this.main.add(part)
    parent.add(part)
  }
}
