/** Watches a page's nodes go by, to tell whether it has content of its own or is a shell that scripts fill. */
import type { Node } from "@mixmark-io/domino"
import { attribute, closest, names } from "./dom.ts"

/** In characters. A shell may still have a menu and a footer. */
export const LITTLE_TEXT = 1000
/** Less than a sentence or two. */
const HARDLY_ANY_TEXT = 100

const NOT_CONTENT = names("TITLE NOSCRIPT")
const PROGRAM_TYPE = /^(?:module|.*(?:java|ecma)script.*|)$/i
/** Where frameworks put what they draw. */
const MOUNT_NAMES = names("MAIN APP-ROOT REDOC RAPI-DOC")
const MOUNT_ID = /^(?:(?:\w+-)?(?:root|app)|_+(?:next|nuxt|gatsby|docusaurus)|main|content|svelte|swagger-ui)$/i
const PLACEHOLDER = /^(?:loading|please wait)\b.{0,30}$/i
const ASKS_FOR_SCRIPTS =
  /\b(?:enable|requires?|needs?|turn on|without)\b.{0,30}\bjavascript\b|\bjavascript\b.{0,30}\b(?:required|enabled|disabled)\b/i

/** Each one that is remembered keeps its piece of the page in memory. */
const MAX_MOUNTS = 16

const CONTAINERS = names("DIV SECTION BODY")

const isMount = (element: Node): boolean =>
  MOUNT_NAMES.has(element.nodeName) || (CONTAINERS.has(element.nodeName) && MOUNT_ID.test(attribute(element, "id")))

export class Survey {
  private characters = 0
  private hasScripts = false
  private asksForScripts = false
  private readonly mounts: Array<Node> = []
  /** The elements that have text in them. */
  private readonly filled = new WeakSet<Node>()

  /** Once this is false the answers are settled, so an ordinary page costs next to nothing. */
  get hasLittleText(): boolean {
    return this.characters < LITTLE_TEXT
  }

  get isShell(): boolean {
    if (!this.hasScripts || !this.hasLittleText) return false
    if (this.characters === 0 || (this.asksForScripts && this.characters < HARDLY_ANY_TEXT)) return true
    return this.mounts.some((mount) => !this.filled.has(mount))
  }

  seeElement(element: Node): void {
    if (!this.hasLittleText) return
    if (element.nodeName === "SCRIPT") {
      this.hasScripts ||= PROGRAM_TYPE.test(attribute(element, "type").slice(0, 100))
    } else if (this.mounts.length < MAX_MOUNTS && isMount(element)) {
      this.mounts.push(element)
    }
  }

  /** `node` is the text's own node, or the element that it was read from. */
  seeText(node: Node, content: string): void {
    const text = this.hasLittleText ? content.trim() : ""
    if (!text || PLACEHOLDER.test(text)) return
    this.asksForScripts ||= ASKS_FOR_SCRIPTS.test(text)
    if (closest(node, NOT_CONTENT)) return
    this.characters += text.length
    for (let at: Node | null = node; at && !this.filled.has(at); at = at.parentNode) this.filled.add(at)
  }
}
