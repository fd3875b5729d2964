import { expect, it } from "vitest"
import { mockLsp } from "../../src/testing/lsp.ts"
import { distanceFromChange } from "../../src/text/changed-lines.ts"
import { sidecar } from "../support/sidecar.ts"

const error = (line: number) => ({ line, column: 1, severity: "error", message: "long ".repeat(200) }) as const

it("measures the distance to each of several changes, and to a removal", () => {
  const distances = (before: string, after: string) => {
    const lines = (text: string) => Buffer.from([...text].join("\n"))
    return [...after].map((_, i) => distanceFromChange(lines(before), lines(after))(i + 1)).join("")
  }
  expect(distances("abcdefghi", "aXcdYfgZi")).toBe("101101101")
  expect(distances("abcde", "abde")).toBe("2101")
})

it.each([1000, 30_000])("fits %i characters and counts what it leaves out", async (maxOutput) => {
  const lsp = mockLsp((path) =>
    path.endsWith("f0.x") ? undefined : Array.from({ length: 500 }, (_, i) => error(i + 1)),
  )
  const s = await sidecar({ settings: { maxOutput }, layers: { lsp } })
  const files = Array.from({ length: 5 }, (_, i) => `*** Add File: f${i}.x\n+x\n`).join("")
  const text = await s.ok("apply_patch", { patch: `*** Begin Patch\n${files}*** End Patch\n` })
  const shown = text.match(/ error: /g)!.length
  expect(text.length).toBeLessThanOrEqual(maxOutput)
  expect(shown).toBeLessThanOrEqual(32)
  expect(text).toContain(`[${2000 - shown} errors not shown`)
  expect(text).toContain("pending for f0.x")
})
