/** Small helpers for reading the parsed page. */
import type { Node } from "@mixmark-io/domino"

export const nameSet = (list: string): ReadonlySet<string> => new Set(list.split(" "))

/** A map in which each of a key's names, which are separated by spaces, leads to its value. */
export const byName = <A>(entries: Readonly<Record<string, A>>): ReadonlyMap<string | undefined, A> =>
  new Map(Object.entries(entries).flatMap(([list, value]) => list.split(" ").map((name) => [name, value] as const)))

/** Elements whose content is not text for a reader. */
export const HIDDEN = nameSet("SCRIPT STYLE TEMPLATE NOEMBED NOFRAMES DATALIST")
export const CELLS = nameSet("TD TH")
export const HEADINGS = nameSet("H1 H2 H3 H4 H5 H6")

export const isElement = (node: Node): boolean => node.nodeType === 1
export const isText = (node: Node): boolean => node.nodeType === 3

/** Empty when the element lacks it. */
export const attribute = (element: Node, name: string): string => element.getAttribute(name) ?? ""

export const integerAttribute = (element: Node, name: string): number | undefined => {
  const value = Number.parseInt(attribute(element, name), 10)
  return Number.isSafeInteger(value) ? value : undefined
}

/** Makes a test for any of the classes, which are separated by spaces. */
export const classTest = (list: string): ((element: Node) => boolean) => {
  const pattern = new RegExp(`(?:^|\\s)(?:${list.replaceAll(" ", "|")})(?:\\s|$)`)
  return (element) => {
    const classes = element.getAttribute("class")
    return classes !== null && pattern.test(classes)
  }
}

export const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim()

/** Not `childNodes`: once domino has made that array, each removal from it takes linear time. */
export const childrenOf = (node: Node): Array<Node> => {
  const children: Array<Node> = []
  for (let child = node.firstChild; child; child = child.nextSibling) children.push(child)
  return children
}

export const elementsOf = (node: Node): Array<Node> => childrenOf(node).filter(isElement)

/** The nearest ancestor that has one of the names. */
export const closest = ({ parentNode: parent }: Node, wanted: ReadonlySet<string>): Node | null =>
  !parent || wanted.has(parent.nodeName) ? parent : closest(parent, wanted)

/** The first element below `node` that passes the test. */
export const find = (node: Node, test: (element: Node) => boolean): Node | undefined => {
  for (let child = node.firstElementChild; child; child = child.nextElementSibling) {
    const found = test(child) ? child : find(child, test)
    if (found) return found
  }
  return undefined
}

/** Adds a new element as the last child. */
export const append = (parent: Node, name: string): Node => parent.appendChild(parent.ownerDocument.createElement(name))
