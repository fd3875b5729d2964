/** Tells from a page's nodes whether it has content of its own, or is an empty frame that scripts fill. */
import type { Node } from "@mixmark-io/domino"
import { attribute, closest, nameSet } from "./dom.ts"

/** In characters. An empty frame may still have a menu and a footer. */
export const LITTLE_TEXT = 1000
/** Less than a sentence or two. */
const HARDLY_ANY_TEXT = 100

const NOT_CONTENT = nameSet("TITLE NOSCRIPT")
const PROGRAM_TYPE = /^(?:module|.*(?:java|ecma)script.*|)$/i
/** Where frameworks put what they draw. */
const APP_ROOT_NAMES = nameSet("MAIN APP-ROOT REDOC RAPI-DOC")
const APP_ROOT_ID = /^(?:(?:\w+-)?(?:root|app)|_+(?:next|nuxt|gatsby|docusaurus)|main|content|svelte|swagger-ui)$/i
const PLACEHOLDER = /^(?:loading|please wait)\b.{0,30}$/i
const ASKS_FOR_SCRIPTS =
  /\b(?:enable|requires?|needs?|turn on|without)\b.{0,30}\bjavascript\b|\bjavascript\b.{0,30}\b(?:required|enabled|disabled)\b/i

/** Each one that is remembered keeps its piece of the page in memory. */
const MAX_APP_ROOTS = 16

const CONTAINERS = nameSet("DIV SECTION BODY")

const isAppRoot = (element: Node): boolean =>
  APP_ROOT_NAMES.has(element.nodeName) ||
  (CONTAINERS.has(element.nodeName) && APP_ROOT_ID.test(attribute(element, "id")))

export class ContentCheck {
  private characters = 0
  private hasScripts = false
  private asksForScripts = false
  private readonly appRoots: Array<Node> = []
  /** The elements that have text in them. */
  private readonly filled = new WeakSet<Node>()

  /** Once this is false the answers cannot change, so the rest of the page is not checked. */
  get hasLittleText(): boolean {
    return this.characters < LITTLE_TEXT
  }

  get needsScripts(): boolean {
    if (!this.hasScripts || !this.hasLittleText) return false
    if (this.characters === 0 || (this.asksForScripts && this.characters < HARDLY_ANY_TEXT)) return true
    return this.appRoots.some((root) => !this.filled.has(root))
  }

  addElement(element: Node): void {
    if (!this.hasLittleText) return
    if (element.nodeName === "SCRIPT") {
      this.hasScripts ||= PROGRAM_TYPE.test(attribute(element, "type").slice(0, 100))
    } else if (this.appRoots.length < MAX_APP_ROOTS && isAppRoot(element)) {
      this.appRoots.push(element)
    }
  }

  /** `node` is the text's own node, or the element that it was read from. */
  addText(node: Node, content: string): void {
    const text = this.hasLittleText ? content.trim() : ""
    if (!text || PLACEHOLDER.test(text)) return
    this.asksForScripts ||= ASKS_FOR_SCRIPTS.test(text)
    if (closest(node, NOT_CONTENT)) return
    this.characters += text.length
    for (let at: Node | null = node; at && !this.filled.has(at); at = at.parentNode) this.filled.add(at)
  }
}
