/** The one way to write HTML: `markup` escapes every value, except `Html` objects. */

export class Html {
  readonly source: string
  /** Only for source that is escaped already. */
  constructor(source: string) {
    this.source = source
  }
}

export type Content = Html | string | number | false | null | undefined | ReadonlyArray<Content>

const sourceOf = (content: Content): string => {
  if (content instanceof Html) return content.source
  if (content === false || content === null || content === undefined) return ""
  if (typeof content === "object") return content.map(sourceOf).join("")
  return String(content).replace(/[&<>"']/g, (character) => ENTITIES[character] ?? character)
}

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" }

/** Safe between tags and in quoted attributes. `false`, `null` and `undefined` write nothing. */
export const markup = (parts: TemplateStringsArray, ...values: ReadonlyArray<Content>): Html =>
  new Html(String.raw({ raw: parts }, ...values.map(sourceOf)))
