import { existsSync, readFileSync } from "node:fs"
import { it as effectIt } from "@effect/vitest"
import { Effect, FastCheck as fc, TestClock } from "effect"
import { describe, expect, it } from "vitest"
import { TerminalCleaner } from "../../src/domain/terminal/plain-lines.ts"
import { clipMiddle } from "../../src/domain/text/clip.ts"
import { countNewlines } from "../../src/domain/text/lines.ts"
import { OutputLog } from "../../src/layers/jobs/output-log.ts"
import { Spool } from "../../src/layers/jobs/spool.ts"
import { makeScratchLayer } from "../../src/layers/scratch/index.ts"
import { Scratch } from "../../src/services/scratch.ts"
import { eventually, sandbox } from "../support/server.ts"

const seeded = { seed: 7, numRuns: 400 }
const textOf = (...pieces: string[]) => fc.array(fc.constantFrom(...pieces), { size: "+1" }).map((all) => all.join(""))

const inChunks = (text: string, size: number) => {
  const bytes = Buffer.from(text)
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) => bytes.subarray(i * size, (i + 1) * size))
}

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

describe("clipping", () => {
  const plain = textOf("a", "bc", "é", "😀", "\n", "a long stretch of text without a break")

  it("counts line feeds at any alignment", () =>
    fc.assert(
      fc.property(fc.uint8Array({ min: 8, max: 139, size: "+2" }), fc.nat(5), (bytes, skip) => {
        expect(countNewlines(bytes.subarray(skip))).toBe(bytes.subarray(skip).filter((byte) => byte === 10).length)
        expect(countNewlines(Buffer.alloc(bytes.length, 10))).toBe(bytes.length)
      }),
      seeded,
    ))

  it("never passes the size or splits a character", () =>
    fc.assert(
      fc.property(plain, fc.nat(80), (text, size) => {
        const clipped = clipMiddle(text, size, (cut) => `[${cut}]`)
        expect([clipped.length <= size, clipped.isWellFormed()]).toEqual([true, true])
      }),
      seeded,
    ))

  it.each([true, false])("shows true ends of any output within the room (log file: %s)", (writable) => {
    const path = sandbox().at(writable ? "log" : "missing/log")
    fc.assert(
      fc.property(plain, fc.integer({ min: 1, max: 90 }), fc.boolean(), (piece, size, closed) => {
        const text = piece.repeat(8)
        const log = new OutputLog(
          new Spool(() => ({ path, grow: () => true, finish: () => {} }), {
            memory: 500,
            batch: 400,
            head: 1500,
            tail: 1200,
          }),
        )
        for (const chunk of inChunks(text, size)) log.write(chunk)
        if (closed) log.close()
        const shown = log.read(0, 300)
        log.close()
        if (text.length <= 300) return void expect(shown).toBe(text)
        expect(shown.length).toBeLessThanOrEqual(300)
        const [, first, last, source] = shown.match(/^(.+)\n\.\.\. \[\d+ lines truncated\] \.\.\.\n(.+)\n(\[.*\])$/s)!
        expect([text.startsWith(first!), text.trimEnd().endsWith(last!.trimEnd())]).toEqual([true, true])
        expect(source).toMatch(writable ? path : "The rest is lost")
        if (!writable) return
        const [head, gap = "0", tail = ""] = readFileSync(path, "latin1").split(/\n\.\.\. \[(\d+) bytes not kept.*\n/)
        const bytes = Buffer.from(text).toString("latin1")
        expect([head, tail]).toEqual([bytes.slice(0, head!.length), bytes.slice(head!.length + Number(gap))])
      }),
      seeded,
    )
  })
})

effectIt.scoped("saved files give way to newer ones, and expire", () =>
  Effect.gen(function* () {
    const { save } = yield* Scratch
    const paths = [yield* save("a", "x".repeat(60)), yield* save("b", "x".repeat(30))]
    yield* TestClock.adjust("1 hour")
    paths.push(yield* save("c", "x".repeat(30)))
    yield* Effect.promise(() => eventually(() => expect(paths.map(existsSync)).toEqual([false, true, true])))
    yield* TestClock.adjust("7 hours")
    yield* Effect.promise(() => eventually(() => expect(paths.map(existsSync)).toEqual([false, false, true])))
    expect((yield* Effect.flip(save("d", "x".repeat(101)))).message).toMatch(/budget/)
  }).pipe(Effect.provide(makeScratchLayer({ bytes: 100, hours: 8 }))),
)
