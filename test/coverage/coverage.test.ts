import * as fc from "effect/FastCheck"
import { Budget } from "../../src/domain/budget/budget.ts"
import { expect, test } from "vitest"
import {
  type Coverage,
  combine,
  complete,
  isComplete,
  leftOut,
  withWarnings,
} from "../../src/domain/coverage/coverage.ts"
import { renderCoverage } from "../../src/domain/coverage/render.ts"

const render = (coverage: Coverage, room = 1000) => renderCoverage(coverage, { display: (path) => path.slice(1), budget: new Budget(room) })

test("an answer that left out nothing is complete, and has no note", () => {
  const coverage = combine([complete, leftOut("ignored", []), withWarnings([])])
  expect(isComplete(coverage)).toBe(true)
  expect(render(coverage)).toEqual([])
  expect(isComplete(withWarnings(["still loading"]))).toBe(false)
})

test("what a search skipped shares one line, and other notes have their own", () => {
  const coverage = combine([
    leftOut("ignored", ["/a/", "/b"]),
    withWarnings(["still loading"]),
    leftOut("not checked", ["/k.kt"], "no server"),
    leftOut("unreadable", ["/u"], "Permission denied"),
    leftOut("ignored", ["/c", "/d"]),
    withWarnings(["still loading"]),
  ])
  expect(render(coverage)).toEqual([
    "[Skipped 4 ignored paths (a/, b, c, …): set include_ignored; 1 unreadable path (u): Permission denied]",
    "[Partial: 1 file(s) not checked (k.kt): no server]",
    "[Partial: still loading]",
  ])
})

test("a count that stopped early stays a lower bound", () => {
  const partial: Coverage = {
    gaps: [{ cause: "not UTF-8", count: 1, atLeast: true, places: [{ path: "/b" }] }],
    warnings: [],
  }
  expect(render(combine([leftOut("not UTF-8", ["/a"]), partial]))).toEqual([
    "[Skipped at least 2 non-UTF-8 files (a, b): set encoding]",
  ])
})

test("a count that stopped at none claims nothing", () => {
  const gaps = [{ cause: "not UTF-8", count: 0, atLeast: true, places: [] } as const]
  expect(render({ gaps, warnings: [] })).toEqual(["[Skipped any non-UTF-8 files (not all were checked): set encoding]"])
})

test("a name stays exact, and on its line", () => {
  expect(render(leftOut("binary", ["/a  b", "/c\nd"]))[0]).toContain('(a  b, "c\\nd")')
})

test("notes fit their room, and none is dropped", () => {
  const gap = fc
    .tuple(
      fc.constantFrom("ignored", "binary", "unreadable", "not checked", "holds the name" as const),
      fc.array(fc.string({ minLength: 1, maxLength: 80 }), { minLength: 1, maxLength: 40 }),
      fc.option(fc.string({ maxLength: 300, size: "max" }), { nil: undefined }),
    )
    .map(([cause, names, detail]) =>
      leftOut(
        cause,
        names.map((name) => `/${name}`),
        detail,
      ),
    )
  fc.assert(
    fc.property(fc.array(gap, { minLength: 1, maxLength: 5 }), fc.integer({ min: 300, max: 3000 }), (parts, room) => {
      const coverage = combine(parts)
      const text = render(coverage, room).join("\n")
      expect(text.length).toBeLessThan(room)
      for (const { count } of coverage.gaps) expect(text).toContain(`${count} `)
    }),
    { seed: 3, numRuns: 300 },
  )
})
