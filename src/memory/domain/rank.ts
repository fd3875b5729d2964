/**
 * Ranking. BM25 picks candidates; they and their neighbours are then scored in context. Every statistic counts visible
 * facts only, and ties go to the later fact, so nothing hidden can move a score or a place.
 */

const K1 = 1.2
const B = 0.4
const CANDIDATES = 100
/** What a fact takes of a term's score in the facts one and two places before and after it. */
const BEFORE = [0.5, 0.4]
const AFTER = [0.4, 0.25]
/** The same, where the fact before it is a question. */
const ANSWER = 0.85
const QUESTION = 0.85
const HEADING = 1
const PATH = 0.5
/** What a fact takes of a term's best score among the rest of its section. */
const SECTION = 0.2
const LABEL = 1.6
const DATED = 1.5
const PINNED = 2

export const Trait = { question: 1, dated: 2, linking: 4 } as const
export const Mark = { none: 0, pinned: 1, archived: 2 } as const

/** A posting is one number: the fact's, times 32, plus these bits. */
const COUNT = 3
export const IN_HEADING = 4
export const IN_LABEL = 8
export const IN_PATH = 16
export const posting = (fact: number, bits: number): number => fact * 32 + bits
export const factOf = (entry: number): number => entry >>> 5
export const counted = (bits: number): number => ((bits & COUNT) === COUNT ? bits : bits + 1)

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

const best = (scores: Float32Array, count: number, boost: (fact: number) => number): Array<Ranked> => {
  let kept: Array<Ranked> = []
  let floor = 0
  for (let fact = scores.length - 1; fact > 0; fact--) {
    const score = scores[fact] ? (scores[fact] ?? 0) * boost(fact) : 0
    if (score > floor && kept.push({ fact, score }) === count * 2) {
      kept = kept.sort(bestFirst).slice(0, count)
      floor = kept.at(-1)?.score ?? 0
    }
  }
  return kept.sort(bestFirst).slice(0, count)
}

/** The bits of a fact's posting, or 0. Postings rise. */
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

export const rank = ({ visible, length, traits, mark }: Corpus, search: Search): Array<Ranked> => {
  let total = 0
  let words = 0
  for (let fact = 0; fact < visible.length; fact++) {
    if (!visible[fact]) continue
    total++
    words += length[fact] ?? 0
  }
  const perWord = (K1 * B * total) / Math.max(words, 1)
  const inText = (fact: number, bits: number): number =>
    ((bits & COUNT) * (K1 + 1)) / ((bits & COUNT) + K1 * (1 - B) + perWord * (length[fact] ?? 0))
  const inContext = (bits: number): number => (bits & IN_HEADING ? HEADING : bits & IN_PATH ? PATH : 0)

  const scores = new Float32Array(visible.length)
  const named = new Uint8Array(visible.length)
  const terms = search.postings.map((entries) => {
    let holders = 0
    for (const entry of entries) holders += visible[factOf(entry)] ?? 0
    const rarity = Math.log(1 + (total - holders + 0.5) / (holders + 0.5))
    for (const entry of entries) {
      const fact = factOf(entry)
      if (!visible[fact]) continue
      scores[fact] = (scores[fact] ?? 0) + rarity * Math.max(inText(fact, entry), inContext(entry))
      if (entry & IN_LABEL) named[fact] = 1
    }
    return { entries, rarity }
  })

  const has = (fact: number | undefined, trait: number): boolean => ((traits[fact ?? 0] ?? 0) & trait) !== 0
  const boost = (fact: number): number =>
    (named[fact] ? LABEL : 1) *
    (mark[fact] === Mark.pinned && scores[fact] ? PINNED : 1) *
    (search.asksWhen && has(fact, Trait.dated) ? DATED : 1) *
    (has(fact, Trait.question) ? QUESTION : 1)

  const candidates = new Set(best(scores, Math.max(CANDIDATES, search.limit), boost).map(({ fact }) => fact))
  const ranked: Array<Ranked> = []
  for (const whole of search.sectionsOf([...candidates])) {
    const section = whole.filter((fact) => visible[fact])
    const anchors = section.flatMap((fact, place) => (candidates.has(fact) ? [place] : []))
    const around = (places: Iterable<number>): Array<number> =>
      [...new Set([...places].flatMap((place) => [place - 2, place - 1, place, place + 1, place + 2]))].filter(
        (place) => section[place] !== undefined,
      )
    const scored = around(anchors).map((place) => ({ place, fact: section[place] ?? 0, score: 0 }))
    const read = around(scored.map(({ place }) => place)).filter((place) => scores[section[place] ?? 0])
    const own = new Float64Array(section.length)
    const headed = new Float64Array(section.length)
    const lent = new Float64Array(section.length)
    for (const { entries, rarity } of terms) {
      let top = 0
      for (const place of read) {
        const fact = section[place] ?? 0
        const bits = bitsIn(entries, fact)
        own[place] = inText(fact, bits)
        headed[place] = inContext(bits)
        // A label tells what its own fact is about, not what the next is.
        lent[place] = bits & IN_LABEL ? 0 : (own[place] ?? 0)
        top = Math.max(top, lent[place] ?? 0)
      }
      for (const each of scored) {
        const { place } = each
        const from = (offset: number, share: number = 0): number => share * (lent[place + offset] ?? 0)
        const near = Math.max(
          from(-1, has(section[place - 1], Trait.question) ? ANSWER : BEFORE[0]),
          from(-2, BEFORE[1]),
          from(1, AFTER[0]),
          from(2, AFTER[1]),
        )
        const direct = Math.max(own[place] ?? 0, headed[place] ?? 0)
        each.score += rarity * (Math.max(direct, near) + SECTION * Math.max(top, headed[place] ?? 0))
      }
    }
    for (const { fact, score } of scored) if (score > 0) ranked.push({ fact, score: score * boost(fact) })
  }
  return ranked.sort(bestFirst).slice(0, search.limit)
}
