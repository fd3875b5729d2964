import * as fc from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { TerminalCleaner } from "../../src/domain/terminal/cleaner.ts"
import { inChunks, textOf } from "../support/chunks.ts"

const seeded = { seed: 7, numRuns: 400 }

const clean = (text: string, size = 1e6) => {
  const parts: Buffer[] = []
  const cleaner = new TerminalCleaner({ commit: (bytes) => parts.push(Buffer.from(bytes)), retract: () => {} })
  for (const chunk of inChunks(text, size)) cleaner.write(chunk)
  cleaner.end()
  return Buffer.concat(parts).toString()
}

describe("terminal clean-up", () => {
  it("keeps the text after a stray escape at the end of the output", () => {
    for (const size of [1, 100]) expect(clean("a\x1b]last words", size)).toBe("a]last words")
  })

  it("passes on a very long line before it ends, in whole characters", () => {
    const parts: string[] = []
    const cleaner = new TerminalCleaner({ commit: (bytes) => parts.push(String(bytes)), retract: () => {} })
    for (const chunk of inChunks("😀".repeat(10_000), 1001)) cleaner.write(chunk)
    expect(cleaner.pending.length).toBeLessThanOrEqual(16_384)
    expect(parts.join("") + cleaner.pending).toBe("😀".repeat(10_000))
  })

  it.each([
    ["a\r\nb\r\r\n", "a\nb\n"],
    ["10%\r100%\r", "100%"],
    ["working\r\x1b[Kdone\n", "done\n"],
    ["working\x1b[2K\x1b[1G", ""],
    ["\x1b[1;31merror\x1b[m\x1b[K: x", "error: x"],
    ["\x1b]0;title\x07\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\", "link"],
    ["\x1b(B\x1b[?25l\x1b=é\b|\b/", "/"],
    ["\x1b]never ended\nnext\n", "]never ended\nnext\n"],
  ])("%j", (text, expected) => expect(clean(text)).toBe(expected))

  it("gives the same text however the bytes are split", () => {
    const noisy = textOf(
      "a",
      "é",
      "😀",
      "\n",
      "\r",
      "\b",
      "\x07",
      "\x1b",
      "\\",
      "[",
      "]",
      "K",
      "2",
      "\x1b[31m",
      "\x1b[2K",
      "\x1b]0;t\x07",
    )
    fc.assert(
      fc.property(noisy, fc.integer({ min: 1, max: 9 }), (text, size) => {
        expect(clean(text, size)).toBe(clean(text))
        expect(["\r", "\x1b", "\ufffd"].filter((char) => clean(text).includes(char))).toEqual([])
      }),
      seeded,
    )
  })
})
