/** Lays out running text as lines. It only ever appends, so its cost is that of the output. */

const MAX_INDENT_LEVELS = 20
const PIECES_PER_CHUNK = 4096

export class OutputTooLarge extends Error {
  override readonly message = "its converted form is too large"
}

/** Characters left for all the writers of one page. Spans and repeated links can make far more output than input. */
export class Budget {
  #left: number

  constructor(size: number) {
    this.#left = size
  }

  spend(size: number): void {
    this.#left -= size
    if (this.#left < 0) throw new OutputTooLarge()
  }
}

export type Close = () => void

interface Mark {
  readonly open: string
  readonly close: string
  written: boolean
}

interface Indent {
  readonly first: string
  readonly rest: string
  started: boolean
}

/** Breaks, spaces, indents and marks are held back until text follows, so empty elements leave nothing behind. */
export class Writer {
  readonly #budget: Budget
  readonly #chunks: Array<string> = []
  readonly #marks: Array<Mark> = []
  readonly #indents: Array<Indent> = []
  #pieces: Array<string> = []
  #empty = true
  #breaks = 0
  #space = false
  #oneLine = 0

  constructor(budget: Budget) {
    this.#budget = budget
  }

  get atLineStart(): boolean {
    return this.#empty || this.#breaks > 0
  }

  space(): void {
    this.#space = true
  }

  /** Ends the line (1) or the paragraph (2). */
  break(lines: number): void {
    if (this.#oneLine > 0) this.#space = true
    // The first block of a list item sits beside its bullet, and adds no gap above it.
    else if (this.#indents.at(-1)?.started !== false) this.#breaks = Math.max(this.#breaks, lines)
  }

  /** Unlike `break`, two of these make a gap. */
  newline(): void {
    this.break(this.#breaks > 0 ? 2 : 1)
  }

  write(text: string): void {
    this.#advance()
    for (const mark of this.#marks) {
      if (!mark.written) this.#push(mark.open)
      mark.written = true
    }
    this.#push(text)
  }

  /** Writes finished lines as a block of their own. */
  block(text: string): void {
    if (!text) return
    this.break(2)
    this.#advance()
    const indent = this.#continuation()
    if (indent) {
      let start = 0
      for (let end = text.indexOf("\n") + 1; end > 0; end = text.indexOf("\n", start) + 1) {
        this.#push(text.slice(start, end) + indent)
        start = end
      }
      this.#push(text.slice(start))
    } else this.#push(text)
    this.break(2)
  }

  /** Wraps text until closed. Markdown's marks cannot span blocks, so each line is wrapped on its own. */
  mark(open: string, close: string): Close {
    const mark = { open, close, written: false }
    this.#marks.push(mark)
    return () => {
      if (mark.written) this.#push(close)
      this.#marks.pop()
    }
  }

  /** Starts the next line with `first` and later ones with `rest`, until closed. */
  indent(first: string, rest: string): Close {
    if (this.#indents.length >= MAX_INDENT_LEVELS) return () => {}
    this.#indents.push({ first, rest, started: false })
    return () => this.#indents.pop()
  }

  /** Turns breaks into spaces until closed. */
  oneLine(): Close {
    this.#oneLine++
    return () => this.#oneLine--
  }

  /** Gives the text, and returns its size to the budget: whoever writes it elsewhere pays again. */
  finish(): string {
    const text = this.#chunks.concat(this.#pieces).join("")
    this.#budget.spend(-text.length)
    return text
  }

  #continuation(): string {
    let prefix = ""
    for (const indent of this.#indents) if (indent.started) prefix += indent.rest
    return prefix
  }

  #advance(): void {
    if (this.atLineStart) {
      for (const mark of this.#marks.toReversed()) {
        if (mark.written) this.#push(mark.close)
        mark.written = false
      }
      if (!this.#empty) this.#push(this.#breaks > 1 ? `\n${this.#continuation().trimEnd()}\n` : "\n")
      for (const indent of this.#indents) {
        this.#push(indent.started ? indent.rest : indent.first)
        indent.started = true
      }
    } else if (this.#space) this.#push(" ")
    this.#empty = false
    this.#breaks = 0
    this.#space = false
  }

  #push(text: string): void {
    this.#budget.spend(text.length)
    if (this.#pieces.push(text) < PIECES_PER_CHUNK) return
    this.#chunks.push(this.#pieces.join(""))
    this.#pieces = []
  }
}
