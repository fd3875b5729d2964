/** What the index keeps of a fact, and what it looks up for a query. */
import { ASKS_WHEN, TELLS_WHEN } from "./english.ts"
import type { ParsedFact } from "./facts.ts"
import { referencesOf } from "./links.ts"
import { IN_HEADING, IN_LABEL, IN_PATH, Trait, withOneMoreMatch } from "./rank.ts"
import { isStopWord, labelTerms, termsOf } from "./tokens.ts"

/** A heading's or a path's terms are stored with every fact below it, so their number is limited. */
const MAX_HEADING_TERMS = 48
const MAX_PATH_TERMS = 16
const MAX_QUERY_TERMS = 256

/** The extension, and the small numbers that put files in order: they would match the day of every date. */
const PATH_NOISE = /\.(?:md|markdown|txt)$|(?<![\p{L}\p{N}.])\d\d?(?![\p{L}\p{N}]|\.\d)/giu

export interface Analysis {
  /** The bits of each term's posting. */
  readonly terms: ReadonlyMap<string, number>
  readonly length: number
  readonly traits: number
}

/** No query gives such a term: it is there for the graph. */
export const nameTerm = (name: string): string => `@${name}`

/** The terms of the innermost names first. */
const innermostTerms = (names: ReadonlyArray<string>, most: number): Array<string> =>
  [...new Set(names.toReversed().flatMap(termsOf))].slice(0, most)

/** The bits that every fact under these headings takes from them, and from its document's path. */
export const contextTerms = (path: string, titles: ReadonlyArray<string>): ReadonlyMap<string, number> =>
  new Map([
    ...innermostTerms(path.replace(PATH_NOISE, "").split("/"), MAX_PATH_TERMS).map((term) => [term, IN_PATH] as const),
    ...innermostTerms(titles, MAX_HEADING_TERMS).map((term) => [term, IN_HEADING] as const),
  ])

export const analyse = ({ text, code }: ParsedFact, context: ReadonlyMap<string, number>): Analysis => {
  const terms = new Map(context)
  let length = 0
  for (const term of termsOf(text)) {
    terms.set(term, withOneMoreMatch(terms.get(term) ?? 0))
    if (!isStopWord(term)) length++
  }
  for (const term of code ? [] : labelTerms(text)) terms.set(term, (terms.get(term) ?? 0) | IN_LABEL)
  const { names, links } = referencesOf(text, code)
  for (const name of names) terms.set(nameTerm(name), 0)
  const traits =
    (/[?？]$/.test(text) ? Trait.question : 0) |
    (TELLS_WHEN.test(text) ? Trait.dated : 0) |
    (links.length > 0 ? Trait.linking : 0)
  return { terms, length, traits }
}

export const analyseQuery = (query: string): { terms: Array<string>; asksWhen: boolean } => {
  const all = [...new Set(termsOf(query))]
  const keywords = all.filter((term) => !isStopWord(term))
  return { terms: (keywords.length > 0 ? keywords : all).slice(0, MAX_QUERY_TERMS), asksWhen: ASKS_WHEN.test(query) }
}
