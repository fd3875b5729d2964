/**
 * Ranking. BM25 picks candidates; they and their neighbours are then scored in context. Every statistic counts visible
 * facts only, and ties go to the later fact, so nothing hidden can move a score or a place.
 */

/** The two constants of BM25. */
const K1 = 1.2
const B = 0.4
const CANDIDATES = 100
/** The share of a term's score that a fact gets from the facts one and two places before and after it. */
const SHARE_BEFORE = [0.5, 0.4] as const
const SHARE_AFTER = [0.4, 0.25] as const
/** The share from the fact before, if that is a question. */
const SHARE_OF_QUESTION = 0.85
/** The share of a term's best score in the section. */
const SHARE_OF_SECTION = 0.2
/** The score of a term that is in a fact's headings, or in its document's path. */
const HEADING_SCORE = 1
const PATH_SCORE = 0.5
/** Factors for a fact's whole score. */
const BOOST = { question: 0.85, label: 1.6, dated: 1.5, pinned: 2 } as const

export const Trait = { question: 1, dated: 2, linking: 4 } as const
export const Mark = { none: 0, pinned: 1, archived: 2 } as const

/** A posting says that a fact holds a term. It is the fact's number times 32, plus these bits. */
const COUNT = 3 // How often the term is in the fact's text, up to three.
export const IN_HEADING = 4
export const IN_LABEL = 8
export const IN_PATH = 16
export const posting = (fact: number, bits: number): number => fact * 32 + bits
export const factOf = (entry: number): number => entry >>> 5
export const withOneMoreMatch = (bits: number): number => ((bits & COUNT) === COUNT ? bits : bits + 1)

/** Columns by fact number. */
export interface Corpus {
  readonly visible: Uint8Array
  readonly length: Uint16Array
  readonly traits: Uint8Array
  readonly mark: Uint8Array
}

export interface Search {
  /** For each term of the query. */
  readonly postings: ReadonlyArray<Uint32Array>
  readonly asksWhen: boolean
  readonly limit: number
  /** The facts of each section that holds one of these, in the order of their document. */
  readonly sectionsOf: (facts: ReadonlyArray<number>) => ReadonlyArray<ReadonlyArray<number>>
}

export interface Ranked {
  readonly fact: number
  readonly score: number
}

const bestFirst = (a: Ranked, b: Ranked): number => b.score - a.score || b.fact - a.fact

/** The `count` best facts. The list is cut back whenever it has doubled, which avoids sorting every fact. */
const best = (scores: Float32Array, count: number, boost: (fact: number) => number): Array<Ranked> => {
  let kept: Array<Ranked> = []
  let floor = 0
  for (let fact = scores.length - 1; fact > 0; fact--) {
    const score = scores[fact] ? (scores[fact] ?? 0) * boost(fact) : 0
    if (score <= floor) continue
    kept.push({ fact, score })
    if (kept.length < count * 2) continue
    kept = kept.sort(bestFirst).slice(0, count)
    floor = kept.at(-1)?.score ?? 0
  }
  return kept.sort(bestFirst).slice(0, count)
}

/** The bits of a fact's posting, or 0. A binary search: postings are in rising order. */
const bitsIn = (entries: Uint32Array, fact: number): number => {
  let low = 0
  for (let high = entries.length; low < high; ) {
    const middle = (low + high) >>> 1
    if ((entries[middle] ?? 0) < posting(fact, 0)) low = middle + 1
    else high = middle
  }
  const entry = entries[low] ?? 0
  return factOf(entry) === fact ? entry & 31 : 0
}

interface Term {
  readonly entries: Uint32Array
  /** The inverse document frequency. */
  readonly rarity: number
}

/** The result of the first pass, which scores each fact by itself. */
interface Matches {
  readonly terms: ReadonlyArray<Term>
  /** By fact number. */
  readonly scores: Float32Array
  /** By fact number: 1 if a term is in the fact's label. */
  readonly inLabel: Uint8Array
  /** BM25's weight for a term in a fact's text. */
  readonly textScore: (fact: number, bits: number) => number
}

const contextScore = (bits: number): number => {
  if (bits & IN_HEADING) return HEADING_SCORE
  return bits & IN_PATH ? PATH_SCORE : 0
}

const hasTrait = ({ traits }: Corpus, fact: number | undefined, trait: number): boolean =>
  ((traits[fact ?? 0] ?? 0) & trait) !== 0

