/** The numbers that Word puts before list items and headings. The file holds only the rules for them. */
import { attribute, child, children, type Element, property } from "./xml.ts"

const LEVELS = 9
const ROMAN_DIGITS = {
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
}
const MAX_ROMAN = 3999

const roman = (number: number): string => {
  const digit = Object.entries(ROMAN_DIGITS).find(([, value]) => value <= number)
  return digit ? digit[0] + roman(number - digit[1]) : ""
}

/** After z come aa and bb. */
const letters = (number: number): string => String.fromCharCode(97 + ((number - 1) % 26)).repeat(Math.ceil(number / 26))

const FORMATS: ReadonlyMap<string | undefined, (number: number) => string> = new Map([
  ["lowerLetter", letters],
  ["upperLetter", (number) => letters(number).toUpperCase()],
  ["lowerRoman", roman],
  ["upperRoman", (number) => roman(number).toUpperCase()],
  ["decimalZero", (number) => `${number}`.padStart(2, "0")],
  ["none", () => ""],
])

const formatNumber = (number: number, format: string | undefined): string =>
  (number >= 1 && number <= MAX_ROMAN ? FORMATS.get(format)?.(number) : undefined) ?? `${number}`

interface List {
  readonly levels: ReadonlyArray<Element | undefined>
  /** The latest number of each level. Lists with one definition count together. */
  readonly counts: Array<number | undefined>
  /** Numbers to start again from, each used once. */
  readonly restarts: Array<string | undefined>
}

export interface ListItem {
  /** Such as `-` or `2.1`. It may be empty. */
  readonly label: string
  readonly level: number
}

const byLevel = (elements: ReadonlyArray<Element>): Array<Element | undefined> =>
  Array.from({ length: LEVELS }, (_, level) => elements.find((element) => attribute(element, "ilvl") === `${level}`))

const readLists = (numbering: Element | undefined): Map<string | undefined, List> => {
  const all = children(numbering, "abstractNum").map((element) => ({ element, counts: [] }))
  const byId = new Map(all.map((definition) => [attribute(definition.element, "abstractNumId"), definition]))
  const byStyle = new Map(all.map((definition) => [property(definition.element, "styleLink"), definition]))
  const readList = (list: Element): List => {
    const named = byId.get(property(list, "abstractNumId"))
    const style = property(named?.element, "numStyleLink")
    const definition = style ? byStyle.get(style) : named
    const overrides = byLevel(children(list, "lvlOverride"))
    return {
      levels: byLevel(children(definition?.element, "lvl")).map((level, at) => child(overrides[at], "lvl") ?? level),
      counts: definition?.counts ?? [],
      restarts: overrides.map((override) => property(override, "startOverride")),
    }
  }
  return new Map(children(numbering, "num").map((list) => [attribute(list, "numId"), readList(list)]))
}

/** Counts a paragraph of a list. Paragraphs must come in the order of the document. */
export type CountItem = (listId: string, level: number) => ListItem | undefined

export const itemCounter = (numbering: Element | undefined): CountItem => {
  const lists = readLists(numbering)
  return (listId, level) => {
    const list = lists.get(listId)
    const rule = list?.levels[level]
    if (!list || !rule) return undefined
    const { levels, counts, restarts } = list
    const startOf = (at: number): number => Number(restarts[at] ?? property(levels[at], "start") ?? 0)
    const previous = restarts[level] === undefined ? counts[level] : undefined
    for (let outer = 0; outer < level; outer++) counts[outer] ??= startOf(outer)
    counts[level] = previous === undefined ? startOf(level) : previous + 1
    counts.length = level + 1
    restarts[level] = undefined
    if (property(rule, "numFmt") === "bullet") return { label: "-", level }
    const label = (property(rule, "lvlText") ?? "").replace(/%([1-9])/g, (_, place: string) => {
      const at = Number(place) - 1
      return formatNumber(counts[at] ?? startOf(at), child(rule, "isLgl") ? "decimal" : property(levels[at], "numFmt"))
    })
    return { label: label.trim(), level }
  }
}
