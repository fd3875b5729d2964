import { FastCheck as fc } from "effect"
import { expect, test } from "vitest"
import { Budget } from "../../src/domain/budget/budget.ts"

const text = fc.string({ unit: fc.constantFrom("a", " ", "é", "😀"), maxLength: 40 })
const size = fc.integer({ min: 20, max: 200 })
const notice = (count: number) => `[next: ${count}]`

test("lines fit with their notice, and one more would not", () => {
  const property = fc.property(fc.array(text), size, (lines, chars) => {
    const { text, shown, isCut } = new Budget(chars).fitLines(lines, notice)
    const page = (count: number) => [...lines.slice(0, count), notice(count)].join("\n")
    expect(text.length).toBeLessThanOrEqual(chars)
    expect(isCut).toBe(lines.join("\n").length > chars)
    expect(text).toBe(isCut ? page(shown) : lines.join("\n"))
    if (isCut) expect(page(shown + 1).length).toBeGreaterThan(chars)
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
})

test("a page moves on even if its first line is too long", () => {
  expect(new Budget(5).fitLines(["abcdefg", "h"], notice, 1)).toEqual({
    text: "abcdefg\n[next: 1]",
    shown: 1,
    isCut: true,
  })
})

test("an endless list is read only as far as the page", () => {
  const numbers = function* () {
    for (let n = 0; ; n++) yield `${n}`
  }
  expect(new Budget(15).fitLines(numbers(), notice).text).toBe("0\n1\n2\n[next: 3]")
})

test("a clipped text keeps both ends, counts what is cut, and splits no character", () => {
  const property = fc.property(fc.array(text), size, (parts, chars) => {
    const whole = parts.join("")
    const clipped = new Budget(chars).clipMiddle(whole, (cut) => `|${cut}|`)
    const [start = "", cut = "0", end = ""] = clipped.split("|")
    expect(clipped.length).toBeLessThanOrEqual(chars)
    expect(clipped.isWellFormed()).toBe(true)
    expect(start + whole.substr(start.length, Number(cut)) + end).toBe(whole)
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
})
