/** How much text a result may hold, and the ways to fit text into that. Every tool measures its result here. */
import { head, tail } from "../text/clip.ts"

export interface FittedLines {
  /** The lines that fit and then, if some do not, the notice. */
  readonly text: string
  readonly shown: number
  readonly isCut: boolean
}

export class Budget {
  static readonly unlimited: Budget = new Budget(Number.POSITIVE_INFINITY)

  /** In UTF-16 units. Use it to bound a read; whether a text fits is for the methods to say. */
  readonly chars: number

  constructor(chars: number) {
    this.chars = Math.floor(chars)
  }

  fits(text: string): boolean {
    return text.length <= this.chars
  }

  /** What is left after these texts. It is below zero if they do not fit, and then nothing does. */
  less(...texts: ReadonlyArray<string>): Budget {
    return new Budget(texts.reduce((left, text) => left - text.length, this.chars))
  }

  /** A part of the budget, such as a third for notes. */
  share(fraction: number): Budget {
    return new Budget(this.chars * fraction)
  }

  atMost(chars: number): Budget {
    return new Budget(Math.min(this.chars, chars))
  }

  /** The longest start of the text that fits. */
  head(text: string): string {
    return head(text, this.chars)
  }

  /** The longest end of the text that fits. */
  tail(text: string): string {
    return tail(text, this.chars)
  }

  /** Keeps both ends of a text that is too long, around a notice of how many characters were cut. */
  clipMiddle(text: string, notice: (cut: number) => string): string {
    if (this.fits(text)) return text
    const ends = this.less(notice(text.length))
    if (ends.chars <= 0) return this.head(text)
    const start = ends.share(1 / 2).head(text)
    const end = ends.less(start).tail(text)
    return start + notice(text.length - start.length - end.length) + end
  }

  /**
   * Joins as many lines as fit. If some do not, the last line is the notice, which says how to get the rest. The first
   * `atLeast` are shown even if they do not fit, so that paging always moves on. Lines are read only as far as needed.
   */
  fitLines(lines: Iterable<string>, notice: (shown: number) => string, atLeast = 0): FittedLines {
    const kept: Array<string> = []
    const meter = this.meter()
    let isCut = false
    for (const line of lines) {
      const fits = meter.take(kept.length === 0 ? line : `\n${line}`)
      isCut = !fits && kept.length >= atLeast
      if (isCut) break
      if (!fits) meter.spendAll()
      kept.push(line)
    }
    if (!isCut) return { text: kept.join("\n"), shown: kept.length, isCut }
    const withNotice = (shown: number): string => [...kept.slice(0, shown), notice(shown)].join("\n")
    const shown = this.mostThatFit(kept.length, withNotice, atLeast)
    return { text: withNotice(shown), shown, isCut }
  }

  /** The largest count from `least` to `most` whose text fits, or else `least`. A larger count must not give less text. */
  mostThatFit(most: number, render: (count: number) => string, least = 0): number {
    if (most <= least || this.fits(render(most))) return most
    let fitting = least
    let tooMany = most
    while (tooMany - fitting > 1) {
      const middle = Math.floor((fitting + tooMany) / 2)
      if (this.fits(render(middle))) fitting = middle
      else tooMany = middle
    }
    return fitting
  }

  /** For a result that is built piece by piece. */
  meter(): Meter {
    return new Meter(this)
  }
}

/** Counts a budget down. */
export class Meter {
  left: Budget

  constructor(budget: Budget) {
    this.left = budget
  }

  /** Spends the room for the text, if there is enough. */
  take(text: string): boolean {
    if (!this.left.fits(text)) return false
    this.left = this.left.less(text)
    return true
  }

  spendAll(): void {
    this.left = new Budget(0)
  }
}
