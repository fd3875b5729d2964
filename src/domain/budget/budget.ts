/** How much text a result may hold, and the ways to fit text into that. Every tool measures its result here. */
import { head, tail } from "../text/clip.ts"
import { countLineBreaks } from "../text/line-breaks.ts"

export interface FittedLines {
  /** The lines that fit and then, if some do not, the notice. */
  readonly text: string
  readonly shown: number
  readonly isCut: boolean
}

export const DEFAULT_RESULT_CHARS = 30_000
/** Clients cut a result at 2,000 lines, or at a little over this many bytes, and so lose the notes at its end. */
const CLIENT_LIMITS = { bytes: 40_000, lineBreaks: 1998 }

export class Budget {
  static readonly unlimited: Budget = new Budget(Infinity)

  /** In UTF-16 units. Use it to bound a read; whether a text fits is for the methods to say. */
  readonly chars: number
  /** In UTF-8. */
  private readonly bytes: number
  private readonly lineBreaks: number

  constructor(chars: number, bytes = Infinity, lineBreaks = Infinity) {
    this.chars = Math.floor(chars)
    this.bytes = Math.floor(bytes)
    this.lineBreaks = Math.floor(lineBreaks)
  }

  /** For a whole result. Whoever asks for more characters than the default has a client that takes more. */
  static forResult(chars: number): Budget {
    if (chars > DEFAULT_RESULT_CHARS) return new Budget(chars)
    return new Budget(chars, CLIENT_LIMITS.bytes, CLIENT_LIMITS.lineBreaks)
  }

  /** More was taken than there was. Then nothing fits. */
  get isOverdrawn(): boolean {
    return this.chars < 0 || this.bytes < 0 || this.lineBreaks < 0
  }

  fits(text: string): boolean {
    return text.length <= this.chars && !this.less(text).isOverdrawn
  }

  /** What is left after these texts. */
  less(...texts: ReadonlyArray<string>): Budget {
    let { chars, bytes, lineBreaks } = this
    for (const text of texts) {
      chars -= text.length
      bytes -= Buffer.byteLength(text)
      lineBreaks -= countLineBreaks(text)
    }
    return new Budget(chars, bytes, lineBreaks)
  }

  /** A part of the budget, such as a third for notes. */
  share(fraction: number): Budget {
    return new Budget(this.chars * fraction, this.bytes * fraction, this.lineBreaks * fraction)
  }

  atMost(chars: number): Budget {
    return new Budget(Math.min(this.chars, chars), this.bytes, this.lineBreaks)
  }

  /** The longest start of the text that fits. */
  head(text: string): string {
    return this.longest(text, head)
  }

  /** The longest end of the text that fits. */
  tail(text: string): string {
    return this.longest(text, tail)
  }

  private longest(text: string, cut: (text: string, chars: number) => string): string {
    const part = (chars: number): string => cut(text, chars)
    return part(this.mostThatFit(Math.min(text.length, this.chars), part))
  }

  /** Keeps both ends of a text that is too long, around a notice of how many characters were cut. */
  clipMiddle(text: string, notice: (cut: number) => string): string {
    if (this.fits(text)) return text
    const ends = this.less(notice(text.length))
    if (ends.isOverdrawn) return this.head(text)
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
    const after = this.left.less(text)
    if (after.isOverdrawn) return false
    this.left = after
    return true
  }

  spendAll(): void {
    this.left = new Budget(0)
  }
}
