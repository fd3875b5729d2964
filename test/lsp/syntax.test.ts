import { expect, it } from "vitest"
import { masked } from "../../src/text/syntax.ts"

it("masks comments and strings, and goes on after one that is never closed", () => {
  expect(masked('a /* b */ "c\\"" d // e', "c")).toBe('a         """"" d     ')
  expect(masked("it's // a\n/* b 'c'", "c")).toBe('it\'s     \n/  b """')
})

it.each(["/* ", '\\"', "'a\\", "\\`"])("gets through a megabyte of %j", (unit) => {
  const text = unit.repeat(400_000)
  for (const syntax of ["c", "python"] as const) expect(masked(text, syntax)).toHaveLength(text.length)
})
