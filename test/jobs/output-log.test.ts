import { readFileSync } from "node:fs"
import * as fc from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { Budget } from "../../src/domain/budget/budget.ts"
import { countNewlines } from "../../src/domain/text/byte-lines.ts"
import { OutputLog } from "../../src/layers/jobs/output-log.ts"
import { Spool } from "../../src/layers/jobs/spool.ts"
import { inChunks, textOf } from "../support/chunks.ts"
import { sandbox } from "../support/server.ts"

const seeded = { seed: 7, numRuns: 400 }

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
        const clipped = new Budget(size).clipMiddle(text, (cut) => `[${cut}]`)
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
        const shown = log.read(0, new Budget(300))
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

it("keeps only both ends of a finished job that the disk had no room for", () => {
  const spool = new Spool(() => {
    throw new Error("ENOSPC")
  })
  const log = new OutputLog(spool)
  log.write(Buffer.from(`first\n${"middle\n".repeat(200_000)}last\n`))
  log.close()
  expect(spool.size - spool.gapEnd).toBeLessThan(100_000)
  expect(log.read(0, new Budget(1000))).toMatch(/^first\n.*truncated.*\nlast\n\[The rest is lost/s)
})