const match = ({ visible, length }: Corpus, postings: Search["postings"]): Matches => {
  let total = 0
  let words = 0
  for (let fact = 0; fact < visible.length; fact++) {
    if (!visible[fact]) continue
    total++
    words += length[fact] ?? 0
  }
  const perWord = (K1 * B * total) / Math.max(words, 1)
  const textScore = (fact: number, bits: number): number =>
    ((bits & COUNT) * (K1 + 1)) / ((bits & COUNT) + K1 * (1 - B) + perWord * (length[fact] ?? 0))

  const scores = new Float32Array(visible.length)
  const inLabel = new Uint8Array(visible.length)
  const terms = postings.map((entries): Term => {
    let holders = 0
    for (const entry of entries) holders += visible[factOf(entry)] ?? 0
    const rarity = Math.log(1 + (total - holders + 0.5) / (holders + 0.5))
    for (const entry of entries) {
      const fact = factOf(entry)
      if (!visible[fact]) continue
      scores[fact] = (scores[fact] ?? 0) + rarity * Math.max(textScore(fact, entry), contextScore(entry))
      if (entry & IN_LABEL) inLabel[fact] = 1
    }
    return { entries, rarity }
  })
  return { terms, scores, inLabel, textScore }
}

/** The second pass, for one section: its candidates and their neighbours get shares of each other's scores. */
const scoreInContext = (
  corpus: Corpus,
  { terms, scores, textScore }: Matches,
  section: ReadonlyArray<number>,
  candidates: ReadonlySet<number>,
): ReadonlyArray<Ranked> => {
  const withNeighbours = (places: ReadonlyArray<number>): Array<number> => {
    const near = places.flatMap((place) => [place - 2, place - 1, place, place + 1, place + 2])
    return [...new Set(near)].filter((place) => section[place] !== undefined)
  }
  const places = withNeighbours(section.flatMap((fact, place) => (candidates.has(fact) ? [place] : [])))
  const matching = withNeighbours(places).filter((place) => scores[section[place] ?? 0])
  const scored = places.map((place) => ({ place, fact: section[place] ?? 0, score: 0 }))
  // The current term's scores, by place.
  const inText = new Float64Array(section.length)
  const inContext = new Float64Array(section.length)
  const shareable = new Float64Array(section.length)
  for (const { entries, rarity } of terms) {
    let top = 0
    for (const place of matching) {
      const fact = section[place] ?? 0
      const bits = bitsIn(entries, fact)
      inText[place] = textScore(fact, bits)
      inContext[place] = contextScore(bits)
      // A label tells what its own fact is about, not what the next is.
      shareable[place] = bits & IN_LABEL ? 0 : (inText[place] ?? 0)
      top = Math.max(top, shareable[place] ?? 0)
    }
    for (const each of scored) {
      const { place } = each
      const from = (offset: number, share: number): number => share * (shareable[place + offset] ?? 0)
      const isAnswer = hasTrait(corpus, section[place - 1], Trait.question)
      const fromNeighbours = Math.max(
        from(-1, isAnswer ? SHARE_OF_QUESTION : SHARE_BEFORE[0]),
        from(-2, SHARE_BEFORE[1]),
        from(1, SHARE_AFTER[0]),
        from(2, SHARE_AFTER[1]),
      )
      const context = inContext[place] ?? 0
      const fromSection = SHARE_OF_SECTION * Math.max(top, context)
      each.score += rarity * (Math.max(inText[place] ?? 0, context, fromNeighbours) + fromSection)
    }
  }
  return scored
}

export const rank = (corpus: Corpus, search: Search): Array<Ranked> => {
  const matches = match(corpus, search.postings)
  const { scores, inLabel } = matches
  const boost = (fact: number): number =>
    (inLabel[fact] ? BOOST.label : 1) *
    (corpus.mark[fact] === Mark.pinned && scores[fact] ? BOOST.pinned : 1) *
    (search.asksWhen && hasTrait(corpus, fact, Trait.dated) ? BOOST.dated : 1) *
    (hasTrait(corpus, fact, Trait.question) ? BOOST.question : 1)

  const candidates = new Set(best(scores, Math.max(CANDIDATES, search.limit), boost).map(({ fact }) => fact))
  const ranked: Array<Ranked> = []
  for (const section of search.sectionsOf([...candidates])) {
    const visibleFacts = section.filter((fact) => corpus.visible[fact])
    for (const { fact, score } of scoreInContext(corpus, matches, visibleFacts, candidates))
      if (score > 0) ranked.push({ fact, score: score * boost(fact) })
  }
  return ranked.sort(bestFirst).slice(0, search.limit)
}
