/** What the index keeps of a fact, and what it looks up for a query. */
import { ASKS_WHEN, TELLS_WHEN } from "./english.ts"
import type { ParsedFact } from "./facts.ts"
import { referencesOf } from "./links.ts"
import { counted, IN_HEADING, IN_LABEL, Trait } from "./rank.ts"
import { isStopWord, labelTerms, termsOf } from "./tokens.ts"

/** Each is posted for every fact below it, so their number is bounded. */
const MAX_HEADING_TERMS = 48
const MAX_QUERY_TERMS = 256

export interface Analysis {
  /** The bits of each term's posting. */
  readonly terms: ReadonlyMap<string, number>
  readonly length: number
  readonly traits: number
}

/** No query gives such a term: it is there for the graph. */
export const nameTerm = (name: string): string => `@${name}`

/** The nearest heading comes first. */
export const headingTerms = (titles: ReadonlyArray<string>): Array<string> =>
  [...new Set(titles.toReversed().flatMap(termsOf))].slice(0, MAX_HEADING_TERMS)

export const analyse = ({ text, code }: ParsedFact, headings: ReadonlyArray<string>): Analysis => {
  const terms = new Map<string, number>()
  let length = 0
  for (const term of termsOf(text)) {
    terms.set(term, counted(terms.get(term) ?? 0))
    if (!isStopWord(term)) length++
  }
  for (const term of headings) terms.set(term, (terms.get(term) ?? 0) | IN_HEADING)
  for (const term of code ? [] : labelTerms(text)) terms.set(term, (terms.get(term) ?? 0) | IN_LABEL)
  for (const name of referencesOf(text, code).names) terms.set(nameTerm(name), 0)
  const traits = (/[?？]$/.test(text) ? Trait.question : 0) | (TELLS_WHEN.test(text) ? Trait.dated : 0)
  return { terms, length, traits }
}

export const analyseQuery = (query: string): { terms: Array<string>; asksWhen: boolean } => {
  const all = [...new Set(termsOf(query))]
  const telling = all.filter((term) => !isStopWord(term))
  return { terms: (telling.length > 0 ? telling : all).slice(0, MAX_QUERY_TERMS), asksWhen: ASKS_WHEN.test(query) }
}
