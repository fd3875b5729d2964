import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { LspPoolLive } from "../../src/layers/lsp/index.ts"
import { mockLsp } from "../../src/testing/lsp.ts"
import { sidecar } from "../support/sidecar.ts"
import { script } from "./scripted.ts"

const files = { "a.x": "BAD\n" }
const file = { file_path: "a.x" }

it("replaces the pool, diagnostics and symbols with one mock", async () => {
  const lsp = mockLsp(() => [{ line: 1, column: 2, severity: "error", message: "mocked" }], {
    outline: () => Effect.succeed({ text: "", symbols: [] }),
    restart: () => Effect.succeed(["mine"]),
  })
  const s = await sidecar({ files, layers: { lsp } })
  expect(await s.ok("lsp_diagnostics", file)).toContain("1:2 error: mocked")
  expect(await s.ok("lsp_symbols", file)).toBe("[0 symbol(s) in a.x]")
  expect(await s.ok("lsp_restart")).toContain("mine")
})

it("builds diagnostics over a layer that gives only the pool", async () => {
  const s = await sidecar({ files, settings: { lsp: script().lsp }, layers: { lsp: LspPoolLive } })
  expect(await s.ok("lsp_diagnostics", file)).toContain("1:1 error: bad word")
})
