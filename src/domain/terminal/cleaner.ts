/**
 * Turns what a program prints for a terminal into plain lines: escape sequences go, and a line that is redrawn keeps
 * only its last frame. It works on bytes as they arrive; strings here hold one byte per character (latin1).
 */

const ESC = 0x1b
const CONTROLS = [ESC, 0x0d, 0x08, 0x07]

/** A line longer than this is no progress bar, and is passed on unfinished to keep memory bounded. */
const MAX_LINE = 16_384
/** Longer than anything that TOKEN matches. */
const MAX_ESCAPE = 4200

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: control characters are the subject here
/** A control sequence, a string such as a window title, a short escape, or a lone control character. */
const TOKEN =
  /\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]|\x1b[\]P^_X][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)|\x1b(?![[\]P^_X])[ -/]{0,4}[0-~]|[\x1b\r\x08\x07]/g
const UNFINISHED = /\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|[\]P^_X][^\x07\x1b\n]{0,4096}\x1b?|[ -/]{0,4})$/
const OPEN_STRING = /^\x1b[\]P^_X]/
const TO_LINE_START = /^(?:\r|\x1b\[[01]?G)$/
const ERASE_TO_END = /^\x1b\[0?[KJ]$/
const ERASE_LINE = /^\x1b\[[12]K$/
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: as above

const LAST_CHARACTER = /(?:[\xc2-\xf4][\x80-\xbf]{1,3}|[\s\S])$/
const PARTIAL_CHARACTER = /(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/

const suffixLength = (text: string, suffix: RegExp): number => suffix.exec(text.slice(-4))?.[0].length ?? 0

export interface LineSink {
  /** Text that is final. The bytes are valid only during the call. */
  readonly commit: (bytes: Buffer) => void
  /** The unfinished line was cut back to this many bytes. */
  readonly retract: (length: number) => void
}

export class TerminalCleaner {
  readonly #sink: LineSink
  #line = ""
  /** The cursor is back at the start of the line: the next text replaces it, and a line feed keeps it. */
  #isAtLineStart = false
  /** The start of an escape sequence whose end has not arrived. */
  #partialEscape = ""
  #finishedLines = ""

  constructor(sink: LineSink) {
    this.#sink = sink
  }

  /** The unfinished line, such as a prompt, up to its last whole character. */
  get pending(): Buffer {
    return Buffer.from(this.#line.slice(0, this.#line.length - suffixLength(this.#line, PARTIAL_CHARACTER)), "latin1")
  }

  write(chunk: Buffer): void {
    const isPlain = !this.#partialEscape && !this.#isAtLineStart && !CONTROLS.some((byte) => chunk.includes(byte))
    if (isPlain) this.#writePlain(chunk)
    else this.#writeWithControls(chunk)
    if (this.#line.length > MAX_LINE) {
      const whole = this.pending
      this.#line = this.#line.slice(whole.length)
      this.#sink.commit(whole)
    }
  }

  end(): void {
    // A string that never ended was text after a stray escape, as it is when a line feed follows.
    if (OPEN_STRING.test(this.#partialEscape)) this.#print(this.#partialEscape.replaceAll("\x1b", ""))
    this.#commit(this.#line)
    this.#line = ""
    this.#partialEscape = ""
  }

  #commit(text: string): void {
    if (text) this.#sink.commit(Buffer.from(text, "latin1"))
  }

  #writePlain(chunk: Buffer): void {
    const end = chunk.lastIndexOf(10) + 1
    if (end > 0) {
      this.end()
      this.#sink.commit(chunk.subarray(0, end))
    }
    this.#line += chunk.toString("latin1", end)
  }

  #writeWithControls(chunk: Buffer): void {
    const all = this.#partialEscape + chunk.toString("latin1")
    this.#partialEscape = UNFINISHED.exec(all.slice(-MAX_ESCAPE))?.[0] ?? ""
    const whole = all.slice(0, all.length - this.#partialEscape.length)
    const text = whole.replaceAll("\r\n", "\n")
    let at = 0
    for (const { 0: token, index } of text.matchAll(TOKEN)) {
      this.#print(text.slice(at, index))
      const isColour = token.endsWith("m")
      if (!isColour) this.#control(token)
      at = index + token.length
    }
    this.#print(text.slice(at))
    this.#commit(this.#finishedLines)
    this.#finishedLines = ""
  }

  #print(text: string): void {
    if (text === "") return
    if (this.#isAtLineStart && text[0] !== "\n") this.#cutTo(0)
    this.#isAtLineStart = false
    const end = text.lastIndexOf("\n") + 1
    if (end > 0) {
      this.#finishedLines += this.#line + text.slice(0, end)
      this.#line = ""
    }
    this.#line += text.slice(end)
  }

  #control(token: string): void {
    if (TO_LINE_START.test(token)) this.#isAtLineStart = true
    else if (ERASE_LINE.test(token) || (this.#isAtLineStart && ERASE_TO_END.test(token))) this.#cutTo(0)
    else if (token === "\b" && !this.#isAtLineStart)
      this.#cutTo(this.#line.length - suffixLength(this.#line, LAST_CHARACTER))
  }

  #cutTo(length: number): void {
    this.#line = this.#line.slice(0, length)
    // Once a line has been finished in this chunk, nobody has seen the one that is being cut.
    if (this.#finishedLines === "") this.#sink.retract(length)
  }
}
